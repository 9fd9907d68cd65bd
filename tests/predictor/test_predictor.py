"""The tree and its calibration in NumPy, and the saved networks, against their Keras twins."""

import numpy as np
import pytest
import tensorflow as tf
from scipy.stats import norm
from sklearn.tree import DecisionTreeClassifier

from tfcvae import CVAE, load_run
from tfcvae._batches import flattened
from tfcvae._cvae.encoders.networks import NETWORKS
from tfcvae._cvae.litert import export_predictor
from tfcvae._cvae.predictor import KerasPredictor
from tfcvae._model.head import interval_log_mass
from tfcvae._model.saved import FILE, SavedGenerator
from tfcvae._novelty.ranking import Novelty


def test_an_intervals_mass_is_exact_far_into_both_tails():
    lower, upper = np.array([[-np.inf, -1, 30, -31, 0.5], [0.3, 2, 31, -30, np.inf]])
    tail = np.log(norm.sf(30) - norm.sf(31))
    expected = [norm.logcdf(0.3), np.log(norm.cdf(2) - norm.cdf(-1)), tail, tail, norm.logsf(0.5)]
    np.testing.assert_allclose(interval_log_mass(lower, upper), expected)


@pytest.mark.parametrize("calibration", [(1.0, 1.0), (3.0, 0.5)])
def test_the_head_equals_keras_on_a_tree_that_repeats_dimensions(calibration):
    random = np.random.default_rng(0)
    x = random.normal(0, 8, (400, 6)).astype(np.float32)
    model = CVAE(4, latent_dim=2, width=8, max_leaves=9, likelihood="gaussian", seed=0)
    model.build_for((6,), "float32", 9)
    mean, scale = model.encode(x)
    labels = random.integers(3, size=400)  # The fourth class has no leaf.
    model.ddt.set_tree(DecisionTreeClassifier(max_leaf_nodes=9, random_state=0).fit(mean, labels))
    model.calibration.assign(np.float32(calibration))
    predictor = KerasPredictor(model)
    decided = predictor.decide(x)
    np.testing.assert_allclose(decided.probabilities, model.probabilities(mean, scale), atol=1e-5)
    assert np.array_equal(decided.labels, model.tree.predict(mean))
    in_keras = predictor.gradients.log_odds(tf.constant(x), labels)
    np.testing.assert_allclose(predictor.log_odds(x, labels)[0], in_keras, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("kind", ["images", "features", "table", "text"])
def test_a_run_answers_as_its_keras_model_does(request, sources, kind):
    folder = request.getfixturevalue(f"{kind.replace('images', 'image')}_run").folder
    run = load_run(folder)
    answers = run.predict(sources[kind][0])
    assert isinstance(run.predictor, SavedGenerator) and "model" not in vars(run)
    x = run.schema.transform(run.read(sources[kind][0]).inputs)
    mean, scale = run.model.encode(x)
    assert np.array_equal(answers["leaf"], run.model.tree.apply(mean))
    in_keras = run.model.probabilities(mean, scale)
    np.testing.assert_allclose(answers.filter(regex="^p_"), in_keras, atol=1e-4)
    keras, inputs = KerasPredictor(run.model), run.read(sources[kind][0]).inputs
    novelty = Novelty.load(folder).of(keras, run.schema, x, keras.decide(x), inputs)
    np.testing.assert_allclose(answers["novelty"], novelty, atol=1e-4)


@pytest.mark.parametrize("name", [name for name in NETWORKS if name not in ("dense", "shallow")])
def test_every_other_network_converts(name, tmp_path):
    model = CVAE(2, encoder=name, width=8, latent_dim=4, seed=0)
    model.build_for((11, 18, 3), "uint8", 2)
    if model.has_maps:  # Until they have a tree, the maps decide nothing.
        model.evidence.sides.assign([[-1.0, 1.0]])
    in_keras = KerasPredictor(model)
    export_predictor(in_keras, tmp_path)
    saved = SavedGenerator(np.load(tmp_path / FILE), lambda: in_keras)
    x = np.random.default_rng(0).integers(256, size=(5, 11, 18, 3), dtype=np.uint8)
    np.testing.assert_allclose(saved.encode(x), in_keras.encode(x), atol=1e-5)
    codes = saved.encode(flattened(x[:1]))[0]
    np.testing.assert_allclose(saved.decode(codes), in_keras.decode(codes), atol=1e-5)

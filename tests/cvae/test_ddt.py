import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import log_ndtr, logsumexp
from sklearn.tree import DecisionTreeClassifier

from tfcvae import CVAE, DDT, InputError
from tfcvae._cvae.model.gaussians import interval_log_mass
from tfcvae._export.tensorflow.tree import probabilities_and_leaf
from tfcvae._model.trees.hierarchy import build_hierarchy


def random_case(seed, rows=6):
    """A deep tree on three dimensions, so that paths test each of them several times."""
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(200, 3)), random.integers(4, size=200)
    fitted = DecisionTreeClassifier(max_leaf_nodes=14, min_samples_leaf=4).fit(x, y)
    layer = DDT(4, max_leaves=20)
    layer.set_tree(fitted)
    mean = random.normal(size=(rows, 3)).astype(np.float32)
    return fitted, layer, mean, random.uniform(0.3, 1.5, (rows, 3)).astype(np.float32)


def slow_log_prob(tree, mean, scale, labels):
    """The obvious version, in float64: each leaf's box, a dimension at a time."""
    logs = np.zeros((len(mean), len(tree.leaves)))
    for column, leaf in enumerate(tree.leaves):
        for dim in range(mean.shape[1]):
            a, b = ((end - mean[:, dim]) / scale[:, dim] for end in tree.interval(leaf, dim))
            low, high = np.where(a > 0, -b, a), np.where(a > 0, -a, b)
            logs[:, column] += log_ndtr(high) + np.log(-np.expm1(log_ndtr(low) - log_ndtr(high)))
    return logsumexp(logs, b=tree.value[tree.leaves][:, labels].T, axis=1)


@pytest.mark.parametrize("seed", range(4))
def test_probabilities_agree_with_monte_carlo_routing(seed):
    fitted, layer, mean, scale = random_case(seed)
    noise = np.random.default_rng(0).normal(size=(100_000, 3))
    routed = [fitted.predict_proba(m + s * noise).mean(0) for m, s in zip(mean, scale, strict=True)]
    np.testing.assert_allclose(layer(mean, scale), routed, atol=0.006)
    np.testing.assert_allclose(np.sum(layer((mean, scale)), axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_routing_agrees_with_apply(seed):
    fitted, layer, mean, _ = random_case(seed, rows=500)
    mean[:250] = np.random.default_rng(0).choice(fitted.tree_.threshold, (250, 3))
    assert np.array_equal(layer.tree.leaves[layer.route(mean)], fitted.apply(mean))
    assert np.array_equal(layer.classify(mean), fitted.predict(mean))
    narrow = layer(mean[250:], np.full((250, 3), 1e-6, np.float32))
    np.testing.assert_allclose(narrow, fitted.predict_proba(mean[250:]), atol=1e-5)


@pytest.mark.parametrize(("seed", "distance"), [(0, 1), (1, 1), (2, 8), (3, 40)])
def test_gradients_agree_with_finite_differences(seed, distance):
    _, layer, mean, scale = random_case(seed)
    point, labels = np.stack([distance * mean, scale]), np.arange(6) % 4
    watched = tf.Variable(point)
    with tf.GradientTape() as tape:
        value = layer.label_log_prob(watched[0], watched[1], labels)
    point, expected = point.astype(float), np.zeros(point.shape)
    for part, dim in np.ndindex(2, 3):
        step = np.zeros_like(point)
        step[part, :, dim] = 1e-5
        up, down = (slow_log_prob(layer.tree, *(point + s), labels) for s in (step, -step))
        expected[part, :, dim] = (up - down) / 2e-5
    np.testing.assert_allclose(value, slow_log_prob(layer.tree, *point, labels), 1e-4, 1e-5)
    np.testing.assert_allclose(tape.gradient(value, watched), expected, rtol=5e-3, atol=2e-3)


@pytest.mark.parametrize("bounds", [(-np.inf, 0), (0, np.inf), (-0.5, 0.5), (0, 1e-6)])
@pytest.mark.parametrize("distance", [-1e4, -40, 40, 1e4])
def test_far_from_a_leaf_the_gradient_is_finite_and_points_at_it(bounds, distance):
    mean, scale = tf.Variable(float(distance)), tf.Variable(1.0)
    with tf.GradientTape() as tape:
        value = interval_log_mass(mean, scale, *tf.constant(bounds, tf.float32))
    slopes = tape.gradient(value, [mean, scale])
    assert np.isfinite([value, *slopes]).all()
    if not bounds[0] < distance < bounds[1]:
        assert float(slopes[0]) == pytest.approx(-distance, rel=0.05)


def test_it_trains_and_saves_inside_another_model(tmp_path):
    x = np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32)
    y = (x.sum(axis=1) > 0).astype(int)
    inputs, layer = keras.Input((2,)), DDT(2)
    layer.set_tree(DecisionTreeClassifier().fit([[-1], [1]], [0, 1]))
    heads = keras.layers.Dense(1)(inputs), keras.layers.Dense(1, "sigmoid")(inputs)
    model = keras.Model(inputs, layer(heads))
    model.compile(keras.optimizers.Adam(0.1), "mse")
    model.fit(x, np.eye(2)[y], epochs=10, verbose=0)
    assert np.mean(np.argmax(model(x), axis=1) == y) > 0.95
    assert not layer.trainable_weights
    model.save(tmp_path / "own.keras")
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "own.keras")(x), model(x))


def test_a_tree_that_does_not_fit_is_refused():
    fitted, layer, mean, scale = random_case(0)
    with pytest.raises(InputError, match="14 leaves"):
        DDT(4, max_leaves=5).set_tree(fitted)
    with pytest.raises(InputError, match="labels must be 0 to 2"):
        DDT(3, max_leaves=20).set_tree(fitted)
    with pytest.raises(InputError, match="tests dimension 2"):
        layer(mean[:, :2], scale[:, :2])


@pytest.mark.parametrize("latent_dim", [1, 6])
def test_the_frozen_tree_agrees_with_the_layer(latent_dim):
    random, model = np.random.default_rng(0), CVAE(5, latent_dim=latent_dim, width=8, seed=0)
    model.build((None, 3))
    model.ddt.set_tree(build_hierarchy(random.random((5, 3)), latent_dim)[0])
    x = tf.constant(random.normal(0, 8, (300, 3)), tf.float32)
    mean, scale = model.posterior(x)
    served, leaf = probabilities_and_leaf(model, model.tree, x)
    assert np.array_equal(leaf, model.ddt.route(mean)) and len(np.unique(leaf)) > 2
    np.testing.assert_allclose(served, model.probabilities(mean, scale), rtol=1e-3, atol=1e-30)

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfcvae
from tests.samples import bars
from tests.tree.test_graph import match
from tfcvae._cvae.training.sample import Sampler
from tfcvae._cvae.unlabelled.pseudo_labels import PseudoLabeller
from tfcvae._model.trees.axis import Tree

FIT = {"epochs": 10, "verbose": 0}


@pytest.fixture(scope="module")
def with_kinds(tiny):
    x, y = bars(400, classes=4)
    model = tiny(2, gamma=100, latent_dim=6)
    model.fit(x, y % 2, callbacks=[tfcvae.TreeRefit(max_leaves=4)], **FIT)
    return model


def test_one_label_a_class_is_enough_for_clear_groups(tiny):
    (x, y), labels, model = bars(), np.full(300, -1), tiny(gamma=100)
    labels[np.unique(y, return_index=True)[1]] = range(3)
    history = model.fit(x, labels, **FIT).history
    fresh, truth = bars(seed=1)
    assert np.array_equal(model.predict(fresh, verbose=0).argmax(axis=1), truth)
    assert history["accuracy"][-1] == 1, "guesses aren't scored"
    assert model.tree.counts[0].tolist() == [1, 1, 1]


def test_the_inputs_decide_for_rows_that_the_code_ties_to_no_label():
    (x, y), labels = bars(), np.full(300, -1)
    labels[np.unique(y, return_index=True)[1]] = range(3)
    codes, island = 9.0 * np.eye(4)[y], np.flatnonzero(y == 2)[-40:]
    codes[island] = 9.0 * np.eye(4)[3]
    codes += np.random.default_rng(0).normal(size=codes.shape)
    labeller = PseudoLabeller(x, labels, 0, Sampler(3, limit=300, seed=0))
    labeller.update(
        lambda _: (codes, None), Tree.single_leaf(3), has_kinds=False, done=9, epochs=10
    )
    assert np.mean(labeller.pseudo_labels[island, 0] == 2) > 0.9


def test_with_no_labels_the_classes_are_clusters(tiny):
    (x, y), model = bars(), tiny(gamma=100)
    model.fit(x, np.full(300, -1), validation_split=0.1, **FIT)
    assert match(model.leaves(x), y) == 1
    assert model.tree.counts[0].sum() == pytest.approx(270)


def test_kinds_get_a_leaf_and_a_gaussian_each(with_kinds):
    x, y = bars(classes=4, seed=1)
    assert match(with_kinds.leaves(x), y) == 1
    assert np.array_equal(with_kinds.predict(x, verbose=0).argmax(axis=1), y % 2)
    mixture = with_kinds.mixture
    assert with_kinds.tree.apply(mixture.means).tolist() == with_kinds.tree.leaves.tolist()
    assert mixture.shares == pytest.approx([0.25] * 4, abs=0.01)


def test_the_bound_with_kinds_lies_just_below_the_likelihood(with_kinds):
    x, y = bars(classes=4, seed=1)
    gap = with_kinds.log_likelihood(x, y % 2, samples=50) - with_kinds.elbo(x, y % 2)
    assert 0 < gap.mean() < 6


def test_kinds_survive_saving_and_a_second_fit(with_kinds, tmp_path):
    with_kinds.save(tmp_path / "model.keras")
    (x, y), model = bars(classes=4, seed=1), tfcvae.load_model(tmp_path / "model.keras")
    assert np.array_equal(model.mixture.means, with_kinds.mixture.means)
    model.fit(x, y % 2, verbose=0)
    assert np.array_equal(model.leaves(x), with_kinds.leaves(x))


def test_a_cluster_keeps_its_rows_while_the_model_has_not_learned_it(tiny):
    (x, y), refit, seen = bars(), tfcvae.TreeRefit(), []
    watch = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: seen.append(refit.pseudo_labels[:, 0].copy())
    )
    tiny(rate=0.0).fit(x, 0 * y - 1, epochs=4, callbacks=[refit, watch], verbose=0)
    guessed = seen[-1] >= 0
    assert guessed.mean() > 0.9 and match(seen[-1][guessed], y[guessed]) > 0.99


def test_what_cannot_be_guessed_is_refused(tiny, fitted):
    x, y = bars()
    stream, more = tf.data.Dataset.from_tensors((x, y)), [tfcvae.TreeRefit(max_leaves=5)]
    with pytest.raises(tfcvae.InputError, match="pass arrays"):
        tiny().fit(stream, callbacks=more)
    with pytest.raises(tfcvae.InputError, match="room for 3 leaves"):
        fitted.fit(x, y, callbacks=more)
    with pytest.raises(tfcvae.InputError, match="set num_classes"):
        tiny().fit(x, 0 * y - 1, callbacks=more)
    with pytest.raises(tfcvae.InputError, match="Only 1 cluster"):
        tiny().fit(0 * x, 0 * y - 1, verbose=0)

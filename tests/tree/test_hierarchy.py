import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tfcvae._model.trees.hierarchy import (
    build_hierarchy,
    has_a_leaf_a_class,
    path_dims,
    refit_thresholds,
)


@given(classes=st.integers(2, 40), latent_dim=st.integers(1, 50), seed=st.integers(0, 99))
def test_each_class_mean_starts_in_its_own_leaf(classes, latent_dim, seed):
    centres = np.random.default_rng(seed).exponential(size=(classes, 2)) ** 3
    tree, means = build_hierarchy(centres, latent_dim)
    assert has_a_leaf_a_class(tree)
    assert np.array_equal(tree.predict(means), np.arange(classes))
    assert len(tree.dims_used) == min(classes - 1, latent_dim)
    assert not means[tree.label[tree.leaves]][~path_dims(tree, latent_dim)].any()


def test_alike_classes_are_siblings_and_start_at_the_margin():
    tree, means = build_hierarchy(np.array([[0.0], [10], [0.1], [10.1]]), 5)
    sides = sorted(tree.classes_below(node).tolist() for node in (tree.left[0], tree.right[0]))
    assert sides == [[0, 2], [1, 3]]
    assert not tree.threshold.any()
    assert set(np.abs(means).ravel()) == {0, 1.5}


def two_groups(centres, shares=(0.5, 0.5)):
    random = np.random.default_rng(0)
    labels = random.choice(2, 5000, p=shares)
    return (np.array(centres)[labels] + random.normal(size=5000))[:, None], labels


def test_a_misplaced_threshold_moves_between_its_groups():
    tree, _ = build_hierarchy(np.array([[0.0], [1]]), 1)
    refitted = refit_thresholds(tree, *two_groups([1, 5]), np.ones(5000))
    assert abs(refitted.threshold[0] - 3) < 0.3


def test_a_sound_threshold_stays_and_weights_move_it():
    tree, _ = build_hierarchy(np.array([[0.0], [1]]), 1)
    # With these shares, 0 is the threshold of least error, and -1.47 that of least balanced error.
    codes, labels = two_groups([-2.47, -0.47], shares=(0.95, 0.05))
    assert refit_thresholds(tree, codes, labels, np.ones(5000)).threshold[0] == 0
    balanced = refit_thresholds(tree, codes, labels, np.where(labels, 19.0, 1.0))
    assert abs(balanced.threshold[0] + 1.47) < 0.4


def test_no_leaf_is_squeezed_out_where_a_path_repeats_a_dimension():
    tree, _ = build_hierarchy(np.array([[0.0], [1], [5]]), 1)
    labels = np.arange(900) % 3
    order = np.argsort(tree.label[tree.leaves])
    codes = (100.0 + 10 * order[labels])[:, None]
    refitted = refit_thresholds(tree, codes, labels, np.ones(900))
    assert all(np.less(*refitted.interval(leaf, 0)) for leaf in refitted.leaves)

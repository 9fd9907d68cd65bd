import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_moons

from tfcvae._model.trees.graph import Graph, spread_labels, surest
from tfcvae._model.trees.hierarchy import build_hierarchy, graft_kinds
from tfcvae._model.trees.kinds import find_kinds
from tfcvae._model.trees.mixture import Mixture


def match(groups, truth):
    return pd.crosstab(groups, truth).max(axis=1).sum() / len(truth)


def test_two_labels_a_class_spread_along_bent_groups_and_to_rows_that_are_no_nodes():
    x, y = make_moons(900, noise=0.05, random_state=0)
    labels = np.full(len(y), -1)
    for label in (0, 1):
        labels[np.flatnonzero(y == label)[:2]] = label
    scores = spread_labels(Graph.of(x, np.arange(300)), labels, 2)
    assert np.mean(scores.argmax(axis=1) == y) > 0.97


def test_the_surest_share_is_taken_from_each_class_and_ties_never_are():
    scores = np.array([[9, 0], [8, 0], [7, 0], [6, 0], [0, 2], [0, 1]], float)
    assert surest(scores, 0.5).tolist() == [0, 0, -1, -1, 1, -1]
    assert surest(np.ones((3, 2)), 1.0).tolist() == [-1] * 3


def test_kinds_follow_bent_groups():
    x, y = make_moons(600, noise=0.05, random_state=0)
    assert match(find_kinds(Graph.of(x, np.arange(600)), x, 0 * y, 2, 0), y) == 1


def test_leaves_go_to_the_class_that_has_kinds_and_not_to_an_outlier():
    x, y = make_blobs(800, centers=10 * np.eye(4), cluster_std=0.5, random_state=0)
    x[np.flatnonzero(y == 0)[:12]] += 4
    labels = (y == 3).astype(int)
    kinds = find_kinds(Graph.of(x, np.arange(800)), x, labels, 4, 0)
    assert match(kinds, y) == 1


def test_repeated_rows_give_fewer_kinds():
    x, labels = np.repeat(np.eye(3), 30, axis=0), np.repeat([0, 0, 1], 30)
    assert find_kinds(Graph.of(x, np.arange(90)), x, labels, 8, 0).max() == 2


@pytest.mark.parametrize("latent_dim", [1, 3, 12])
def test_each_grafted_kind_has_a_leaf_of_its_class_that_holds_its_mean(latent_dim):
    random, labels = np.random.default_rng(0), np.array([2, 0, 0, 1, 2, 0, 2])
    tree, _ = build_hierarchy(random.random((3, 4)), latent_dim)
    dims = np.arange(latent_dim)[::-1]
    grown, means, positions = graft_kinds(tree, random.random((7, 4)), labels, dims)
    assert grown.label[grown.leaves[positions]].tolist() == labels.tolist()
    assert grown.apply(means).tolist() == grown.leaves.tolist()
    assert grown.dim[0] == tree.dim[0]
    assert sorted(grown.leaf_names.values())[2:4] == ["0 (kind 3)", "1"]
    assert grown.names_below(0) == ("0", "1", "2")


def test_a_class_draws_from_its_own_kinds_by_their_shares():
    mixture = Mixture(
        np.array([[0.0], [50], [100]]), np.array([0.1, 0.3, 0.6]), np.array([0, 0, 1])
    )
    for label, shares in ((0, [0.25, 0.75, 0]), (-1, mixture.shares)):
        codes = mixture.draw(np.full(4000, label), np.random.default_rng(0))
        drawn = np.bincount(np.round(codes[:, 0] / 50).astype(int), minlength=3) / 4000
        assert drawn == pytest.approx(shares, abs=0.025)

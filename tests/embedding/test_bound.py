"""`max_weights`, and what the strongest weights do alone."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits

from tests.embedding.test_estimator import X, Y, accuracy, quick
from tests.embedding.test_tree_step import FORMS
from tfcvae import load_run
from tfcvae._embedding.fits import thinning
from tfcvae._explain.embedding.placements import describe_nodes, outline
from tfcvae._model.trees.oblique import ObliqueTree
from tfcvae._report.embedding.page import build
from tfcvae._runs.embedding_nodes import node_statistics
from tfcvae._runs.stored_embedding import as_matrix


def most_weights(tree):
    return np.count_nonzero(tree.weights, axis=2).max()


def bounded_and_cut_accuracy(seed):
    x, y = load_digits(return_X_y=True)
    x, y, x_test, y_test = x[:1000:2], y[:1000:2], x[1:1000:2], y[1:1000:2]
    options = {"objective": "elastic", "max_depth": 4, "random_state": seed}
    bounded = quick(**options, max_weights=3, rounds=4).fit(x)
    assert most_weights(bounded.tree_) == most_weights(bounded.direct_tree_) == 3
    assert bounded.objective_tree_ < bounded.objective_direct_
    np.testing.assert_array_equal(np.unique(bounded.apply(x)), bounded.tree_.leaves)

    dense = quick(**options, rounds=0).fit(x).tree_
    pull = np.abs(dense.weights) * x.std(axis=0)
    lost = dense.weights * (pull < np.sort(pull)[..., [-3]])
    cut = ObliqueTree(dense.children, dense.weights - lost, dense.bias + lost @ x.mean(axis=0))
    return [
        accuracy(tree.predict(x), y, tree.predict(x_test), y_test) for tree in (bounded.tree_, cut)
    ]


def test_a_bounded_tree_holds_for_new_rows_and_beats_cutting_a_dense_one():
    """Over several seeds, since a cut tree's accuracy varies by a tenth."""
    ours, theirs = np.transpose([*map(bounded_and_cut_accuracy, range(4))])
    assert ours.min() > 0.6 and ours.mean() > theirs.mean() + 0.05


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (X + 1e9, Y),
        (np.c_[X, np.full(len(X), 1e30)], Y),
        (np.repeat(X[:9], 30, axis=0), np.repeat(Y[:9], 30)),
        (
            sparse.hstack([sparse.csr_array(np.tile(X - 100, (2, 1))), sparse.eye(180, 900)]),
            [*Y, *Y],
        ),
    ],
    ids=["offset", "constant column", "repeated rows", "wide sparse"],
)
def test_awkward_input_gives_a_sound_map_within_the_bound(x, y, monkeypatch):
    monkeypatch.setattr(thinning, "_MOST_COLUMNS", 20)
    model = quick(objective="elastic", max_weights=2).fit(x)
    assert most_weights(model.tree_) <= 2
    assert accuracy(model.embedding_, y) > 0.95


@pytest.mark.parametrize(("rows", "depth"), [(4, 2), (30, 0)])
def test_the_smallest_trees_take_a_bound(rows, depth):
    model = quick(objective="elastic", max_weights=1, max_depth=depth).fit(X[:rows])
    assert most_weights(model.tree_) == 1 and np.isfinite(model.embedding_).all()


def test_a_bound_that_cannot_bind_changes_nothing():
    free, bounded = (quick(objective="elastic", max_weights=n).fit(X) for n in (None, X.shape[1]))
    np.testing.assert_array_equal(free.embedding_, bounded.embedding_)


def test_the_range_keeps_within_the_bound_and_ends_simple():
    fits = quick(objective="elastic", max_depth=3, max_weights=2, rounds=1).fit_range(X)
    assert max(most_weights(fit.tree_) for fit in fits) == 2
    assert len(fits[-1].tree_.leaves) <= 2 < len(fits[0].tree_.leaves)


@pytest.fixture(scope="module")
def text(embed, sources):
    path, options = sources["text"]
    return embed(path, "--label", options["label"], "--max-weights", 12, "--metric", "cosine")


def test_the_flag_bounds_a_map_of_texts(text):
    tree = load_run(text["run"]).tree
    assert text["split_weights"] == max(map(np.count_nonzero, tree.weights[tree.splits]))
    assert most_weights(tree) == 12 and text["knn_accuracy"] > 0.9


def test_page_and_outline_say_what_the_shown_words_do_alone(text):
    run = load_run(text["run"])
    x, root = as_matrix(run.schema, run.own_parts().train).toarray(), describe_nodes(run)[0]
    shown = [w.feature for w in root.weights[0].negative[:2] + root.weights[0].positive[:2]]
    weights, bias = run.tree.weights[0, 0], run.tree.bias[0, 0]
    alone = np.where(np.isin(run.schema.feature_names, shown), x, x.mean(axis=0))
    same = np.mean((alone @ weights + bias > 0) == (x @ weights + bias > 0))
    assert root.weights[0].kept_by(2) == pytest.approx(same) and same < 1
    assert f"same side for {root.weights[0].kept_by(5):.0%}" in next(outline(run))

    run.tree.weights[0, 0] += 1e-9  # so that the page can't show them all
    run.maps.fidelity[0, 0, -1] = 0.37
    assert "same side for <strong>37%</strong>" in build(run).html
    vars(run)["maps"] = replace(run.maps, spreads=None, fidelity=None)
    assert "same side for" not in build(run).html and "too old" in build(run).html


@pytest.mark.parametrize("form", FORMS)
def test_node_statistics_agree_with_the_obvious_sums(form):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(200, 30)) + 5).astype(np.float32)
    weights = rng.normal(size=(3, 2, 30))
    tree = ObliqueTree(np.array([[1, 2], [-1, -1], [-1, -1]]), weights, -5 * weights.sum(axis=2))
    leaf = tree.apply(x)
    found = node_statistics(tree, form(x), leaf)
    for node, own in enumerate([x, x[leaf == 1], x[leaf == 2]]):
        np.testing.assert_allclose(found.means[node], own.mean(axis=0), rtol=1e-5)
        np.testing.assert_allclose(found.spreads[node], own.std(axis=0), rtol=1e-4)
    others = np.argsort(weights[2, 1] * own.std(axis=0))[3:-3]
    missed = np.var(own[:, others] @ weights[2, 1, others]) / np.var(own @ weights[2, 1])
    assert found.fidelity[2, 1, 2] == pytest.approx(1 - missed, abs=1e-4)

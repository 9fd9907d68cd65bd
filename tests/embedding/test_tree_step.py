import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import ElasticNet, LogisticRegression

from tfcvae import TAO
from tfcvae._embedding.fits import sparse_fits
from tfcvae._embedding.penalty import Penalty
from tfcvae._embedding.tao import step_objective
from tfcvae._model.trees.oblique import ObliqueTree

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
FEATURES = 6
NO_AXES = np.zeros((0, FEATURES))
FORMS = [np.asarray, sparse.csr_matrix]


def random_case(seed, depth=3, rows=120):
    rng, inner = np.random.default_rng(seed), 2**depth - 1
    children = np.full((2 * inner + 1, 2), -1)
    children[:inner] = 2 * np.arange(inner)[:, None] + [1, 2]
    weights, bias = (rng.normal(size=(len(children), 2, *more)) for more in ((FEATURES,), ()))
    weights[:inner, 1] = bias[:inner, 1] = 0
    x = rng.normal(size=(rows, FEATURES)) * (rng.random((rows, FEATURES)) < 0.7)
    z = np.abs(x[:, :2]) + 3 * np.sign(x[:, 2:4]) + rng.normal(0, 0.1, (rows, 2))
    return ObliqueTree(children, weights, bias), x, z


def walk(tree, row):
    node = 0
    while tree.children[node, 0] >= 0:
        node = tree.children[node, int(tree.weights[node, 0] @ row + tree.bias[node, 0] > 0)]
    return node, tree.weights[node] @ row + tree.bias[node]


@given(st.integers(0, 10**6), st.integers(0, 4), st.sampled_from(FORMS))
def test_routing_agrees_with_a_walk_and_survives_pruning(seed, depth, form):
    tree, x, _ = random_case(seed, depth, rows=15)
    leaves, places = zip(*(walk(tree, row) for row in x), strict=True)
    np.testing.assert_array_equal(tree.apply(form(x)), leaves)
    np.testing.assert_allclose(tree.predict(form(x)), places, atol=1e-12)
    pruned = tree.pruned(form(x))
    np.testing.assert_allclose(pruned.predict(x), places, atol=1e-12)
    np.testing.assert_array_equal(np.unique(pruned.apply(x)), pruned.leaves)
    assert len(pruned.children) == 2 * len(set(leaves)) - 1


@given(
    st.integers(0, 10**6),
    st.sampled_from([0, 0.01, 1, 100]),
    st.sampled_from([0, 5]),
    st.sampled_from(FORMS),
)
def test_no_tree_step_raises_its_own_objective(seed, l1, ridge, form):
    tree, x, z = random_case(seed)
    x, penalty = form(x), Penalty(l1, ridge, np.eye(FEATURES)[:2])
    values = [step_objective(tree, x, z, penalty)]
    for _ in range(3):
        tree = TAO()(tree, x, z, penalty)
        values.append(step_objective(tree, x, z, penalty))
    assert (np.diff(values) <= 1e-9 * values[0]).all()
    assert values[-1] < values[0]


@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from([0, 5]), st.sampled_from(FORMS))
def test_under_a_bound_a_tree_step_keeps_within_it_and_does_no_harm(seed, most, ridge, form):
    tree, x, z = random_case(seed, depth=2)
    tree.weights[..., most:] = 0
    x, penalty = form(x), Penalty(0.1, ridge, np.eye(FEATURES)[:2]).bounded(most, tree)
    stepped = TAO()(tree, x, z, penalty)
    assert np.count_nonzero(stepped.weights, axis=2).max() <= most
    assert step_objective(stepped, x, z, penalty) < step_objective(tree, x, z, penalty)


@pytest.mark.parametrize("form", FORMS)
def test_under_a_bound_each_axis_trades_a_useless_column_for_its_own(form):
    x = random_case(0)[1]
    start, penalty = (np.eye(FEATURES)[[0, 0]], np.zeros(2)), Penalty(0, 0, NO_AXES, max_weights=1)
    weights, _ = sparse_fits.fit_lasso(form(x), 3 * x[:, [4, 2]], start, penalty=penalty, steps=5)
    np.testing.assert_allclose(weights, 3 * np.eye(FEATURES)[[4, 2]], atol=1e-3)


def test_threads_give_the_same_tree_and_leave_the_old_one_alone():
    tree, x, z = random_case(0)
    before = tree.copy()
    one, many = (TAO(n_jobs=n)(tree, x, z, Penalty(0.5, 0, NO_AXES)) for n in (1, 4))
    np.testing.assert_array_equal(one.weights, many.weights)
    np.testing.assert_array_equal(tree.weights, before.weights)


@pytest.mark.parametrize("form", FORMS)
def test_the_solvers_agree_with_scikit_learn(form, monkeypatch):
    monkeypatch.setattr(sparse_fits, "_TOLERANCE", 1e-12)
    _, x, z = random_case(0)
    start = np.zeros((2, FEATURES)), np.zeros(2)
    weights, bias = sparse_fits.fit_lasso(
        form(x), z, start, penalty=Penalty(30, 15, NO_AXES), steps=50
    )
    net = ElasticNet(30 / len(x), l1_ratio=0.5, tol=1e-10).fit(x, z)
    np.testing.assert_allclose(weights, net.coef_, atol=1e-4)
    np.testing.assert_allclose(bias, net.intercept_, atol=1e-4)

    gain, start = z[:, 0] - 2 * x[:, 1], (np.zeros((1, FEATURES)), np.zeros(1))
    weights, _ = sparse_fits.fit_logistic(
        form(x), gain, start, penalty=Penalty(5, 0, NO_AXES), steps=50
    )
    logistic = LogisticRegression(C=1 / 5, l1_ratio=1, solver="saga", tol=1e-8, max_iter=10**4)
    np.testing.assert_allclose(weights, logistic.fit(x, gain > 0, np.abs(gain)).coef_, atol=2e-3)

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from tests.samples import blobs
from tfcvae import TAO, ElasticObjective, EmbeddingObjective, InputError, TreeEmbedding

X, Y = blobs(90)
X = X.astype(float)


def quick(**options):
    return TreeEmbedding(**{"max_depth": 2, "rounds": 2, "random_state": 0, "n_jobs": 1, **options})


def accuracy(z, y, z_test=None, y_test=None):
    voters = KNeighborsClassifier(5).fit(z, y)
    return voters.score(z, y) if z_test is None else voters.score(z_test, y_test)


@pytest.fixture(scope="module")
def digits():
    x, y = load_digits(return_X_y=True)
    return x[:1000:2], y[:1000:2], x[1:1000:2], y[1:1000:2]


@pytest.fixture(scope="module", params=["tsne", "elastic"])
def fitted(request, digits):
    return TreeEmbedding(objective=request.param, max_depth=4, random_state=0).fit(digits[0])


def test_check_estimator():
    check_estimator(quick(objective="elastic", max_depth=1, rounds=1, n_jobs=1))


def test_the_joint_tree_beats_the_direct_fit_and_holds_for_new_rows(fitted, digits):
    _, y, x_test, y_test = digits
    gap = fitted.objective_direct_ - fitted.objective_free_
    assert fitted.objective_free_ < fitted.objective_tree_ < fitted.objective_direct_ - 0.2 * gap
    assert accuracy(fitted.embedding_, y, fitted.transform(x_test), y_test) > 0.7


def test_a_batch_transforms_as_its_rows_do(fitted, digits):
    x = digits[2][:40]
    one_by_one = np.vstack([fitted.transform(row[None]) for row in x])
    np.testing.assert_allclose(fitted.transform(x), one_by_one, atol=1e-9)
    np.testing.assert_allclose(fitted.transform(sparse.coo_array(x)), one_by_one, atol=1e-9)


def test_the_map_is_the_pruned_trees_own(fitted, digits):
    np.testing.assert_array_equal(fitted.embedding_, fitted.transform(digits[0]))
    np.testing.assert_array_equal(np.unique(fitted.apply(digits[0])), fitted.tree_.leaves)
    assert not fitted.tree_.weights[:, :, 0].any()  # the corner pixel is constant


@pytest.mark.parametrize("scale", [2.0**-400, 2.0**20, 2.0**400])
def test_units_make_no_difference(scale):
    np.testing.assert_allclose(quick().fit_transform(scale * X), quick().fit_transform(X))


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (X + 1e9, Y),
        (np.c_[X, np.full(len(X), 1e30), np.zeros(len(X))], Y),
        (np.repeat(X[:9], 30, axis=0), np.repeat(Y[:9], 30)),
        (np.repeat([[0, 1], [1, 0]], 20, axis=0), np.repeat([0, 1], 20)),
        (10.0 * Y[:, None] + X[:, 4:] / 100, Y),
        (
            sparse.hstack([sparse.csr_array(np.tile(X - 100, (2, 1))), sparse.eye(180, 5000)]),
            [*Y, *Y],
        ),
    ],
    ids=["offset", "constant columns", "repeated rows", "two rows", "one column", "wide sparse"],
)
@pytest.mark.parametrize("objective", ["tsne", "elastic"])
def test_awkward_input_gives_a_sound_map(x, y, objective):
    assert accuracy(quick(objective=objective).fit_transform(x), y) > 0.95


def test_few_rows_lower_the_perplexity_with_a_notice(caplog):
    z = quick().fit_transform(X[:7])
    assert len(np.unique(z.round(6), axis=0)) == 7
    assert "too few for a perplexity of 15" in caplog.text


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (X[:3], {}, "at least 4 rows"),
        (np.ones((20, 3)), {}, "All rows are the same"),
        (np.where(X[7, 2] == X, np.nan, X), {}, "Row 7, column 2 is NaN"),
        (sparse.csr_array(np.where(X[7, 2] == X, np.inf, X)), {}, "Row 7, column 2 is inf"),
        (X, {"alpha": -1}, "alpha must be"),
        (X, {"max_weights": 0}, "max_weights must be a whole number, at least 1"),
        (X, {"max_depth": 30}, "at most 10"),
        (X, {"objective": "umap"}, "one of tsne, elastic"),
    ],
)
def test_bad_input_gets_a_clear_message(x, options, message):
    with pytest.raises(InputError, match=message):
        quick(**options).fit(x)


def test_one_call_gives_the_range_from_detailed_to_simple(digits):
    model = quick(objective="elastic", max_depth=3)
    fits = model.fit_range(digits[0][:200])
    weights = [fit.tree_.nonzeros for fit in fits]
    assert len(fits) > 2 and weights == sorted(weights, reverse=True)
    assert len(fits[-1].tree_.leaves) <= 2 < len(fits[0].tree_.leaves)
    assert not hasattr(model, "tree_")
    alone = model.set_params(alpha=fits[1].alpha).fit(digits[0][:200])
    np.testing.assert_array_equal(alone.embedding_, fits[1].embedding_)


def test_an_objective_and_a_tree_step_of_ones_own():
    class Doubled(EmbeddingObjective):
        def evaluate(self, affinities, z):
            value, gradient = ElasticObjective().evaluate(affinities, z)
            return 2 * value, 2 * gradient

    penalties = []

    def step(tree, x, z, penalty):
        penalties.append(penalty.l1)
        return TAO()(tree, x, z, penalty)

    own = quick(objective=Doubled(), tree_step=step).fit(X)
    usual = quick(objective="elastic").fit(X)
    assert own.objective_free_ == pytest.approx(2 * usual.objective_free_, rel=0.05)
    assert penalties[-1] < penalties[0] == own.alpha

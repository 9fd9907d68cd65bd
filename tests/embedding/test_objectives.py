import numpy as np
import pytest
from openTSNE.affinity import PerplexityBasedNN
from scipy.spatial.distance import pdist, squareform

from tfcvae import ElasticObjective, TSNEObjective
from tfcvae._embedding import repulsion
from tfcvae._embedding.fits.soft_tree import mixture_loss
from tfcvae._embedding.objectives import Affinities

OBJECTIVES = [TSNEObjective(), TSNEObjective(exaggeration=2), ElasticObjective()]


def problem(rows, spread):
    rng = np.random.default_rng(0)
    z = spread * (rng.normal(size=(rows, 2)) + 3 * rng.integers(3, size=(rows, 2)))
    return Affinities(PerplexityBasedNN(rng.normal(size=(rows, 4)), 5, method="exact").P), z


def slope_along(function, point, direction, step=1e-5):
    return (function(point + step * direction) - function(point - step * direction)) / (2 * step)


@pytest.mark.parametrize("objective", OBJECTIVES, ids=repr)
@pytest.mark.parametrize("rows", [40, 900], ids=["exact", "grid"])
def test_gradient_agrees_with_finite_differences(objective, rows):
    affinities, z = problem(rows, 1.0)
    gradient = objective.evaluate(affinities, z)[1]
    for direction in np.random.default_rng(1).normal(size=(4, *z.shape)):
        expected = slope_along(lambda z: objective.evaluate(affinities, z)[0], z, direction)
        assert np.sum(gradient * direction) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("objective", OBJECTIVES, ids=repr)
@pytest.mark.parametrize("spread", [1e-3, 1.0, 5.0])
def test_the_grid_agrees_with_the_exact_sum(objective, spread, monkeypatch):
    affinities, z = problem(1200, spread)
    value, gradient = objective.evaluate(affinities, z)
    monkeypatch.setattr(repulsion, "_EXACT_UP_TO", len(z))
    exact_value, exact_gradient = objective.evaluate(affinities, z)
    assert (gradient != exact_gradient).any()
    assert value == pytest.approx(exact_value, rel=5e-3)
    assert np.linalg.norm(gradient - exact_gradient) < 0.05 * np.linalg.norm(exact_gradient)


def test_values_are_the_textbook_formulas():
    affinities, z = problem(40, 1.0)
    p, squared = squareform(affinities.matrix.toarray()), pdist(z, "sqeuclidean")
    q = 1 / (1 + squared) / (2 * np.sum(1 / (1 + squared)))
    divergence = 2 * np.sum(p[p > 0] * np.log(p[p > 0] / q[p > 0]))
    elastic = 2 * p @ squared + 7 * np.exp(-squared).mean()
    assert TSNEObjective().evaluate(affinities, z)[0] == pytest.approx(divergence)
    assert ElasticObjective(repulsion=7).evaluate(affinities, z)[0] == pytest.approx(elastic)


def test_a_far_outlier_does_not_blow_up_the_grid():
    affinities, z = problem(900, 1.0)
    z[0] = [1e7, 0]
    value, gradient = TSNEObjective().evaluate(affinities, z)
    assert np.isfinite(value) and np.isfinite(gradient).all()


def test_the_soft_trees_gradients_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    splits, leaves = 0.3 * rng.normal(size=(7, 4)), rng.normal(size=(8, 2, 4))
    rest = rng.normal(size=(30, 4)), rng.normal(size=(30, 2)), 0.5
    _, by_split, by_leaf = mixture_loss(splits, leaves, *rest)
    a, b = rng.normal(size=splits.shape), rng.normal(size=leaves.shape)
    along_splits = slope_along(lambda s: mixture_loss(s, leaves, *rest)[0], splits, a)
    along_leaves = slope_along(lambda w: mixture_loss(splits, w, *rest)[0], leaves, b)
    assert np.sum(by_split * a) == pytest.approx(along_splits, rel=5e-3)
    assert np.sum(by_leaf * b) == pytest.approx(along_leaves, rel=1e-5)

"""Find the posterior's mode among points that only rise, or only fall, along some columns.

The package's docstring defines v, Σ and τ.
"""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from tfcvae._scorecard.columns.newton import SETTLED, Model, line_search, linearise
from tfcvae._scorecard.columns.posterior import Posterior

_MOST_SWEEPS = 30
_SLACK = 1e-3


def project(posterior: Posterior, v: np.ndarray, rises: Mapping[int, np.ndarray]) -> np.ndarray:
    """Return the nearest v, in the posterior's metric, whose points keep their directions.

    `rises` gives each term a matrix A, (steps, slots), such that Av holds the steps between its
    knots, and Av ≥ 0 is required. The answer is v + ΣAᵀμ, where the Lagrange multipliers μ ≥ 0
    minimise ½ μᵀAΣAᵀμ + μᵀAv. Non-negative least squares finds them, one term at a time.
    """
    roots = {
        term: np.linalg.qr(np.linalg.cholesky(posterior.own(term)).T @ a.T, mode="r")
        for term, a in rises.items()
    }
    forces = {term: np.zeros(len(a)) for term, a in rises.items()}
    for _ in range(_MOST_SWEEPS):
        before = v
        for term, a in rises.items():
            root, span = roots[term], posterior.spans[term]
            target = root @ forces[term] - solve_triangular(root, a @ v[span], trans="T")
            force = nnls(root, target, maxiter=30 * len(a))[0]
            push = np.zeros(len(v))
            push[span] = a.T @ (force - forces[term])
            v, forces[term] = v + posterior.times(push), force
        if len(rises) < 2 or np.abs(v - before).max() < _SLACK:
            break
    return v


def constrain(model: Model, monotone: Mapping[int, int]) -> tuple[Model, Posterior]:
    """Take projected Newton steps at the present τ. The resulting points are exactly monotone."""
    terms = {
        term: (monotone[column], knots)
        for term, fitted in enumerate(model.terms)
        for column in fitted.block.columns
        if column in monotone and (knots := len(model.table.axes[column].knots)) > 1
    }
    for count in range(20):
        posterior, v, gradient, _ = linearise(model)
        rises = {
            term: sign * np.diff(posterior.frames[term].to_points[:knots], axis=0)
            for term, (sign, knots) in terms.items()
        }
        # The first step only reaches the allowed set, so the loss may rise.
        step = project(posterior, v + posterior.times(gradient) if count else v, rises) - v
        moved = model.spread(posterior.to_points(step))
        length, fall = line_search(model, v, step, moved) if count else (1.0, np.inf)
        points = posterior.to_points(v + length * step)
        model = model.with_points(points, model.scores + length * moved)
        if fall < SETTLED:
            break
    for term, (sign, knots) in terms.items():
        points[term][:knots] = sign * np.maximum.accumulate(sign * points[term][:knots])
    return model.with_points(points, model.spread(points).astype(np.float64)), posterior

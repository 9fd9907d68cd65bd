"""Take one proximal Newton step, which lowers a quadratic model of the loss plus the penalty."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import lasso_path

from tfcvae._embedding.penalty import Penalty
from tfcvae._model.trees.oblique import Matrix

_NEW_COLUMNS = 150
_SWEEPS = 20
_GRADIENT_STEPS = 25
# Damping shortens a step without moving the optimum, and makes the model strictly convex.
_DAMPING = 1e-3


@dataclass(frozen=True, eq=False)
class Quadratic:
    """This models how the loss changes when the weights change by Δ.

    The model is `slope·Δ + ½ Σ curvature·((x − mean)·Δ)²`, summed over the rows x, plus the ridge's
    curvature.
    """

    x: Matrix
    curvature: np.ndarray  # (rows,)
    mean: np.ndarray  # (features,), weighted by the curvature
    slope: np.ndarray  # (outputs, features)


def by_coordinate_descent(model: Quadratic, weights: np.ndarray, penalty: Penalty) -> np.ndarray:
    """Solve for dense, narrow rows, by scikit-learn's Lasso on a working set of columns."""
    columns = _working_set(weights, model.slope, penalty.l1)
    if not columns.size:
        return weights
    hessian = _hessian(model, columns) + penalty.ridge_hessian(columns)
    damping = _DAMPING * np.diag(hessian).mean() + 1e-9
    hessian[np.diag_indices(columns.size)] += damping
    weights = weights.copy()
    for row, slope in zip(weights, model.slope, strict=True):
        linear = hessian @ row[columns] - slope[columns]
        # Given a Gram matrix, the solver reads only the shape of X and the norm of y, for which
        # any upper bound serves.
        path = lasso_path(
            np.zeros((1, columns.size)),
            np.array([np.linalg.norm(linear) / np.sqrt(damping)]),
            alphas=[penalty.l1],
            precompute=hessian,
            Xy=linear,
            coef_init=row[columns],
            check_input=False,
            max_iter=_SWEEPS,
            tol=0.0,
            do_screening=False,
        )
        row[columns] = path[1][:, 0]
    return weights


def by_proximal_gradient(model: Quadratic, weights: np.ndarray, penalty: Penalty) -> np.ndarray:
    """Solve by FISTA, scaled by column, where sparse or wide rows make the Hessian too large."""
    x, curvature, transposed = model.x, model.curvature, model.x.T

    def hessian_times(change: np.ndarray) -> np.ndarray:
        scores = x @ change.T.astype(x.dtype) - change @ model.mean
        loss = transposed @ (curvature[:, None] * scores).astype(x.dtype)
        return loss.T + penalty.ridge_hessian_times(change)

    squares = np.square(x) if isinstance(x, np.ndarray) else x.power(2)
    diagonal = curvature.astype(x.dtype) @ squares + 2 * penalty.ridge
    diagonal = diagonal + _DAMPING * diagonal.mean() + 1e-9
    probe, steepest = model.slope[:1] + 1e-9, 1.0
    for _ in range(8):  # Power iteration finds the steepest curvature.
        probe = hessian_times(probe / (np.linalg.norm(probe) + 1e-30)) / diagonal
        steepest = max(float(np.linalg.norm(probe)), 1.0)
    rate = 1 / (1.3 * steepest * diagonal)

    best = ahead = weights
    for step in range(_GRADIENT_STEPS):
        moved = ahead - rate * (model.slope + hessian_times(ahead - weights))
        last, best = best, moved - np.clip(moved, -rate * penalty.l1, rate * penalty.l1)
        ahead = best + step / (step + 3) * (best - last)
    return best


def _working_set(weights: np.ndarray, slope: np.ndarray, l1: float) -> np.ndarray:
    """Return the columns in use, and the unused ones whose slopes most exceed the L1 penalty."""
    used = weights.any(axis=0)
    pull = np.where(used, 0, np.abs(slope).max(axis=0) - l1)
    room = min(np.sum(pull > 0), max(_NEW_COLUMNS, used.sum() // 2))
    return np.union1d(np.flatnonzero(used), np.argsort(-pull, kind="stable")[:room])


def _hessian(model: Quadratic, columns: np.ndarray) -> np.ndarray:
    x, curvature = model.x, model.curvature
    # Rows far from a split's boundary add next to nothing, and they are the majority.
    near = np.flatnonzero(curvature > 0.2 * curvature.mean())
    hessian = np.zeros((columns.size, columns.size))
    for rows in np.array_split(near, near.size // 2048 + 1):
        block = x[rows].take(columns, axis=1)
        block -= model.mean[columns].astype(x.dtype)
        block *= np.sqrt(curvature[rows, None]).astype(x.dtype)
        hessian += block.T @ block
    return hessian

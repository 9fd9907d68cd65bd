"""The two fits inside a tree, the Lasso and L1 logistic regression, both from a warm start.

Each takes proximal Newton steps on a working set of columns, and scikit-learn's coordinate descent
solves the step. liblinear can't start warm, which is what makes a tree step cheap.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import lasso_path

from tfcvae._embedding.penalty import Penalty
from tfcvae._tree.oblique import Rows

Linear = tuple[np.ndarray, np.ndarray]  # weights (outputs, features) and bias (outputs,)
# From scores (rows, outputs) to the loss, its gradient (rows, outputs) and its curvature (rows,).
Loss = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]

_MOST_COLUMNS = 2000  # bounds the Hessian's size, whatever the number of features
_NEW_COLUMNS = 150
_SWEEPS = 20
_DAMPING = 1e-3
_TOLERANCE = 1e-3


def fit_lasso(x: Rows, z: np.ndarray, start: Linear, *, penalty: Penalty, steps: int) -> Linear:
    """Lower `‖z − xWᵀ − c‖² + penalty(W)`."""

    def loss(scores: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        return float(np.sum((scores - z) ** 2)), 2 * (scores - z), np.full(len(z), 2.0)

    return _descend(x, loss, start, penalty, steps)


def fit_logistic(
    x: Rows, gain: np.ndarray, start: Linear, *, penalty: Penalty, steps: int
) -> Linear:
    """Lower `Σ |gain|·log(1 + exp(−sign(gain)·(w·x + b))) + penalty(w)`."""
    sign, weight = np.sign(gain), np.abs(gain)

    def loss(scores: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        margin = sign * scores[:, 0]
        wrong = expit(-margin)
        value = float(weight @ np.logaddexp(0, -margin))
        return value, (-gain * wrong)[:, None], weight * np.maximum(wrong * (1 - wrong), 1e-6)

    return _descend(x, loss, start, penalty, steps)


def scores_of(x: Rows, linear: Linear) -> np.ndarray:
    return x @ linear[0].T.astype(x.dtype) + linear[1]


def _descend(x: Rows, loss: Loss, start: Linear, penalty: Penalty, steps: int) -> Linear:
    weights, bias = start
    scores = scores_of(x, start)
    value, gradient, curvature = loss(scores)
    value += penalty(weights)
    for _ in range(steps):
        step = _newton_step(x, gradient, curvature, weights, penalty)
        change = scores_of(x, step)
        for length in 0.5 ** np.arange(12):
            trial, gradient, curvature = loss(scores + length * change)
            trial += penalty(weights + length * step[0])
            if trial <= value:
                break
        else:
            break
        weights, bias = weights + length * step[0], bias + length * step[1]
        scores += length * change
        settled, value = value - trial <= _TOLERANCE * value, trial
        if settled:
            break
    return weights, bias


def _newton_step(
    x: Rows, gradient: np.ndarray, curvature: np.ndarray, weights: np.ndarray, penalty: Penalty
) -> Linear:
    """The change that minimises the loss's quadratic model plus the penalty."""
    total = curvature.sum()
    # Centring on the curvature's mean takes the unpenalised bias out of the problem.
    sums = np.vstack([gradient.T, curvature]).astype(x.dtype) @ x
    mean = sums[-1] / total
    slope = sums[:-1] - np.outer(gradient.sum(axis=0), mean) + penalty.ridge_gradient(weights)
    columns = _working_set(weights, slope, penalty.l1)
    step = np.zeros_like(weights)
    if columns.size:
        hessian = _hessian(x, curvature, mean, columns) + penalty.ridge_hessian(columns)
        for output, old in enumerate(weights[:, columns]):
            new = _quadratic_lasso(hessian, slope[output, columns], old, penalty.l1)
            step[output, columns] = new - old
    return step, -gradient.sum(axis=0) / total - step @ mean


def _working_set(weights: np.ndarray, slope: np.ndarray, penalty: float) -> np.ndarray:
    """The columns in use, and those that most want to be."""
    used = np.flatnonzero(weights.any(axis=0))
    pull = np.abs(slope + penalty * np.sign(weights)) - penalty * (weights == 0)
    ranked = np.argsort(-pull.max(axis=0), kind="stable")[: np.sum(pull.max(axis=0) > 0)]
    new = ranked[~np.isin(ranked, used)][: max(_NEW_COLUMNS, used.size // 2)]
    columns = np.union1d(used, new)
    return columns if columns.size <= _MOST_COLUMNS else np.sort(ranked[:_MOST_COLUMNS])


def _hessian(x: Rows, curvature: np.ndarray, mean: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if sparse.issparse(x):
        block = x[:, columns]
        hessian = (block.T @ block.multiply(curvature[:, None]).tocsr()).toarray()
        hessian -= curvature.sum() * np.outer(mean[columns], mean[columns])
    else:
        # Rows far from a split's boundary add next to nothing, and they are the majority.
        near = np.flatnonzero(curvature > 0.2 * curvature.mean())
        hessian = np.zeros((columns.size, columns.size))
        for rows in np.array_split(near, near.size // 2048 + 1):
            block = x[rows].take(columns, axis=1)
            block -= mean[columns].astype(x.dtype)
            block *= np.sqrt(curvature[rows, None]).astype(x.dtype)
            hessian += block.T @ block
    # Damping shortens the step without moving the optimum, and makes the model strictly convex.
    hessian[np.diag_indices(columns.size)] += _DAMPING * np.diag(hessian).mean() + 1e-9
    return np.ascontiguousarray(hessian)


def _quadratic_lasso(
    hessian: np.ndarray, slope: np.ndarray, old: np.ndarray, penalty: float
) -> np.ndarray:
    """Lower `slope·(w − old) + ½(w − old)ᵀH(w − old) + penalty·‖w‖₁`."""
    linear = hessian @ old - slope
    # Given a Gram matrix, the solver reads only the shape of X and the norm of y, for which any
    # upper bound serves.
    norm = np.linalg.norm(linear) / np.sqrt(_DAMPING / 2 * np.diag(hessian).mean())
    path = lasso_path(
        np.zeros((1, len(old))),
        np.array([norm]),
        alphas=[penalty],
        precompute=hessian,
        Xy=linear,
        coef_init=old.copy(),
        check_input=False,
        max_iter=_SWEEPS,
        tol=0.0,
        do_screening=False,
    )
    return path[1][:, 0]

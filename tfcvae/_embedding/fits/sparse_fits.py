"""A tree's leaves are fitted by the Lasso, and its splits by L1 logistic regression.

Each takes proximal Newton steps from a warm start. That is what makes a tree step cheap, and
liblinear has no warm start.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import expit

from tfcvae._embedding.fits.quadratic import Quadratic, by_coordinate_descent, by_proximal_gradient
from tfcvae._embedding.penalty import Penalty
from tfcvae._model.trees.oblique import Matrix

Linear = tuple[np.ndarray, np.ndarray]  # weights (outputs, features) and bias (outputs,)
# A loss maps scores (rows, outputs) to its value, its gradient (rows, outputs) and its curvature
# (rows,).
Loss = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]

_WIDEST_GRAM = 1000
_TOLERANCE = 1e-3
_NEWCOMERS = 0.1  # New columns may exceed the bound by this share while they compete.


def fit_lasso(x: Matrix, z: np.ndarray, start: Linear, *, penalty: Penalty, steps: int) -> Linear:
    """Lower `‖z − xWᵀ − c‖² + penalty(W)` over the weights W and the bias c."""

    def loss(z: np.ndarray) -> Loss:
        return lambda s: (float(np.sum((s - z) ** 2)), 2 * (s - z), np.full(len(z), 2.0))

    if penalty.max_weights is None:
        return _descend(x, loss(z), start, penalty, steps)
    axes = [
        _descend_within(x, loss(z[:, n]), (start[0][n], start[1][n]), penalty.at(n), steps)
        for n in (slice(axis, axis + 1) for axis in range(z.shape[1]))
    ]
    return np.vstack([weights for weights, _ in axes]), np.hstack([bias for _, bias in axes])


def fit_logistic(
    x: Matrix, gain: np.ndarray, start: Linear, *, penalty: Penalty, steps: int
) -> Linear:
    """Lower `Σ |gain|·log(1 + exp(−sign(gain)·(w·x + b))) + penalty(w)`.

    The sum is over the rows x. The split has weights w and bias b, and `gain` is what a row saves
    by going right.
    """
    sign, weight = np.sign(gain), np.abs(gain)

    def loss(scores: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        margin = sign * scores[:, 0]
        wrong = expit(-margin)
        value = float(weight @ np.logaddexp(0, -margin))
        return value, (-gain * wrong)[:, None], weight * np.maximum(wrong * (1 - wrong), 1e-6)

    descend = _descend if penalty.max_weights is None else _descend_within
    return descend(x, loss, start, penalty, steps)


def scores_of(x: Matrix, linear: Linear) -> np.ndarray:
    return x @ linear[0].T.astype(x.dtype) + linear[1]


def _descend_within(x: Matrix, loss: Loss, start: Linear, penalty: Penalty, steps: int) -> Linear:
    """Fit one bounded output by subspace pursuit: admit a few columns, fit, and cut back."""
    most = penalty.max_weights or x.shape[1]

    def fit_on(columns: np.ndarray, start: Linear) -> Linear:
        own = x.take(columns, axis=1) if isinstance(x, np.ndarray) else x[:, columns].toarray()
        weights = np.zeros_like(start[0])
        weights[:, columns], bias = _descend(
            own, loss, (start[0][:, columns], start[1]), penalty.on_columns(columns), steps
        )
        return weights, bias

    def cost(linear: Linear) -> float:
        return loss(scores_of(x, linear))[0] + penalty(linear[0])

    used = np.flatnonzero(start[0])
    _, gradient, curvature = loss(scores_of(x, start))
    squares = np.square(x) if isinstance(x, np.ndarray) else x.power(2)
    mean = curvature.astype(x.dtype) @ x / curvature.sum()
    variance = curvature.astype(x.dtype) @ squares - curvature.sum() * mean**2
    scale = np.sqrt(np.maximum(variance, 0) + 2 * penalty.ridge + 1e-9)
    slope = gradient[:, 0].astype(x.dtype) @ x - gradient.sum() * mean
    pull = (np.abs(slope + penalty.ridge_gradient(start[0])[0]) - penalty.l1) / scale
    pull[used] = -np.inf
    newcomers = np.argsort(-pull)[: most - len(used) + math.ceil(_NEWCOMERS * most)]
    weights, bias = fit_on(np.union1d(used, newcomers), start)
    kept = np.argsort(-np.abs(weights[0]) * scale)[:most]
    bias = bias + np.delete(weights[0] * mean, kept).sum()
    return min(fit_on(kept, (weights, bias)), start, key=cost)


def _descend(x: Matrix, loss: Loss, start: Linear, penalty: Penalty, steps: int) -> Linear:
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
    x: Matrix, gradient: np.ndarray, curvature: np.ndarray, weights: np.ndarray, penalty: Penalty
) -> Linear:
    """Return the change that minimises the loss's quadratic model plus the penalty."""
    total = curvature.sum()
    # Centring on the curvature's mean takes the unpenalised bias out of the problem.
    sums = np.vstack([gradient.T, curvature]).astype(x.dtype) @ x
    mean = sums[-1] / total
    slope = sums[:-1] - np.outer(gradient.sum(axis=0), mean) + penalty.ridge_gradient(weights)
    narrow = isinstance(x, np.ndarray) and x.shape[1] <= _WIDEST_GRAM
    solve = by_coordinate_descent if narrow else by_proximal_gradient
    step = solve(Quadratic(x, curvature, mean, slope), weights, penalty) - weights
    return step, -gradient.sum(axis=0) / total - step @ mean

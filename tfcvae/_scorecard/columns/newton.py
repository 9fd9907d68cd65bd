"""Fit a penalised logistic regression by Newton's method, with penalties set by the evidence.

The package's docstring defines the symbols.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from tfcvae._scorecard.columns.design import Block, Table, base_block
from tfcvae._scorecard.columns.posterior import Posterior, laplace
from tfcvae._scorecard.columns.prior import next_tau

_BASE_VARIANCE = 100.0
_MOST_SOLVER_STEPS = 12
_SOLVER_TOLERANCE = 0.01
SETTLED = 0.05
"""A step that lowers the penalised loss by less than this, in nats, has found the mode."""


@dataclass(frozen=True, eq=False)
class FittedTerm:
    """A fitted term holds a block's present τ and points."""

    block: Block
    tau: np.ndarray  # (k,)
    points: np.ndarray  # (slots,)


@dataclass(frozen=True, eq=False)
class Model:
    table: Table
    terms: Sequence[FittedTerm]  # the base is first
    scores: np.ndarray  # (rows,) log odds

    def with_terms(self, terms: Iterable[tuple[Block, np.ndarray]]) -> "Model":
        """Return the model with more blocks, each at its τ and with no points yet."""
        new = [FittedTerm(block, tau, np.zeros(block.basis.size)) for block, tau in terms]
        return replace(self, terms=[*self.terms, *new])

    def with_points(self, points: Sequence[np.ndarray], scores: np.ndarray) -> "Model":
        terms = [FittedTerm(p.block, p.tau, w) for p, w in zip(self.terms, points, strict=True)]
        return Model(self.table, terms, scores)

    def spread(self, points: Sequence[np.ndarray]) -> np.ndarray:
        """Return Xw, each row's total of the terms' points w, (rows,)."""
        total = np.zeros(len(self.scores), np.float32)
        for fitted, w in zip(self.terms, points, strict=True):
            total += fitted.block.basis.spread(w)
        return total

    def gather(self, posterior: Posterior, by_row: np.ndarray) -> np.ndarray:
        """Return LᵀXᵀr, (all slots,), for the values r that `by_row` gives the rows."""
        both = zip(self.terms, posterior.frames, strict=True)
        return np.concatenate([p.block.basis.gather(by_row) @ f.to_points for p, f in both])


def base_model(table: Table) -> Model:
    right, total = table.weights[table.is_right].sum(dtype=float), table.weights.sum(dtype=float)
    base = np.log((right + 0.5) / (total - right + 0.5))
    rows = len(table.weights)
    fitted = FittedTerm(base_block(rows), np.array([_BASE_VARIANCE]), np.array([base]))
    return Model(table, [fitted], np.full(rows, base))


def log_loss(table: Table, scores: np.ndarray) -> float:
    """Return the weighted sum of the rows' log losses, for the log odds in `scores`."""
    softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
    return float((softplus - scores * table.is_right) @ table.weights)


def derivatives(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's weighted residual y − p and curvature p(1 − p), as float32."""
    p, weights = expit(model.scores), model.table.weights
    residual, curvature = weights * (model.table.is_right - p), weights * p * (1 - p)
    return residual.astype(np.float32), curvature.astype(np.float32)


def linearise(model: Model) -> tuple[Posterior, np.ndarray, np.ndarray, np.ndarray]:
    """Return the posterior here, v, the log posterior's gradient in v, and the rows' curvature."""
    residual, curvature = derivatives(model)
    terms = model.terms
    posterior = laplace([p.block for p in terms], [p.tau for p in terms], curvature)
    v = posterior.from_points([p.points for p in terms])
    return posterior, v, model.gather(posterior, residual) - v, curvature


def newton_direction(
    model: Model, posterior: Posterior, gradient: np.ndarray, curvature: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the step d = (I + LᵀXᵀWXL)⁻¹g for the gradient g, and the change XLd in log odds.

    It uses conjugate gradients, with Σ as the preconditioner.

    SciPy's would not return XLd, which falls out of the iteration and costs as much as a step.
    """
    step, moved = np.zeros(len(gradient)), np.zeros(len(curvature))
    left, search = gradient, posterior.times(gradient)
    size = left @ search
    enough = max(_SOLVER_TOLERANCE * min(size, 100.0 + size / 100), 1e-4)
    for _ in range(_MOST_SOLVER_STEPS):
        if size <= enough:
            break
        by_row = model.spread(posterior.to_points(search))
        product = search + model.gather(posterior, curvature * by_row)
        length = size / (search @ product)
        step += length * search
        moved += length * by_row
        left = left - length * product
        solved = posterior.times(left)
        size, before = left @ solved, size
        search = solved + size / before * search
    return step, moved


def line_search(
    model: Model, v: np.ndarray, step: np.ndarray, moved: np.ndarray
) -> tuple[float, float]:
    """Return the first length of 1, ½, ¼, … at which the penalised loss falls, and the fall."""
    before = log_loss(model.table, model.scores) + v @ v / 2
    for length in 0.5 ** np.arange(12):
        there = v + length * step
        fall = before - log_loss(model.table, model.scores + length * moved) - there @ there / 2
        if fall > -1e-3:
            return length, fall
    return 0.0, 0.0


def newton_step(model: Model) -> tuple[Model, Posterior, float, float]:
    """Take one damped step. Return the model, the posterior, its length and the loss's fall."""
    posterior, v, gradient, curvature = linearise(model)
    step, moved = newton_direction(model, posterior, gradient, curvature)
    length, fall = line_search(model, v, step, moved)
    points = posterior.to_points(v + length * step)
    return model.with_points(points, model.scores + length * moved), posterior, length, fall


def retuned(model: Model, posterior: Posterior) -> Model:
    """Move each τ one step up the evidence.

    The step needs α = C⁻¹w, and P = L⁻ᵀ(I − Σ)L⁻¹, which is the expected value of ααᵀ.
    """
    terms = [model.terms[0]]
    for term, fitted in enumerate(model.terms[1:], 1):
        inverse, kernels = posterior.frames[term].from_points, fitted.block.kernels
        alpha = inverse.T @ (inverse @ fitted.points)
        precision = inverse.T @ (inverse - posterior.own(term) @ inverse)
        expected = np.maximum(kernels.reshape(len(kernels), -1) @ precision.ravel(), 0)
        terms.append(replace(fitted, tau=next_tau(fitted.tau, kernels @ alpha @ alpha, expected)))
    return replace(model, terms=terms)


def tune(model: Model, steps: int) -> Model:
    """Take Newton steps. Each is followed by a step of τ, unless it was damped."""
    for _ in range(steps):
        model, posterior, length, _ = newton_step(model)
        if length == 1:
            model = retuned(model, posterior)
    return model


def settle(model: Model, tolerance: float = SETTLED) -> tuple[Model, Posterior]:
    """Return the model at its mode for the present τ, and the posterior there."""
    for _ in range(20):
        model, posterior, _, fall = newton_step(model)
        if fall < tolerance:
            break
    return model, posterior

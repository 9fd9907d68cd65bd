"""Fit a penalised regression by Newton's method, with penalties set by the evidence.

The package's docstring defines the symbols.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tfcvae._scorecard.columns.design import Block, Table, base_block
from tfcvae._scorecard.columns.posterior import Posterior, laplace
from tfcvae._scorecard.columns.prior import next_tau

_BASE_VARIANCE = 100.0
_MOST_SOLVER_STEPS = 12
_SOLVER_TOLERANCE = 0.01
_POOLED_STEPS = (0.25, 4.0)  # One step multiplies the pooled τ by no less and no more.
# A label with no noise would take φ to 0, so this is its floor.
_LEAST_DISPERSION = 1e-5
SETTLED = 0.05
"""A step that lowers the penalised loss by less than this, in nats, has found the mode."""
ROUGHLY_SETTLED = 20.0


@dataclass(frozen=True, eq=False)
class FittedTerm:
    """A fitted term holds a block's present τ and points."""

    block: Block
    tau: np.ndarray  # (k,)
    points: np.ndarray  # (slots,)
    least_tau: np.ndarray | float = 0.0
    is_pooled: bool = False  # Pooled terms share one scale of τ.


@dataclass(frozen=True, eq=False)
class Model:
    table: Table
    terms: Sequence[FittedTerm]  # the base is first
    scores: np.ndarray  # (rows,) totals

    def with_terms(self, terms: Iterable[tuple[Block, np.ndarray]]) -> "Model":
        """Return the model with more blocks, each at its τ and with no points yet."""
        new = [FittedTerm(block, tau, np.zeros(block.basis.size)) for block, tau in terms]
        return replace(self, terms=[*self.terms, *new])

    def with_points(self, points: Sequence[np.ndarray], scores: np.ndarray) -> "Model":
        terms = [replace(p, points=w) for p, w in zip(self.terms, points, strict=True)]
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
    base, rows = table.loss.start(table.labels, table.weights), len(table.weights)
    fitted = FittedTerm(base_block(rows), np.array([_BASE_VARIANCE]), np.array([base]))
    return with_dispersion(Model(table, [fitted], np.full(rows, base)), 1)


def total_loss(table: Table, scores: np.ndarray) -> float:
    """Return the weighted sum of the rows' losses in nats, for the totals in `scores`."""
    return float(table.loss.of(table.labels, scores) @ table.weights) / table.dispersion


def derivatives(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's residual r and curvature W, as float32."""
    table = model.table
    residual, curvature = table.loss.derivatives(table.labels, model.scores)
    weights = table.weights / table.dispersion
    return (weights * residual).astype(np.float32), (weights * curvature).astype(np.float32)


def with_dispersion(model: Model, parameters: float) -> Model:
    """Estimate φ from a model that has fitted so many `parameters`.

    It is the variance of the residuals over what their curvature implies. As a ratio of two sums it
    is steady where Pearson's estimate would hang on one claim with a tiny exposure.
    """
    table = model.table
    if not table.loss.has_dispersion:
        return model
    residual, curvature = table.loss.derivatives(table.labels, model.scores)
    rows = float(table.weights @ (1 / table.sizes))
    seen = table.weights @ (table.sizes * residual**2) / (table.weights @ curvature)
    dispersion = seen * rows / max(rows - parameters, rows / 10)
    return replace(model, table=replace(table, dispersion=max(dispersion, _LEAST_DISPERSION)))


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
    before = total_loss(model.table, model.scores) + v @ v / 2
    for length in 0.5 ** np.arange(12):
        there = v + length * step
        fall = before - total_loss(model.table, model.scores + length * moved) - there @ there / 2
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
    """Move each τ, and φ, one step up the evidence.

    The step needs α = C⁻¹w, and P = L⁻ᵀ(I − Σ)L⁻¹, which is the expected value of ααᵀ.
    """
    terms, shared = [model.terms[0]], np.zeros(2)
    for term, fitted in enumerate(model.terms[1:], 1):
        inverse, kernels = posterior.frames[term].from_points, fitted.block.kernels
        alpha = inverse.T @ (inverse @ fitted.points)
        expected = kernels.reshape(len(kernels), -1) @ posterior.precision(term).ravel()
        found, expected = kernels @ alpha @ alpha, np.maximum(expected, 0)
        if fitted.is_pooled:
            shared += fitted.tau @ found, fitted.tau @ expected
            terms.append(fitted)
        else:
            tau = next_tau(fitted.tau, found, expected)
            terms.append(replace(fitted, tau=np.maximum(tau, fitted.least_tau)))
    step = np.clip(shared[0] / (shared[1] or 1), *_POOLED_STEPS)
    terms = [replace(each, tau=step * each.tau) if each.is_pooled else each for each in terms]
    return with_dispersion(replace(model, terms=terms), posterior.parameters)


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

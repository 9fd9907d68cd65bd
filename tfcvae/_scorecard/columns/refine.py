"""Give each side of a pair more knots, for as long as the evidence rises.

The package's docstring defines the symbols.
"""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from tfcvae._model.cards.card import Side
from tfcvae._scorecard.columns.design import Block
from tfcvae._scorecard.columns.evidence import gain
from tfcvae._scorecard.columns.newton import FittedTerm, Model, derivatives, tune
from tfcvae._scorecard.columns.pairs import GRID_KNOTS, Factor, make_factor, pair_block
from tfcvae._scorecard.columns.posterior import make_frame

FINER_THRESHOLD = 2.0
"""A finer grid must add this much log evidence."""

# A finer grid is tried at these multiples of the coarser one's τ.
_MULTIPLES = np.geomspace(0.25, 8, 6)


@dataclass(frozen=True, eq=False)
class _Grid:
    """A pair on one grid, fitted to what the other terms leave."""

    evidence: float
    fitted: FittedTerm


def refine(model: Model) -> Model:
    """Return the model with its pairs on the grids that the evidence prefers, and tuned."""
    factor_of = cache(partial(make_factor, model.table))
    for knots in GRID_KNOTS[1:]:
        before = model
        for term, fitted in enumerate(before.terms):
            if not fitted.block.sides:
                continue
            columns, grid = fitted.block.columns, fitted.block.grid
            residual, curvature = derivatives(model)
            own = fitted.block.basis.spread(fitted.points)
            # The pair's own points go back into the residuals, so each grid starts from none.
            judged = partial(_judged, fitted.tau, residual + curvature * own, curvature)
            first = best = None
            for finer in _finer_grids(grid, knots):
                factors = {c: factor_of(c, most) for c, most in zip(columns, finer, strict=True)}
                if not all(map(_is_new_or_same, grid, fitted.block.sides, factors.values())):
                    continue
                first = first or judged(fitted.block)
                found = judged(pair_block(factors, (columns[0], columns[1])))
                if found.evidence > (best or first).evidence + FINER_THRESHOLD:
                    best = found
            if best:
                moved = best.fitted.block.basis.spread(best.fitted.points) - own
                terms = [*model.terms[:term], best.fitted, *model.terms[term + 1 :]]
                model = replace(model, terms=terms, scores=model.scores + moved)
        if model is before:
            break
        model = tune(model, 2)
    return model


def _finer_grids(grid: tuple[int, ...], knots: int) -> list[tuple[int, ...]]:
    """List the grids with `knots` on one side or both. Only a side that got the last step may."""
    last = GRID_KNOTS[GRID_KNOTS.index(knots) - 1]
    down, across = ({own, knots if own == last else own} for own in grid)
    return sorted({(a, b) for a in down for b in across} - {grid}, key=lambda g: (sum(g), g))


def _is_new_or_same(knots: int, side: Side, factor: Factor) -> bool:
    """A column with few values gains no slot from being allowed more."""
    return factor.knots == knots or factor.side.size > side.size


def _judged(tau: np.ndarray, residual: np.ndarray, curvature: np.ndarray, block: Block) -> _Grid:
    frame = make_frame(block, tau, curvature)
    score = block.basis.gather(residual) @ frame.to_points
    gains = gain(score, frame.information, _MULTIPLES[:, None]).sum(axis=1)
    scale = _MULTIPLES[gains.argmax()]
    points = frame.to_points @ (scale * score / (1 + scale * frame.information))
    return _Grid(float(gains.max()), FittedTerm(block, scale * tau, points))

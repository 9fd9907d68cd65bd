"""Fit one scorecard over columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from types import MappingProxyType

import numpy as np

from tfcvae._data.schema.axes import Axis
from tfcvae._errors import InputError
from tfcvae._losses.base import Loss
from tfcvae._losses.logistic import LOGISTIC
from tfcvae._model.cards.card import Card, Term
from tfcvae._scorecard.columns.design import Table, make_table
from tfcvae._scorecard.columns.evidence import prune
from tfcvae._scorecard.columns.leave_one_out import left_out_totals
from tfcvae._scorecard.columns.monotone import constrain
from tfcvae._scorecard.columns.newton import (
    ROUGHLY_SETTLED,
    FittedTerm,
    Model,
    base_model,
    settle,
    tune,
)
from tfcvae._scorecard.columns.pairs import make_factor, pair_block
from tfcvae._scorecard.columns.posterior import Posterior
from tfcvae._scorecard.columns.refine import refine
from tfcvae._scorecard.columns.search import MOST_PAIRS, search

_FIRST_SCALE, _REFIT_STEPS = 0.1, 10
# The search reads this many rows, or as many more as hold this many of a rare class or of claims.
_SEARCHED_ROWS, _SEARCHED_EVENTS = 150_000, 15_000
_BAND = 1.6449  # This many standard deviations each way hold 90%.


@dataclass(frozen=True)
class CardFit:
    card: Card
    left_out_totals: Callable[[], np.ndarray]  # Each row's total, as if it hadn't been fitted.


@dataclass(frozen=True)
class Labelled:
    """These are the labels of a card's rows, with all that says how much each row counts."""

    labels: np.ndarray  # whether a row is of the card's class, or its amount for a unit of exposure
    weights: np.ndarray | None = None  # how many rows of the population each stands for
    emphasis: np.ndarray | None = None  # each row's class weight
    exposure: np.ndarray | None = None
    loss: Loss = LOGISTIC

    @property
    def stands_for(self) -> np.ndarray:
        return np.ones(len(self.labels)) if self.weights is None else self.weights

    def table(self, positions: np.ndarray, axes: Sequence[Axis]) -> Table | None:
        """Return the rows as a fit takes them, or None if none has any weight."""
        weights = self.stands_for * (1 if self.emphasis is None else self.emphasis)
        if not weights.any():
            return None
        return make_table(positions, axes, self.labels, weights, self.loss, self.exposure)


def fit_card(
    positions: np.ndarray,
    axes: Sequence[Axis],
    rows: Labelled,
    *,
    pairs: int | None = None,
    max_terms: int | None = None,
    monotone: Mapping[int, int] = MappingProxyType({}),
) -> CardFit:
    """Fit the card for the labels of `rows`, from `positions`, (rows, columns).

    `pairs` bounds the pairs, and `max_terms` all terms. `monotone` gives a column +1 if its points
    may only rise, or −1 if only fall.
    """
    for column in monotone:
        if not len(axes[column].knots):
            raise InputError(
                f"Column {axes[column].name!r} has no numbers, so it can't be increasing or "
                "decreasing. Name a column of numbers or dates."
            )
    if (table := rows.table(positions, axes)) is None:
        return CardFit(Card(0.0, ()), lambda: np.zeros(len(positions)))
    sample, most = _sample(table), MOST_PAIRS if pairs is None else pairs
    model, thresholds = search(sample, most, monotone, keeps_weak=max_terms is None)
    model = refine(model)
    if sample is not table:
        model = _on_all_rows(model, table)
    model, posterior = constrain(model, monotone) if monotone else settle(model, ROUGHLY_SETTLED)
    needed = thresholds.of_terms(model)
    model = tune(prune(model, posterior, needed, limited=needed.keys(), most=max_terms), 1)
    return _card(*(constrain(model, monotone) if monotone else settle(model)), rows)


def refit_card(
    terms: Sequence[tuple[int, ...]],
    positions: np.ndarray,
    axes: Sequence[Axis],
    rows: Labelled,
    *,
    monotone: Mapping[int, int] = MappingProxyType({}),
) -> CardFit:
    """Fit a card of just these `terms`, each a column or a pair, as `fit_card` does otherwise."""
    if (table := rows.table(positions, axes)) is None:
        return CardFit(Card(0.0, ()), lambda: np.zeros(len(positions)))
    factors = {at: make_factor(table, at) for term in terms if len(term) > 1 for at in term}
    blocks = [
        pair_block(factors, (first, second[0])) if second else table.block(first)
        for first, *second in terms
    ]
    model = base_model(table).with_terms((block, _FIRST_SCALE * block.mix) for block in blocks)
    model = refine(tune(model, _REFIT_STEPS))
    return _card(*(constrain(model, monotone) if monotone else settle(model)), rows)


def _sample(table: Table) -> Table:
    """Return enough of a large table's rows to choose the terms by."""
    commonest = np.unique(table.labels[:_SEARCHED_ROWS], return_counts=True)[1].max()
    share = 1 - commonest / len(table.labels[:_SEARCHED_ROWS])
    rows = max(_SEARCHED_ROWS, round(_SEARCHED_EVENTS / max(share, 1e-9)))
    return table.head(rows) if 1.5 * rows < len(table.labels) else table


def _on_all_rows(model: Model, table: Table) -> Model:
    """Fit the terms that a sample chose to all rows, each on the grid and from the τ it had."""
    factor_of, terms = cache(partial(make_factor, table)), []
    for fitted in model.terms[1:]:
        first, *second = columns = fitted.block.columns
        factors = dict(zip(columns, map(factor_of, columns, fitted.block.grid), strict=False))
        block = pair_block(factors, (first, second[0])) if second else table.block(first)
        terms.append(replace(fitted, block=block, points=np.zeros(block.basis.size)))
    factor_of.cache_clear()
    base = base_model(table)
    table = replace(table, dispersion=model.table.dispersion)
    return tune(settle(Model(table, [*base.terms, *terms], base.scores), ROUGHLY_SETTLED)[0], 1)


def _card(model: Model, posterior: Posterior, rows: Labelled) -> CardFit:
    """Centre each term on the population that the rows stand for, and restore the label's units."""
    table = model.table
    shares = rows.stands_for[table.order] / rows.stands_for.sum()
    terms = [
        _term(fitted, posterior.deviation(index), table.axes, shares)
        for index, fitted in enumerate(model.terms)
        if index
    ]
    terms.sort(key=lambda term: -term.importance)
    lack = table.loss.imbalance(table.labels, model.scores, table.weights)
    card = Card(float(shares @ model.scores) + lack, tuple(t for t in terms if t.importance > 1e-6))
    return CardFit(card.scaled(*table.units), partial(left_out_totals, model, posterior))


def _term(
    fitted: FittedTerm, deviation: np.ndarray, axes: Sequence[Axis], shares: np.ndarray
) -> Term:
    block, rows = fitted.block, fitted.block.basis.rows
    points = fitted.points - shares @ block.basis.spread(fitted.points)
    if not block.sides:
        # A category or a missing cell that this split never saw scores as an unseen one does.
        knots = len(axes[block.columns[0]].knots)
        points[knots:][rows[knots:] == 0] = 0
    importance = float(shares @ np.abs(block.basis.spread(points)))
    shape = [side.size for side in block.sides] or [-1]
    points, half, rows = (array.reshape(shape) for array in (points, _BAND * deviation, rows))
    return Term(block.columns, block.sides, points, points - half, points + half, rows, importance)

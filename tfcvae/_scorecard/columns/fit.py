"""Fit one scorecard over columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType

import numpy as np

from tfcvae._data.schema.axes import Axis
from tfcvae._errors import InputError
from tfcvae._model.cards.card import Card, Term
from tfcvae._scorecard.columns.design import make_table
from tfcvae._scorecard.columns.evidence import prune
from tfcvae._scorecard.columns.leave_one_out import left_out_totals
from tfcvae._scorecard.columns.monotone import constrain
from tfcvae._scorecard.columns.newton import FittedTerm, Model, base_model, settle, tune
from tfcvae._scorecard.columns.pairs import make_factor, pair_block
from tfcvae._scorecard.columns.posterior import Posterior
from tfcvae._scorecard.columns.search import ROUGHLY_SETTLED, search

DEFAULT_PAIRS = 10
_FIRST_SCALE, _REFIT_STEPS = 0.1, 10
_BAND = 1.6449  # This many standard deviations each way hold 90%.


@dataclass(frozen=True)
class CardFit:
    card: Card
    left_out_totals: Callable[[], np.ndarray]  # Each row's total, as if it hadn't been fitted.


def fit_card(
    positions: np.ndarray,
    axes: Sequence[Axis],
    is_right: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    pairs: int | None = None,
    max_terms: int | None = None,
    monotone: Mapping[int, int] = MappingProxyType({}),
) -> CardFit:
    """Fit the card for the log odds of `is_right`, (rows,), from `positions`, (rows, columns).

    `weights` are the rows' class weights, at any scale. `pairs` bounds the pairs, and `max_terms`
    all terms. `monotone` gives a column +1 if its points may only rise, or −1 if only fall.
    """
    for column in monotone:
        if not len(axes[column].knots):
            raise InputError(
                f"Column {axes[column].name!r} has no numbers, so it can't be increasing or "
                "decreasing. Name a column of numbers or dates."
            )
    weights = np.ones(len(positions)) if weights is None else weights
    if not weights.any():
        return CardFit(Card(0.0, ()), lambda: np.zeros(len(positions)))
    table = make_table(positions, axes, is_right, weights)
    model, thresholds = search(table, DEFAULT_PAIRS if pairs is None else pairs, monotone)

    model, posterior = constrain(model, monotone) if monotone else settle(model, ROUGHLY_SETTLED)
    needed = {term: thresholds.of(fitted) for term, fitted in enumerate(model.terms) if term}
    model = tune(prune(model, posterior, needed, limited=needed.keys(), most=max_terms), 1)
    model, posterior = constrain(model, monotone) if monotone else settle(model)
    return _card(model, posterior)


def refit_card(
    terms: Sequence[tuple[int, ...]],
    positions: np.ndarray,
    axes: Sequence[Axis],
    is_right: np.ndarray,
    weights: np.ndarray,
    *,
    monotone: Mapping[int, int] = MappingProxyType({}),
) -> CardFit:
    """Fit a card of just these `terms`, each a column or a pair, as `fit_card` does otherwise."""
    if not weights.any():
        return CardFit(Card(0.0, ()), lambda: np.zeros(len(positions)))
    table = make_table(positions, axes, is_right, weights)
    factors = {at: make_factor(table, at) for term in terms if len(term) > 1 for at in term}
    blocks = [
        pair_block(factors, (first, second[0])) if second else table.block(first)
        for first, *second in terms
    ]
    model = base_model(table).with_terms((block, _FIRST_SCALE * block.mix) for block in blocks)
    model = tune(model, _REFIT_STEPS)
    return _card(*(constrain(model, monotone) if monotone else settle(model)))


def _card(model: Model, posterior: Posterior) -> CardFit:
    terms = [
        _term(fitted, posterior.deviation(index), model.table.axes)
        for index, fitted in enumerate(model.terms)
        if index
    ]
    terms.sort(key=lambda term: -term.importance)
    card = Card(float(model.scores.mean()), tuple(term for term in terms if term.importance > 1e-6))
    return CardFit(card, partial(left_out_totals, model, posterior))


def _term(fitted: FittedTerm, deviation: np.ndarray, axes: Sequence[Axis]) -> Term:
    block, rows = fitted.block, fitted.block.basis.rows
    points = fitted.points - fitted.points @ rows / rows.sum()
    if not block.sides:
        # A category or a missing cell that this split never saw scores as an unseen one does.
        knots = len(axes[block.columns[0]].knots)
        points[knots:][rows[knots:] == 0] = 0
    importance = float(np.abs(block.basis.spread(points)).mean(dtype=np.float64))
    shape = [side.size for side in block.sides] or [-1]
    points, half, rows = (array.reshape(shape) for array in (points, _BAND * deviation, rows))
    return Term(block.columns, block.sides, points, points - half, points + half, rows, importance)

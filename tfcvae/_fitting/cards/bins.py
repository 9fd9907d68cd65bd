"""Turn a table's curves into a points card: bins, whole points, and observed rates."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tfcvae._data import CategoryColumn, Column, NumberColumn, Rows, Schema
from tfcvae._data.schema.columns import RANK_SCALE
from tfcvae._model.cards.card import Card, Term, interpolate, interpolate_grid
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._scorecard.bins import CUT_COST, FineBins, best_cuts, fewest_rows, round_cuts
from tfcvae._settings.score_scale import ScoreScale

Terms = list[tuple[int, ...]]


def with_bins(
    schema: Schema,
    card: Card,
    inputs: pd.DataFrame,
    positions: np.ndarray,
    weights: np.ndarray,
    most: int,
) -> tuple[Schema, Terms]:
    """Return the schema with at most `most` bins in each of the card's columns, and its terms.

    `weights` say how much each row counted in the fit. A column that earns no cut leaves the card.
    """
    chance = 1 / (1 + np.exp(-card.log_odds(positions).clip(-30, 30)))
    curvature, columns, kept = weights * chance * (1 - chance), list(schema.columns), set()
    for at in sorted({column for term in card.terms for column in term.columns}):
        curves = np.column_stack([*_curves(card, at, positions[:, at])])
        cells = inputs[columns[at].name]
        columns[at] = stepped = _binned(columns[at], cells, curvature, curves, most)
        slots = _slots(stepped, cells)
        if FineBins.of(slots, slots.max() + 1, curvature, curves).gain > CUT_COST:
            kept.add(at)
    terms = [term.columns for term in card.terms if kept.issuperset(term.columns)]
    return schema.with_columns(columns), terms


def _curves(card: Card, column: int, positions: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the rows' points along a column: its own, and a pair's at each of the other's slots."""
    yield sum(
        (interpolate(term.points, positions) for term in card.terms if term.columns == (column,)),
        np.zeros(len(positions)),
    )
    for term in (term for term in card.terms if term.sides and column in term.columns):
        side = term.columns.index(column)
        grid, rows = (np.moveaxis(each, side, 0) for each in (term.points, term.rows))
        down = term.sides[side].locate(positions)
        for across, share in enumerate(rows.sum(axis=0) / rows.sum()):
            yield np.sqrt(share) * interpolate_grid(grid, down, np.full(len(down), float(across)))


def _slots(column: Column, cells: pd.Series) -> np.ndarray:
    if isinstance(column, CategoryColumn):
        return column.group_of[column.slots(cells)]
    assert isinstance(column, NumberColumn)
    return (RANK_SCALE * column.encode(cells)[:, column.rank_index - column.start]).astype(int)


def _binned(
    column: Column, cells: pd.Series, curvature: np.ndarray, curves: np.ndarray, most: int
) -> Column:
    fewest = fewest_rows(len(cells))
    if isinstance(column, CategoryColumn):
        fine = FineBins.of(column.slots(cells), column.stop - column.start, curvature, curves)
        order = np.argsort(fine.sums[:, 0] / np.maximum(fine.curvature, 1e-12), kind="stable")
        firsts = best_cuts(fine.take(order), most, fewest)
        groups = np.searchsorted(firsts, np.argsort(order), side="right")
        return replace(column, groups=tuple(groups.tolist()))
    assert isinstance(column, NumberColumn)
    cuts, digits = np.array(column.edges[1:]), None
    if not column.stepped:
        cuts, digits = round_cuts(np.array(column.edges), are_days=column.type == "date")
    fine = FineBins.of(
        _slots(column.with_cuts(cuts.tolist()), cells), len(cuts) + 1, curvature, curves
    )
    return column.with_cuts([float(cuts[at - 1]) for at in best_cuts(fine, most, fewest, digits)])


def as_points_card(
    cards: ColumnCards, schema: Schema, rows: Rows, positive: int, scale: ScoreScale | None
) -> ColumnCards:
    """Round a card of bins to any `scale`, and count the labelled `rows` of each of its lines."""
    (card,) = cards.cards
    if scale:
        terms = (replace(t, points=scale.whole(t.points) / scale.factor) for t in card.terms)
        card = Card(scale.total(float(scale.score(card.base))), tuple(terms))
    rows = rows.take(pd.notna(rows.labels))
    positions = cards.positions(schema.transform(rows.inputs, quiet=True))
    card = recounted(card, positions, rows.stands_for)
    is_positive = schema.encode_labels(rows.labels) == positive
    observed = tuple(
        np.stack([_by_slot(term, positions, rows.stands_for * each) for each in (1, is_positive)])
        for term in card.terms
    )
    counted = (_by_slot(term, positions, np.ones(len(rows))) for term in card.terms)
    card = Card(
        card.base, tuple(replace(t, rows=n) for t, n in zip(card.terms, counted, strict=True))
    )
    return replace(cards, cards=(card,), scale=scale, observed=observed)


def recounted(card: Card, positions: np.ndarray, weights: np.ndarray) -> Card:
    """Rank the terms anew after their points have changed. A term with no points leaves."""
    sizes = np.average(np.abs(card.points(positions)), axis=0, weights=weights).tolist()
    terms = (replace(term, importance=size) for term, size in zip(card.terms, sizes, strict=True))
    # A term whose points fall on no training row may still give some to a new row.
    kept = (replace(t, importance=max(t.importance, 1e-6)) for t in terms if t.points.any())
    return Card(card.base, tuple(sorted(kept, key=lambda term: -term.importance)))


def _by_slot(term: Term, positions: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Sum the rows' values at each of a stepped term's slots."""
    at = positions[:, term.columns].T
    at = np.array([s.locate(each) for s, each in zip(term.sides, at, strict=False)] or at, int)
    sums, is_seen = np.zeros(term.points.shape), (at >= 0).all(axis=0)
    np.add.at(sums, tuple(at[:, is_seen]), values[is_seen])
    return sums

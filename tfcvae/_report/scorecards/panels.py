"""A panel is what the page's script and the figures draw: ranked columns, each with its chart.

A scorecard is one panel. For network splits, each class has a panel of average effects.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tfcvae._data import CategoryColumn, Column, NumberColumn
from tfcvae._data.schema.scales import Scale
from tfcvae._explain.results import brief
from tfcvae._explain.splits.effects import Effect
from tfcvae._model.cards.card import Side, Term
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._report.scorecards.rulers import Ruler, short


@dataclass(frozen=True)
class GridSide:
    table: Sequence[float]  # the grid position of each of the column's slots
    labels: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Chart:
    """A chart shows a term. Its lists have an entry for each slot, or each cell of a grid."""

    columns: Sequence[int]
    importance: float
    points: Sequence[float]
    rows: Sequence[int]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    histogram: Sequence[tuple[float, float, int]] = ()
    sides: Sequence[GridSide] = ()
    words: Sequence[str] = ()  # of a text, in place of slots
    card: int = 0  # which of a text's points are this chart's


@dataclass(frozen=True, kw_only=True)
class Panel:
    """A panel shows a card, or a class's average effects. Values above 0 speak for `right`."""

    right: str
    left: str = ""
    base: float = 0.0
    ranking: Sequence[tuple[int, float]]  # columns and their importance
    charts: Sequence[Chart]


def card_rulers(
    cards: ColumnCards, columns: Sequence[Column], scales: Sequence[Scale]
) -> dict[int, Ruler]:
    """Give the ruler of each column that some card uses."""
    rulers = {}
    for index in sorted({i for card in cards.cards for term in card.terms for i in term.columns}):
        rulers[index] = Ruler.of_card(columns[index], scales[index])
    for at in (text.column for text in cards.texts if text.importance.any()):
        rulers[at] = Ruler(name=cards.names[at], type="text", slots=())
    return rulers


def card_panel(
    cards: ColumnCards,
    number: int,
    sides: Sequence[tuple[str, ...]],
    columns: Sequence[Column],
    rulers: Mapping[int, Ruler],
) -> Panel:
    """Draw up card `number`. `sides` names the classes that it speaks against, and then for."""
    card, importance = cards.cards[number], cards.importances[number]
    used = {index for term in card.terms for index in term.columns}
    ranking = [(index, float(f"{importance[index]:.4g}")) for index in sorted(used)]
    return Panel(
        left=brief(sides[0]),
        right=brief(sides[1]),
        base=card.base,
        ranking=sorted(ranking, key=lambda each: -each[1]),
        charts=[_term_chart(term, columns, rulers) for term in card.terms],
    )


def effect_rulers(effects: Sequence[Effect]) -> dict[int, Ruler]:
    return {
        index: _ruler(each.column, each.knots, each.slots.tolist() or range(len(each.rows)))
        for index, each in enumerate(effects)
    }


def effect_panel(
    effects: Sequence[Effect], rulers: Mapping[int, Ruler], label: int, name: str
) -> Panel:
    """Draw up one class's average effects, in percentage points of its probability."""
    charts = []
    for index, effect in enumerate(effects):
        change, ruler = 100 * effect.changes[label], rulers[index]
        charts.append(
            Chart(
                columns=[index],
                importance=float(f"{np.average(np.abs(change), weights=effect.rows):.4g}"),
                points=change.round(2).tolist(),
                rows=_counts(effect.rows),
                histogram=ruler.histogram(effect.rows) if ruler.knots else (),
            )
        )
    charts.sort(key=lambda chart: -chart.importance)
    return Panel(right=name, ranking=[(c.columns[0], c.importance) for c in charts], charts=charts)


def _ruler(column: Column, knots: np.ndarray, slots: Sequence[int]) -> Ruler:
    if isinstance(column, CategoryColumn):
        return Ruler.of_categories(column, slots)
    assert isinstance(column, NumberColumn)
    return Ruler.of_numbers(column, knots, has_missing=len(slots) > len(knots))


def _term_chart(term: Term, columns: Sequence[Column], rulers: Mapping[int, Ruler]) -> Chart:
    first = rulers[term.columns[0]]
    more = max(-int(np.log10(np.abs(term.high).max() or 1)), 0)  # Tiny amounts need more digits.
    return Chart(
        columns=term.columns,
        importance=float(f"{term.importance:.4g}"),
        points=term.points.ravel().round(6 + more).tolist(),
        rows=_counts(term.rows.ravel()),
        low=() if term.sides else term.low.round(3 + more).tolist(),
        high=() if term.sides else term.high.round(3 + more).tolist(),
        histogram=first.histogram(term.rows) if first.knots and not term.sides else (),
        sides=[
            GridSide(side.table.round(6).tolist(), _labels(side, columns[index], rulers[index]))
            for side, index in zip(term.sides, term.columns, strict=False)
        ],
    )


def _labels(side: Side, column: Column, ruler: Ruler) -> list[str]:
    knots = [ruler.knots[int(index)] for index in side.knots]
    labels = [short(column, knot, knots[-1] - knots[0]) for knot in knots]
    if ruler.ranges:
        labels = [ruler.ranges[int(index)] for index in side.knots]
    names, slots = np.array(ruler.slots, object), side.table[len(ruler.knots) :]
    sharing = (tuple(names[slots == slot]) for slot in range(len(knots), side.size))
    return labels + [brief(each, 60) for each in sharing]


def _counts(rows: np.ndarray) -> list[int]:
    return rows.round().astype(int).tolist()

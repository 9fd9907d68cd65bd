"""How a column is laid along a chart, so that its curve can be read where its rows are."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from matplotlib.ticker import MaxNLocator

from tfcvae._data import CategoryColumn, Column, DateColumn, NumberColumn
from tfcvae._data.schema.scales import MISSING_SLOT, OTHER_SLOT

_CROWDED = 0.3  # of the range, for the middle four fifths of the knots
_BY_RANK = 0.8  # of an uneven axis; the rest stays in proportion
_BARS, _TICKS, _TICK_GAP = 24, 5, 0.16


@dataclass(frozen=True, kw_only=True)
class Ruler:
    """A column's slots: a number's `knots` and perhaps missing, or the categories.

    Places run from 0 to 1 across the chart.
    """

    name: str
    type: str  # "number", "date" or "category"
    slots: Sequence[str]  # the names of those after the knots
    knots: Sequence[float] = ()  # a date's are days since 1970
    places: Sequence[float] = ()  # of the knots
    ticks: Sequence[tuple[float, str]] = ()
    is_uneven: bool = False
    is_whole: bool = False  # whether the values are integers, or dates with no time

    @classmethod
    def of_categories(cls, column: CategoryColumn, slots: Sequence[int]) -> Self:
        names = (*column.categories, *[OTHER_SLOT] * bool(column.rare), MISSING_SLOT)
        return cls(name=column.name, type=column.type, slots=[names[slot] for slot in slots])

    @classmethod
    def of_numbers(cls, column: NumberColumn, knots: np.ndarray, has_missing: bool) -> Self:
        places = (knots - knots[0]) / np.ptp(knots) if len(knots) > 1 else np.full(1, 0.5)
        is_uneven = len(knots) > 4 and bool(np.ptp(np.quantile(places, [0.1, 0.9])) < _CROWDED)
        if is_uneven:
            places = _BY_RANK * np.linspace(0, 1, len(knots)) + (1 - _BY_RANK) * places
        return cls(
            name=column.name,
            type=column.type,
            slots=[MISSING_SLOT] * has_missing,
            knots=knots.tolist(),
            places=places.round(4).tolist(),
            ticks=_ticks(column, knots, places, is_uneven),
            is_uneven=is_uneven,
            is_whole=column.integer,
        )

    def to_json(self) -> dict[str, object]:
        """Return the fields for the page's scripts, which know `type` as "kind"."""
        return {"kind" if name == "type" else name: value for name, value in asdict(self).items()}

    def histogram(self, rows: np.ndarray) -> list[tuple[float, float, int]]:
        """Work out each bar's ends and rows, from the rows at each slot."""
        knots, places, rows = np.array(self.knots), np.array(self.places), rows[: len(self.knots)]
        if len(knots) <= 2 or (self.is_whole and np.ptp(knots) < _BARS):
            half = min(0.03, 0.45 * np.diff(places).min(initial=1))
            starts, stops = places - half, places + half
        else:  # A knot's rows are spread half way to its neighbours.
            borders, edges = (
                np.r_[0, (places[1:] + places[:-1]) / 2, 1],
                np.linspace(0, 1, _BARS + 1),
            )
            rows = np.diff(np.interp(edges, borders, np.r_[0, rows.cumsum()]))
            starts, stops = edges[:-1], edges[1:]
        counts = np.ceil(rows - 1e-3).astype(int).tolist()
        return list(zip(starts.round(3).tolist(), stops.round(3).tolist(), counts, strict=True))


def short(column: Column, value: float, spread: float) -> str:
    """Spell a value in few letters, among others that lie within about `spread` of it."""
    if isinstance(column, DateColumn):
        day, _, time = column.spell(value).partition(" ")
        return day if column.integer or spread > 5 else f"{day} {time[:5]}"
    digits = 3 + max(0, int(np.log10(abs(value) / spread))) if value and spread else 3
    rounded = float(f"{value:.{digits}g}")
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(rounded) < 1e3 * size:
            return f"{rounded / size:.{digits}g}{letter}"
    return f"{rounded:.15g}"


def _ticks(
    column: NumberColumn, knots: np.ndarray, places: np.ndarray, is_uneven: bool
) -> list[tuple[float, str]]:
    gap, spread = _TICK_GAP, float(np.ptp(np.quantile(knots, [0.25, 0.75])))
    middle = float(np.median(knots))
    if len(knots) <= 3:
        values = knots
    elif isinstance(column, DateColumn):
        values = np.interp([0, 0.5, 1], places, knots)
    elif is_uneven:
        even = np.interp(np.linspace(0, 1, 2 * _TICKS - 1), places, knots)
        leeways = np.minimum(np.diff(even)[:-1], np.diff(even)[1:])
        values = np.unique([knots[0], *map(_round_number, even[1:-1], leeways), knots[-1]])
    else:
        locator = MaxNLocator(_TICKS + 1, steps=[1, 2, 5], integer=column.integer)
        values, gap = np.asarray(locator.tick_values(knots[0], knots[-1])), 0.1
    values = values.round() if column.integer else values
    ticks: list[tuple[float, str]] = []
    for value in values[(knots[0] <= values) & (values <= knots[-1])][::-1]:
        place = round(float(np.interp(value, knots, places)), 4)
        if value == knots[0]:  # The ends say the most.
            ticks = [tick for tick in ticks if tick[0] >= gap]
        if not ticks or ticks[-1][0] - place >= gap:
            ticks.append((place, short(column, value, max(spread, abs(value - middle)))))
    return ticks[::-1]


def _round_number(value: float, leeway: float) -> float:
    return round(value, -int(np.floor(np.log10(leeway))))

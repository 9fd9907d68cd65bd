"""How a column is laid along a chart, so that its curve can be read where its rows are."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
from matplotlib.ticker import MaxNLocator

from tfcvae._data import CategoryColumn, Column, DateColumn, NumberColumn
from tfcvae._data.schema.scales import MISSING_SLOT, OTHER_SLOT, Scale

_CROWDED = 0.3  # of the range, for the middle four fifths of the knots
_BY_RANK = 0.8  # of an uneven axis; the rest stays in proportion
_BARS, _TICKS, _TICK_GAP, _LETTERS_ACROSS = 24, 5, 0.16, 44


@dataclass(frozen=True, kw_only=True)
class Ruler:
    """A column's slots: a number's `knots` and those off its curve, or the categories.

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
    codes: Sequence[float] = ()  # which have the last slots
    ranges: Sequence[str] = ()  # Where the column is in steps, each knot starts one of these.

    @classmethod
    def of_categories(cls, column: CategoryColumn, slots: Sequence[int]) -> Self:
        names = (*column.categories, *[OTHER_SLOT] * bool(column.rare), MISSING_SLOT)
        return cls(name=column.name, type=column.type, slots=[names[slot] for slot in slots])

    @classmethod
    def of_card(cls, column: Column, scale: Scale) -> Self:
        """Lay out a column as a card reads it."""
        names = scale.slot_names[len(scale.knots) :]
        if isinstance(column, CategoryColumn):
            rare = set(column.rare)
            slots = [", ".join(name for name in each if name not in rare) for each in names]
            return cls(name=column.name, type=column.type, slots=slots)
        assert isinstance(column, NumberColumn)
        knots, count = scale.axis.knots, len(scale.knots)
        ruler = cls.of_numbers(column, knots, has_missing=False)
        ruler = replace(ruler, slots=[each[0] for each in names], codes=scale.codes)
        if not scale.axis.is_stepped:
            return ruler
        # Each bin has the same width, and the ticks mark the cuts between them.
        spread = float(np.diff(knots[1:]).min(initial=np.ptp(knots)))
        ticks = [(at / count, short(column, knots[at], spread)) for at in range(1, count)]
        letters = count * max((len(label) + 1 for _, label in ticks), default=1)
        ticks = ticks[:: -(-letters // _LETTERS_ACROSS)]
        places = ((np.arange(count) + 0.5) / count).tolist()
        return replace(ruler, places=places, ticks=ticks, is_uneven=False, ranges=column.ranges)

    @property
    def apart(self) -> list[str]:
        """Label each slot that lies off a number's curve."""
        codes = [f"{code:.15g}" for code in self.codes]
        return ["missing"] * (len(self.slots) - len(codes)) + codes

    def line(self, values: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        """Return the corners of the curve through the knots' values, which may be in steps."""
        count = len(self.knots)
        if not self.ranges:
            return np.array(self.places), np.array(values[:count])
        return np.linspace(0, 1, count + 1).repeat(2)[1:-1], np.repeat(values[:count], 2)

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
        own = {"kind" if name == "type" else name: value for name, value in asdict(self).items()}
        return {**own, "apart": self.apart if self.knots else []}

    def histogram(self, rows: np.ndarray) -> list[tuple[float, float, int]]:
        """Work out each bar's ends and rows, from the rows at each slot."""
        knots, places, rows = np.array(self.knots), np.array(self.places), rows[: len(self.knots)]
        if self.ranges:
            starts, stops = places - 0.47 / len(knots), places + 0.47 / len(knots)
        elif len(knots) <= 2 or (self.is_whole and np.ptp(knots) < _BARS):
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

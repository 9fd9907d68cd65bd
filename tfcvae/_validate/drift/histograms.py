"""Record how the training rows' values were spread, in about ten bins that can count new rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from tfcvae._data.names import canonical_names, natural_order, positions
from tfcvae._data.rows import column_type
from tfcvae._data.schema.columns import DateColumn, NumberColumn
from tfcvae._data.schema.scales import MISSING_SLOT
from tfcvae._data.tables.values.missing import MISSING
from tfcvae._validate.intervals import worth

BINS = 10
_QUANTILES = 256
# An edge lies this share of the gap to the next value away from its own, so that float32's rounding
# moves no row.
_SLACK = 1e-3
_NEW = "(new or very rare)"


def bands(rows: np.ndarray, is_apart: np.ndarray | bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return each value's band, and whether it fills the band alone.

    The values are in order, and `rows` counts each one's rows. Those that are `is_apart` get a
    band each, however few their rows.

    No value weighs more than a band, so a column that is mostly 0 still resolves its other values.
    """
    is_large = (rows >= rows.sum() / BINS) & (rows > 1) | is_apart
    weights = np.minimum(rows, rows.sum() / BINS)
    even = (BINS * (weights.cumsum() - weights / 2) / weights.sum()).astype(int)
    starts = (np.diff(even) > 0) | is_large[1:] | is_large[:-1]
    return np.r_[0, starts.cumsum()][: len(rows)], is_large


@dataclass(frozen=True)
class NumberHistogram:
    """A bin lies between each two `edges`, and beyond each end. The last is for missing cells."""

    labels: list[str]
    counts: list[int]
    edges: list[float]
    quantiles: list[float]

    @classmethod
    def fit(cls, values: pd.Series, weights: np.ndarray | None, codes: Sequence[float]) -> Self:
        numbers, is_date = _numbers(values), column_type(values) == "date"
        order = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
        known = numbers[order]
        if not len(known):
            return cls(["any value", MISSING_SLOT], [0, len(numbers)], [], [])
        distinct, rows = np.unique(known, return_counts=True)
        band, is_large = bands(rows, np.isin(distinct, codes))
        gaps = np.diff(distinct) if len(distinct) > 1 else np.abs(distinct) + 1e-6
        below = distinct - _SLACK * np.r_[gaps[0], gaps][: len(distinct)]
        above = distinct + _SLACK * np.r_[gaps, gaps[-1]][: len(distinct)]
        spell = _date if is_date else "{:.8g}".format
        edges, labels = [below[0]], [f"below {spell(distinct[0])}"]
        for first, stop in pairwise(np.searchsorted(band, np.arange(band[-1] + 2))):
            last = stop - 1
            labels.append(" to ".join(dict.fromkeys(map(spell, distinct[[first, last]]))))
            edges.append(above[last])
            if stop == len(distinct):
                labels.append(f"above {spell(distinct[-1])}")
            # A change of unit would put rows in this gap, so it gets a bin.
            elif is_large[last] or is_large[stop]:
                labels.append(f"between {spell(distinct[last])} and {spell(distinct[stop])}")
                edges.append(below[stop])
            else:
                edges[-1] += gaps[last] / 2
        below_each = worth(weights, len(numbers))[order].cumsum()
        wanted = (np.arange(_QUANTILES) + 0.5) / _QUANTILES * below_each[-1]
        quantiles = known[np.searchsorted(below_each, wanted, "right")]
        empty = cls([*labels, MISSING_SLOT], [], np.array(edges).tolist(), quantiles.tolist())
        counts = empty.count(values, worth(weights, len(numbers))).round().astype(int)
        return cls(empty.labels, counts.tolist(), empty.edges, empty.quantiles)

    def count(self, values: pd.Series, weights: np.ndarray | None = None) -> np.ndarray:
        numbers, size = _numbers(values), len(self.labels)
        bins = np.where(np.isnan(numbers), size - 1, np.searchsorted(self.edges, numbers))
        return np.bincount(bins, weights, size)

    def restored(self, values: pd.Series, random: np.random.Generator) -> pd.Series:
        """Return the values, changed to be spread as in training.

        Each row keeps its rank, and missing cells stay missing if they can.
        """
        numbers, rows = _numbers(values), len(values)
        order = random.permutation(rows)
        order = order[np.argsort(np.isnan(numbers[order]), kind="stable")]
        kept = order[: round(rows * (1 - self.counts[-1] / sum(self.counts)))]
        ranks = pd.Series(numbers[kept]).rank(method="first", pct=True).to_numpy()
        ranks = np.where(np.isnan(ranks), random.random(len(kept)), ranks)
        kept, back = kept[np.argsort(ranks, kind="stable")], np.full(rows, np.nan)
        places = (np.arange(len(kept)) + 0.5) / max(len(kept), 1) * len(self.quantiles)
        back[kept] = np.array(self.quantiles)[places.astype(int)]
        if column_type(values) == "date":
            return pd.Series(pd.to_datetime((back * 86_400).round(), unit="s"))
        return pd.Series(back)


@dataclass(frozen=True)
class CategoryHistogram:
    """Common categories have a bin each, and others share one with their neighbours by name.

    A category of one training row counts as new, since that is how often new ones turn up.
    """

    names: list[str]
    rows: list[int]
    missing: int
    # With weights, these are the effective rows of each name, and then of the missing cells.
    weighted: list[float] | None = None

    @classmethod
    def fit(cls, values: pd.Series, weights: np.ndarray | None = None) -> Self:
        tally = pd.Series(canonical_names(values)).value_counts()
        names = natural_order(name for name in tally.index if name not in MISSING)
        rows = tally[list(names)].tolist()
        plain = cls(list(names), rows, len(values) - sum(rows))
        if weights is None:
            return plain
        sizes = np.bincount(plain._places(values), worth(weights, len(values)), len(names) + 2)
        return replace(plain, weighted=[*map(float, np.delete(sizes, -2))])

    @property
    def _sizes(self) -> np.ndarray:
        """Return the rows of each name, then of an unseen name, and then of a missing cell."""
        return np.insert(np.array(self.weighted or [*self.rows, self.missing], float), -1, 0)

    @cached_property
    def _bins(self) -> np.ndarray:
        """Return the bin of each name, then of an unseen name, and then of a missing cell."""
        rows = np.array(self.rows, int)
        own = np.arange((rows > 1).sum())
        if len(own) > 2 * BINS:
            own = bands(rows[rows > 1])[0]
        bins = np.full(len(rows) + 2, own.max(initial=-1) + 1)
        bins[np.flatnonzero(rows > 1)], bins[-1] = own, bins[-1] + 1
        return bins

    @property
    def labels(self) -> list[str]:
        named = pd.Series(self.names, dtype=object).groupby(self._bins[:-2])
        ends = named.agg(["first", "last"])[: self._bins[-2]].itertuples(index=False)
        return [*(" to ".join(dict.fromkeys(pair)) for pair in ends), _NEW, MISSING_SLOT]

    @property
    def counts(self) -> list[int]:
        return np.bincount(self._bins, self._sizes).round().astype(int).tolist()

    @cached_property
    def _lookup(self) -> dict[str | None, int]:
        return dict.fromkeys([None, *MISSING], len(self.names) + 1) | positions(self.names)

    def _places(self, values: pd.Series) -> np.ndarray:
        codes, distinct = pd.factorize(canonical_names(values))
        places = [self._lookup.get(name, len(self.names)) for name in (*distinct, None)]
        return np.array(places)[codes]

    def count(self, values: pd.Series, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self._bins[self._places(values)], weights, self._bins[-1] + 1)

    def restored(self, values: pd.Series, random: np.random.Generator) -> pd.Series:
        """Return the values spread as in training, by moving only each category's excess."""
        places, wanted = self._places(values), self._sizes
        wanted *= len(places) / wanted.sum()
        found = np.bincount(places, minlength=len(wanted))
        moves = random.random(len(places)) * found[places] > wanted[places]
        if moves.any():
            lacking = np.maximum(wanted - found, 0) + 1e-12 * wanted
            places[moves] = random.choice(len(wanted), moves.sum(), p=lacking / lacking.sum())
        return pd.Series(np.array([*self.names, None, None], object)[places], dtype="category")


Histogram = NumberHistogram | CategoryHistogram


def histogram_of(
    values: pd.Series, weights: np.ndarray | None = None, codes: Sequence[float] = ()
) -> Histogram:
    """Each of a number's special `codes` gets a bin of its own."""
    if column_type(values) == "category":
        return CategoryHistogram.fit(values, weights)
    return NumberHistogram.fit(values, weights, codes)


def _numbers(values: pd.Series) -> np.ndarray:
    return (DateColumn if column_type(values) == "date" else NumberColumn).numbers(values)


def _date(days: float) -> str:
    moment = str(np.datetime64(round(days * 86_400), "s"))
    return moment.removesuffix("T00:00:00").replace("T", " ")

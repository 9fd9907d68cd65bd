"""Encode columns of numbers and of dates."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from tfcvae._data.names import counted
from tfcvae._data.schema.axes import Axis, choose_knots
from tfcvae._data.schema.columns.base import Column, TensorBlock, field_values
from tfcvae._data.schema.outliers import tame
from tfcvae._data.schema.scales import MISSING_SLOT, Scale, code_slot

CLIP = 6.0  # Standardised values are clipped at this many standard deviations.
PERIODS = {"year": 365.2425, "week": 7.0, "day": 1.0}  # The lengths are in days.
RANK_SCALE = 256  # This is a power of two, so that dividing by it loses nothing.


@dataclass(frozen=True, kw_only=True)
class NumberColumn(Column):
    """A number becomes its standardised value, some flags, and a ramp for each bin.

    There is a flag for missing cells if `has_missing`, and then one for each special code. The
    median stands in for a flagged cell's value, and no statistic here counts such cells.

    A bin lies between two neighbouring `edges`, and its ramp rises from 0 to 1 across it.

    If `ranked`, one feature stands in place of the ramps: their sum over `RANK_SCALE`. For a
    flagged cell that sum counts as the number of edges, which is one more than any value reaches,
    plus its flag's place. If also `stepped`, each edge starts a bin, and the sum is rounded down.
    """

    type: ClassVar[str] = "number"
    mean: float
    scale: float
    median: float
    min: float
    max: float
    integer: bool
    has_missing: bool
    edges: tuple[float, ...]
    # This is subtracted first, where float32 would merge values that lie close together and far
    # from 0.
    origin: float = 0.0
    ranked: bool = False
    codes: tuple[float, ...] = ()  # rising
    stepped: bool = False

    @classmethod
    def fit(
        cls,
        values: pd.Series,
        place: Column,
        bins: int,
        max_words: int,
        codes: Sequence[float] = (),
    ) -> Self:
        numbers = cls.numbers(values)
        missing = np.isnan(numbers)
        exact = numbers[~missing & ~np.isin(numbers, codes)]
        exact = exact if len(exact) else np.zeros(1)
        median, usual = float(np.quantile(exact, 0.5, method="lower")), tame(exact)
        rounding = np.abs(exact[usual].astype(np.float32) - exact[usual]).max()
        origin = median if np.ptp(exact[usual]) and rounding > exact[usual].std() / 1_000 else 0.0
        seen = (exact - origin).astype(np.float32).astype(np.float64)
        spread = seen[usual].std()
        return cls(
            mean=origin + float(np.float32(seen[usual].mean())),
            scale=float(np.float32(spread)) if spread > 1e-30 and np.ptp(seen) else 1.0,
            median=median,
            min=float(exact.min()),
            max=float(exact.max()),
            integer=bool((exact == np.floor(exact)).all()),
            has_missing=bool(missing.any()),
            edges=_edges(seen[usual] + origin, bins),
            origin=origin,
            codes=tuple(codes),
            **field_values(place),
        )

    @staticmethod
    def numbers(values: pd.Series) -> np.ndarray:
        return values.to_numpy(np.float64, na_value=np.nan)

    @np.errstate(over="ignore")
    def code_of(self, numbers: np.ndarray) -> np.ndarray:
        """Return each number's index in `codes`, or −1. They are compared as the model rounds."""
        found = np.full(np.shape(numbers), -1)
        for index, code in enumerate(self.codes):
            found[(numbers - self.origin).astype(np.float32) == np.float32(code - self.origin)] = (
                index
            )
        return found

    def measurements(self, values: pd.Series) -> np.ndarray:
        """Return `numbers`, with NaN in place of each special code."""
        numbers = self.numbers(values)
        return np.where(self.code_of(numbers) < 0, numbers, np.nan) if self.codes else numbers

    @property
    def feature_names(self) -> tuple[str, ...]:
        flag = [f"{self.name} is missing"] * self.has_missing
        flag += [f"{self.name} = {code:.15g}" for code in self.codes]
        if self.ranked:
            return self.name, *flag, f"{self.name}: rank"
        return (self.name, *flag, *(f"{self.name} > {self.spell(e)}" for e in self.edges[:-1]))

    @property
    def blocks(self) -> tuple[TensorBlock, ...]:
        at = self.start
        value = TensorBlock("gaussian", at, at + 1, at + 1 if self.has_missing else None)
        flags = (TensorBlock("bernoulli", i, i + 1) for i in range(at + 1, self.rank_index))
        return value, *flags

    @property
    def rank_index(self) -> int:
        """Return the tensor's index of the rank, or else of the first ramp."""
        return self.start + 1 + self.has_missing + len(self.codes)

    @cached_property
    def from_origin(self) -> tuple[np.float32, np.ndarray]:
        """Return `mean` and `edges` as the float32 arithmetic takes them."""
        edges = np.array(self.edges, np.float64) - self.origin
        return np.float32(self.mean - self.origin), edges.astype(np.float32)

    def write(self, values: pd.Series, out: np.ndarray) -> None:
        self._write(self.numbers(values), out)

    @np.errstate(over="ignore")  # Whatever overflows is clipped.
    def _write(self, numbers: np.ndarray, out: np.ndarray) -> None:
        missing, (mean, edges) = np.isnan(numbers), self.from_origin
        code = self.code_of(numbers)
        filled = np.where(missing | (code >= 0), self.median, numbers)
        filled = (filled - self.origin).astype(np.float32)
        out[:, 0] = ((filled - mean) / np.float32(self.scale)).clip(-CLIP, CLIP)
        if self.has_missing:
            out[:, 1] = missing
        for index in range(len(self.codes)):
            out[:, 1 + self.has_missing + index] = code == index
        rest = out[:, self.rank_index - self.start :]
        if self.ranked:
            position = np.where(missing & self.has_missing, len(edges), self._position(filled))
            position = np.where(code < 0, position, len(edges) + self.has_missing + code)
            rest[:, 0] = position / RANK_SCALE
        elif self.edges:
            _write_ramps(filled, edges, rest[:, : len(edges) - 1])

    def _position(self, rounded: np.ndarray) -> np.ndarray:
        edges = self.from_origin[1]
        if self.stepped:
            return np.searchsorted(edges[1:], rounded, side="right")
        return np.interp(rounded, edges, np.arange(len(edges)))

    def unseen(self, values: pd.Series) -> Counter[str | None]:
        rows = 0 if self.has_missing else int(pd.isna(values.array).sum())
        return Counter({None: rows} if rows else {})

    def remark(self, unseen: Counter[str | None]) -> str:
        return (
            f"is missing in {counted(unseen.total(), 'row')}, but never in training; "
            f"its median, {self.spell(self.median)}, stands in"
        )

    def with_knots(self, values: pd.Series, most: int) -> Self:
        knots = choose_knots(self.measurements(values), most)
        _, distinct = np.unique((knots - self.origin).astype(np.float32), return_index=True)
        return replace(self, edges=tuple(knots[distinct].tolist()) or (self.median,), ranked=True)

    def with_cuts(self, cuts: Sequence[float]) -> Self:
        """Return the column in steps. Each of the rising `cuts` is the least value of a bin."""
        first = self.min if not cuts or self.min < cuts[0] else cuts[0] - abs(cuts[0]) - 1
        return replace(self, edges=(first, *cuts), ranked=True, stepped=True)

    @property
    def ranges(self) -> list[str]:
        """Return what a card's table calls each bin of a stepped column."""
        if not (cuts := [self.written(cut) for cut in self.edges[1:]]):
            return ["any value"]
        inner = (f"[{low}, {high})" for low, high in pairwise(cuts))
        return [f"< {cuts[0]}", *inner, f">= {cuts[-1]}"]

    @property
    def scale_of_slots(self) -> Scale:
        count = len(self.edges)
        missing = count if self.has_missing else np.interp(self.median, self.edges, range(count))
        if self.stepped and not self.has_missing:
            missing = self._position(np.array([self.median - self.origin], np.float32))[0]
        named = {MISSING_SLOT: float(missing)}
        first = count + self.has_missing
        named |= {code_slot(code): float(at) for at, code in enumerate(self.codes, first)}
        axis = Axis(self.name, np.array(self.edges), first + len(self.codes), self.stepped)
        knots = self.ranges if self.stepped else [*map(self.written, self.edges)]
        # Codes may take a position past `RANK_SCALE`, so the ramp rises to twice that.
        ramp = self.rank_index, 0, 2, 2 * RANK_SCALE
        return Scale(self.type, axis, [ramp], knots, named, self.codes)

    def written(self, value: float) -> float | str:
        """Return the value as a card's table writes it, with all of its digits."""
        return int(value) if value.is_integer() and abs(value) < 2**53 else value

    def spell(self, value: float) -> str:
        if self.integer and abs(value) < 1e15:
            return f"{value:.0f}"
        return f"{value:.{13 if self.origin else 6}g}"

    def describe(self) -> str:
        missing = ", some missing" * self.has_missing
        codes = "; codes " * bool(self.codes) + ", ".join(f"{code:.15g}" for code in self.codes)
        return f"{self.spell(self.min)} to {self.spell(self.max)}{missing}{codes}"


@dataclass(frozen=True, kw_only=True)
class DateColumn(NumberColumn):
    """A date is encoded as a number of days since 1970, followed by two waves for each of `cycles`.

    The waves are the sine and cosine of 2π·days/period, where the period is the cycle's length in
    days.
    """

    type: ClassVar[str] = "date"
    cycles: tuple[str, ...] = ()

    @classmethod
    def fit(
        cls,
        values: pd.Series,
        place: Column,
        bins: int,
        max_words: int,
        codes: Sequence[float] = (),
    ) -> Self:
        column = super().fit(values, place, bins, max_words)
        return replace(column, cycles=("year", "week") if column.integer else tuple(PERIODS))

    @staticmethod
    def numbers(values: pd.Series) -> np.ndarray:
        if not pd.api.types.is_datetime64_dtype(values):
            values = pd.to_datetime(values, utc=True).dt.tz_localize(None)
        moments = values.to_numpy("datetime64[s]")
        return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "D")

    @property
    def feature_names(self) -> tuple[str, ...]:
        waves = (f"{self.name}: {f} of {cycle}" for cycle in self.cycles for f in ("sin", "cos"))
        return (*super().feature_names, *waves)

    def write(self, values: pd.Series, out: np.ndarray) -> None:
        days = self.numbers(values)
        self._write(days, out)
        days = np.nan_to_num(days, nan=self.median)  # The days stay float64, which keeps the hours.
        angles = 2 * np.pi * days[:, None] / [PERIODS[cycle] for cycle in self.cycles]
        waves = out[:, out.shape[1] - 2 * len(self.cycles) :]
        waves[:, 0::2], waves[:, 1::2] = np.sin(angles), np.cos(angles)

    def written(self, value: float) -> str:
        return self.spell(value).replace(" ", "T")

    def spell(self, value: float) -> str:
        moment = np.datetime64(round(value * 86_400), "s")
        return str(moment.astype("datetime64[D]") if self.integer else moment).replace("T", " ")


def _write_ramps(numbers: np.ndarray, edges: np.ndarray, out: np.ndarray) -> None:
    """The ramps below a number's bin are 1 and those above it 0, so only its own is computed."""
    bins = np.searchsorted(edges[1:-1], numbers, side="right")
    out[:] = np.tri(len(edges) - 1, k=-1, dtype=np.float32)[bins]
    out[np.arange(len(bins)), bins] = ((numbers - edges[bins]) / np.diff(edges)[bins]).clip(0, 1)


def _edges(numbers: np.ndarray, bins: int) -> tuple[float, ...]:
    """Return the edges of the bins, which are quantiles with ties merged.

    No value weighs more than one bin, so a column that is mostly 0 still resolves its other values.
    """
    if bins < 2:
        return ()
    distinct, counts = np.unique(numbers, return_counts=True)
    weight = np.cumsum(np.minimum(counts, len(numbers) / bins))
    inner = np.searchsorted(weight, np.linspace(0, weight[-1], bins + 1)[:-1])
    edges = np.unique(np.append(distinct[inner], distinct[-1]))
    return tuple(edges.tolist()) if len(edges) > 2 else ()

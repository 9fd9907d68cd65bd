"""How each kind of column becomes part of the tensor: a few stored numbers and plain arithmetic."""

from collections import Counter
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from tfcvae._data.missing import MISSING, MISSING_NUMBER
from tfcvae._data.names import canonical, canonical_names, counted, listed, natural_order, positions
from tfcvae._data.outliers import tame
from tfcvae._data.words import choose_words, tf_idf
from tfcvae._scorecard.axes import Axis, choose_knots
from tfcvae._scorecard.scales import MISSING_SLOT, OTHER_SLOT, Scale

CLIP = 6.0  # standard deviations
MAX_CATEGORIES = 200
PERIODS = {"year": 365.2425, "week": 7.0, "day": 1.0}  # in days
RANK_SCALE = 256  # A power of two, so that dividing by it loses nothing.


def field_values(instance: Any) -> dict[str, Any]:
    """What is saved of a dataclass: its fields, with defaults that an old pickle lacks."""
    return {each.name: getattr(instance, each.name) for each in fields(instance)}


@dataclass(frozen=True)
class Block:
    """Tensor columns that the decoder models. `missing` is the index of a number's missing flag."""

    likelihood: str
    start: int
    stop: int
    missing: int | None = None


@dataclass(frozen=True, kw_only=True)
class Column:
    """A table's column, its serving input, and its place in the tensor."""

    kind: ClassVar[str]
    name: str
    input: str
    start: int

    @classmethod
    def fit(cls, values: pd.Series, place: "Column", bins: int, max_words: int) -> Self:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, object]:
        return field_values(self)  # and no cached property

    @cached_property
    def stop(self) -> int:
        return self.start + len(self.feature_names)

    @property
    def feature_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def blocks(self) -> tuple[Block, ...]:
        raise NotImplementedError

    def encode(self, values: pd.Series) -> np.ndarray:
        out = np.zeros((len(values), self.stop - self.start), np.float32)
        self.write(values, out)
        return out

    def write(self, values: pd.Series, out: np.ndarray) -> None:
        """Fill in this column's part of a tensor, which holds zeros."""
        raise NotImplementedError

    def unseen(self, values: pd.Series) -> Counter[str | None]:
        """The rows of each value that training never saw. None is a missing cell."""
        return Counter()

    def remark(self, unseen: Counter[str | None]) -> str:
        """What a notice says of those, after the column's name."""
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError

    def with_knots(self, values: pd.Series, most: int) -> Self:
        """In the form that scorecards read."""
        return self

    @property
    def scale_of_slots(self) -> Scale:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class NumberColumn(Column):
    """[standardised value, a missing flag if `has_missing`, a ramp between each two `edges`].

    If `ranked`, one feature stands in place of the ramps: their sum over `RANK_SCALE`. For a
    flagged cell that sum counts as the number of edges, which is one more than any value reaches.
    """

    kind: ClassVar[str] = "number"
    mean: float
    scale: float
    median: float
    min: float
    max: float
    integer: bool
    has_missing: bool
    edges: tuple[float, ...]
    # Subtracted first, where float32 would merge values that lie close together and far from 0.
    origin: float = 0.0
    ranked: bool = False

    @classmethod
    def fit(cls, values: pd.Series, place: Column, bins: int, max_words: int) -> Self:
        numbers = cls.numbers(values)
        missing = np.isnan(numbers)
        exact = np.zeros(1) if missing.all() else numbers[~missing]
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
            **field_values(place),
        )

    @staticmethod
    def numbers(values: pd.Series) -> np.ndarray:
        return values.to_numpy(np.float64, na_value=np.nan)

    @property
    def feature_names(self) -> tuple[str, ...]:
        flag = [f"{self.name} is missing"] * self.has_missing
        if self.ranked:
            return self.name, *flag, f"{self.name}: rank"
        return (self.name, *flag, *(f"{self.name} > {self.spell(e)}" for e in self.edges[:-1]))

    @property
    def blocks(self) -> tuple[Block, ...]:
        at = self.start
        if not self.has_missing:
            return (Block("gaussian", at, at + 1),)
        return Block("gaussian", at, at + 1, at + 1), Block("bernoulli", at + 1, at + 2)

    @property
    def rank_index(self) -> int:
        """Where the tensor has the rank, or else the first ramp."""
        return self.start + 1 + self.has_missing

    @cached_property
    def from_origin(self) -> tuple[np.float32, np.ndarray]:
        """`mean` and `edges` as the float32 arithmetic takes them."""
        edges = np.array(self.edges, np.float64) - self.origin
        return np.float32(self.mean - self.origin), edges.astype(np.float32)

    def write(self, values: pd.Series, out: np.ndarray) -> None:
        self._write(self.numbers(values), out)

    @np.errstate(over="ignore")  # Whatever overflows is clipped.
    def _write(self, numbers: np.ndarray, out: np.ndarray) -> None:
        missing, (mean, edges) = np.isnan(numbers), self.from_origin
        filled = (np.where(missing, self.median, numbers) - self.origin).astype(np.float32)
        out[:, 0] = ((filled - mean) / np.float32(self.scale)).clip(-CLIP, CLIP)
        if self.has_missing:
            out[:, 1] = missing
        rest = out[:, self.rank_index - self.start :]
        if self.ranked:
            position = np.interp(filled, edges, np.arange(len(edges)))
            rest[:, 0] = np.where(missing & self.has_missing, len(edges), position) / RANK_SCALE
        elif self.edges:
            _write_ramps(filled, edges, rest[:, : len(edges) - 1])

    def unseen(self, values: pd.Series) -> Counter[str | None]:
        rows = 0 if self.has_missing else int(pd.isna(values.array).sum())
        return Counter({None: rows} if rows else {})

    def remark(self, unseen: Counter[str | None]) -> str:
        return (
            f"is missing in {counted(unseen.total(), 'row')}, but never in training; "
            f"its median, {self.spell(self.median)}, stands in"
        )

    def with_knots(self, values: pd.Series, most: int) -> Self:
        knots = choose_knots(self.numbers(values), most)
        _, distinct = np.unique((knots - self.origin).astype(np.float32), return_index=True)
        return replace(self, edges=tuple(knots[distinct].tolist()) or (self.median,), ranked=True)

    @property
    def scale_of_slots(self) -> Scale:
        count = len(self.edges)
        missing = count if self.has_missing else np.interp(self.median, self.edges, range(count))
        axis = Axis(self.name, np.array(self.edges), count + self.has_missing)
        ramp, knots = (self.rank_index, 0, 1, RANK_SCALE), [*map(self.written, self.edges)]
        return Scale(self.kind, axis, [ramp], knots, {MISSING_SLOT: float(missing)})

    def written(self, value: float) -> float | str:
        """With all of its digits."""
        return int(value) if value.is_integer() and abs(value) < 2**53 else value

    def spell(self, value: float) -> str:
        if self.integer and abs(value) < 1e15:
            return f"{value:.0f}"
        return f"{value:.{13 if self.origin else 6}g}"

    def describe(self) -> str:
        missing = ", some missing" * self.has_missing
        fine = "; too fine for float32: use serving_strings" * (
            self.kind == "number" and self.origin != 0
        )
        return f"{self.spell(self.min)} to {self.spell(self.max)}{missing}{fine}"


@dataclass(frozen=True, kw_only=True)
class DateColumn(NumberColumn):
    """Days since 1970 as a number, then sin and cos of 2π·days/period for each of `cycles`."""

    kind: ClassVar[str] = "date"
    cycles: tuple[str, ...] = ()

    @classmethod
    def fit(cls, values: pd.Series, place: Column, bins: int, max_words: int) -> Self:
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
        days = np.nan_to_num(days, nan=self.median)  # float64, for the hours
        angles = 2 * np.pi * days[:, None] / [PERIODS[cycle] for cycle in self.cycles]
        waves = out[:, out.shape[1] - 2 * len(self.cycles) :]
        waves[:, 0::2], waves[:, 1::2] = np.sin(angles), np.cos(angles)

    def written(self, value: float) -> str:
        return self.spell(value).replace(" ", "T")

    def spell(self, value: float) -> str:
        moment = np.datetime64(round(value * 86_400), "s")
        return str(moment.astype("datetime64[D]") if self.integer else moment).replace("T", " ")


@dataclass(frozen=True, kw_only=True)
class CategoryColumn(Column):
    """One-hot: [`categories`, one slot that the `rare` ones share, one if `has_missing`].

    Anything else is all zeros.
    """

    kind: ClassVar[str] = "category"
    categories: tuple[str, ...]
    counts: tuple[int, ...]
    rare: tuple[str, ...]
    has_missing: bool

    @classmethod
    def fit(cls, values: pd.Series, place: Column, bins: int, max_words: int) -> Self:
        tally = Counter(canonical_names(values))
        names = natural_order(name for name in tally if name not in MISSING)
        common = set(sorted(names, key=lambda name: -tally[name])[:MAX_CATEGORIES])
        return cls(
            categories=tuple(name for name in names if name in common),
            counts=tuple(tally[name] for name in names if name in common),
            rare=tuple(name for name in names if name not in common),
            has_missing=len(names) < len(tally),
            **field_values(place),
        )

    @property
    def feature_names(self) -> tuple[str, ...]:
        names = [*self.categories, *["(other)"] * bool(self.rare)]
        flag = [f"{self.name} is missing"] * self.has_missing
        return (*(f"{self.name} = {name}" for name in names), *flag)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (Block("categorical", self.start, self.stop),)

    @cached_property
    def lookup(self) -> dict[str, int]:
        """The slot of every string that has one, the spellings of a missing cell included."""
        shared = len(self.categories)
        blanks = {*MISSING, *MISSING_NUMBER, *map(str.title, MISSING_NUMBER)}
        missing = dict.fromkeys(sorted(blanks) * self.has_missing, shared + bool(self.rare))
        return missing | dict.fromkeys(self.rare, shared) | positions(self.categories)

    def slots(self, values: pd.Series) -> np.ndarray:
        """Each value's slot, or -1 where training never saw it."""
        codes, distinct = pd.factorize(values.array)
        names = [*map(canonical, np.asarray(distinct)), None]
        return np.array([self.lookup.get(name or "", -1) for name in names])[codes]

    def write(self, values: pd.Series, out: np.ndarray) -> None:
        slots = self.slots(values)
        out[np.arange(len(slots)), slots] = slots >= 0

    def unseen(self, values: pd.Series) -> Counter[str | None]:
        return Counter(canonical_names(values.array[self.slots(values) < 0]))

    def remark(self, unseen: Counter[str | None]) -> str:
        examples = listed((name or "(missing)" for name in unseen), most=3)
        return (
            f"has a category unseen in training in {counted(unseen.total(), 'row')} ({examples}); "
            "it matches no known one"
        )

    @property
    def scale_of_slots(self) -> Scale:
        size, named = self.stop - self.start, {name: i for i, name in enumerate(self.categories)}
        if self.rare:
            named |= dict.fromkeys((OTHER_SLOT, *self.rare), len(self.categories))
        if self.has_missing:
            named[MISSING_SLOT] = size - 1
        ramps = [(self.start + slot, 0, 1, slot + 1) for slot in range(size)]
        return Scale(self.kind, Axis(self.name, np.empty(0), size), ramps, (), named)

    def describe(self) -> str:
        count = len(self.categories) + len(self.rare)
        rare = f"; the rarest {len(self.rare):,} share a slot" * bool(self.rare)
        missing = ", some missing" * self.has_missing
        return f"{counted(count, 'value')}: {listed(self.categories, most=3)}{missing}{rare}"


@dataclass(frozen=True, kw_only=True)
class TextColumn(Column):
    """The tf-idf of each word of `vocabulary`."""

    kind: ClassVar[str] = "text"
    vocabulary: tuple[str, ...]
    idf: tuple[float, ...]

    @classmethod
    def fit(cls, values: pd.Series, place: Column, bins: int, max_words: int) -> Self:
        vocabulary, idf = choose_words(values, max_words)
        return cls(vocabulary=vocabulary, idf=tuple(idf.tolist()), **field_values(place))

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name}: {word}" for word in self.vocabulary)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (Block("multinomial", self.start, self.stop),)

    def write(self, values: pd.Series, out: np.ndarray) -> None:
        weights = tf_idf(values, self.vocabulary, self.idf).tocoo()
        out[weights.row, weights.col] = weights.data

    def describe(self) -> str:
        return f"tf-idf of {counted(len(self.vocabulary), 'word')}"


COLUMNS: dict[str, type[Column]] = {
    column.kind: column for column in (NumberColumn, DateColumn, CategoryColumn, TextColumn)
}


def _write_ramps(numbers: np.ndarray, edges: np.ndarray, out: np.ndarray) -> None:
    """The ramps below a number's bin are 1 and those above it 0, so only its own is computed."""
    bins = np.searchsorted(edges[1:-1], numbers, side="right")
    out[:] = np.tri(len(edges) - 1, k=-1, dtype=np.float32)[bins]
    out[np.arange(len(bins)), bins] = ((numbers - edges[bins]) / np.diff(edges)[bins]).clip(0, 1)


def _edges(numbers: np.ndarray, bins: int) -> tuple[float, ...]:
    """Quantiles, with ties merged.

    No value weighs more than one bin, so a column that is mostly 0 still resolves its other values.
    """
    if bins < 2:
        return ()
    distinct, counts = np.unique(numbers, return_counts=True)
    weight = np.cumsum(np.minimum(counts, len(numbers) / bins))
    inner = np.searchsorted(weight, np.linspace(0, weight[-1], bins + 1)[:-1])
    edges = np.unique(np.append(distinct[inner], distinct[-1]))
    return tuple(edges.tolist()) if len(edges) > 2 else ()

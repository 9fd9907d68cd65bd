"""How each kind of column becomes part of the tensor: a few stored numbers and plain arithmetic."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._data.missing import MISSING, MISSING_NUMBER
from tfcvae._data.names import canonical_names, counted, listed, natural_order, positions
from tfcvae._data.outliers import tame
from tfcvae._data.words import choose_words, tf_idf

CLIP = 6.0  # standard deviations
MAX_CATEGORIES = 200
PERIODS = {"year": 365.2425, "week": 7.0, "day": 1.0}  # in days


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

    @property
    def stop(self) -> int:
        return self.start + len(self.feature_names)

    @property
    def feature_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def blocks(self) -> tuple[Block, ...]:
        raise NotImplementedError

    def encode(self, values: pd.Series) -> Any:
        """float32, of shape (rows, stop - start)."""
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class NumberColumn(Column):
    """[standardised value, a missing flag if `has_missing`, a ramp between each two `edges`]."""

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

    @classmethod
    def fit(cls, values: pd.Series, *, bins: int, **rest: Any) -> "NumberColumn":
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
            **rest,
        )

    @staticmethod
    def numbers(values: pd.Series) -> np.ndarray:
        return values.to_numpy(np.float64, na_value=np.nan)

    @property
    def feature_names(self) -> tuple[str, ...]:
        flag = [f"{self.name} is missing"] * self.has_missing
        return (self.name, *flag, *(f"{self.name} > {self.spell(e)}" for e in self.edges[:-1]))

    @property
    def blocks(self) -> tuple[Block, ...]:
        at = self.start
        if not self.has_missing:
            return (Block("gaussian", at, at + 1),)
        return Block("gaussian", at, at + 1, at + 1), Block("bernoulli", at + 1, at + 2)

    @property
    def from_origin(self) -> tuple[np.float32, np.ndarray]:
        """`mean` and `edges` as the float32 arithmetic takes them."""
        edges = np.array(self.edges, np.float64) - self.origin
        return np.float32(self.mean - self.origin), edges.astype(np.float32)

    def encode(self, values: pd.Series) -> np.ndarray:
        numbers = self.numbers(values)[:, None]
        missing = np.isnan(numbers)
        mean, edges = self.from_origin
        with np.errstate(over="ignore"):  # Whatever overflows is clipped.
            filled = (np.where(missing, self.median, numbers) - self.origin).astype(np.float32)
            standard = ((filled - mean) / np.float32(self.scale)).clip(-CLIP, CLIP)
            ramps = ((filled - edges[:-1]) / np.diff(edges)).clip(0, 1)
        return np.hstack([standard, *[missing] * self.has_missing, ramps], dtype=np.float32)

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
    def fit(cls, values: pd.Series, *, bins: int, **rest: Any) -> NumberColumn:
        column: Any = super().fit(values, bins=bins, **rest)
        return replace(column, cycles=("year", "week") if column.integer else tuple(PERIODS))

    @staticmethod
    def numbers(values: pd.Series) -> np.ndarray:
        moments = pd.to_datetime(values, utc=True).dt.tz_localize(None).to_numpy("datetime64[s]")
        return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "D")

    @property
    def feature_names(self) -> tuple[str, ...]:
        waves = (f"{self.name}: {f} of {cycle}" for cycle in self.cycles for f in ("sin", "cos"))
        return (*super().feature_names, *waves)

    def encode(self, values: pd.Series) -> np.ndarray:
        days = np.nan_to_num(self.numbers(values), nan=self.median)  # float64, for the hours
        angles = [2 * np.pi * days / PERIODS[cycle] for cycle in self.cycles]
        waves = [wave(angle) for angle in angles for wave in (np.sin, np.cos)]
        return np.column_stack([super().encode(values), *waves]).astype(np.float32)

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
    def fit(cls, values: pd.Series, **place: Any) -> "CategoryColumn":
        tally = Counter(canonical_names(values))
        names = natural_order(name for name in tally if name not in MISSING)
        common = set(sorted(names, key=lambda name: -tally[name])[:MAX_CATEGORIES])
        return cls(
            categories=tuple(name for name in names if name in common),
            counts=tuple(tally[name] for name in names if name in common),
            rare=tuple(name for name in names if name not in common),
            has_missing=len(names) < len(tally),
            **place,
        )

    @property
    def feature_names(self) -> tuple[str, ...]:
        names = [*self.categories, *["(other)"] * bool(self.rare)]
        flag = [f"{self.name} is missing"] * self.has_missing
        return (*(f"{self.name} = {name}" for name in names), *flag)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (Block("categorical", self.start, self.stop),)

    @property
    def lookup(self) -> dict[str, int]:
        """The slot of every string that has one, the spellings of a missing cell included."""
        shared = len(self.categories)
        blanks = {*MISSING, *MISSING_NUMBER, *map(str.title, MISSING_NUMBER)}
        missing = dict.fromkeys(sorted(blanks) * self.has_missing, shared + bool(self.rare))
        return missing | dict.fromkeys(self.rare, shared) | positions(self.categories)

    def slots(self, values: pd.Series) -> np.ndarray:
        """Each value's slot, or -1 where training never saw it."""
        codes, names = pd.factorize(canonical_names(values))
        lookup = self.lookup
        return np.array([lookup.get(name, -1) for name in [*names, ""]])[codes]

    def encode(self, values: pd.Series) -> np.ndarray:
        return (self.slots(values)[:, None] == np.arange(self.stop - self.start)).astype(np.float32)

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
    def fit(cls, values: pd.Series, *, max_words: int, **place: Any) -> "TextColumn":
        vocabulary, idf = choose_words(values, max_words)
        return cls(vocabulary=vocabulary, idf=tuple(idf.tolist()), **place)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name}: {word}" for word in self.vocabulary)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (Block("multinomial", self.start, self.stop),)

    def encode(self, values: pd.Series) -> sparse.csr_matrix:
        return tf_idf(values, self.vocabulary, self.idf)

    def describe(self) -> str:
        return f"tf-idf of {counted(len(self.vocabulary), 'word')}"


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

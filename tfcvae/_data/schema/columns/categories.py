"""Encode columns of categories."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from tfcvae._data.names import canonical, canonical_names, counted, listed, natural_order, positions
from tfcvae._data.schema.axes import Axis
from tfcvae._data.schema.columns.base import Column, TensorBlock, field_values
from tfcvae._data.schema.scales import MISSING_SLOT, OTHER_SLOT, Scale
from tfcvae._data.tables.values.missing import MISSING, MISSING_NUMBER

MAX_CATEGORIES = 200


@dataclass(frozen=True, kw_only=True)
class CategoryColumn(Column):
    """This column is one-hot encoded.

    Each of `categories` has a slot. Then comes one that the `rare` ones share, and one for missing
    cells if `has_missing`. Any other value is all zeros.
    """

    type: ClassVar[str] = "category"
    categories: tuple[str, ...]
    counts: tuple[int, ...]
    rare: tuple[str, ...]
    has_missing: bool
    # On a card with bins, this gives each slot's group. A group's slots have the same points.
    groups: tuple[int, ...] = ()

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
    def blocks(self) -> tuple[TensorBlock, ...]:
        return (TensorBlock("categorical", self.start, self.stop),)

    @cached_property
    def lookup(self) -> dict[str, int]:
        """Map every known string to its slot, the spellings of a missing cell included."""
        shared = len(self.categories)
        blanks = {*MISSING, *MISSING_NUMBER, *map(str.title, MISSING_NUMBER)}
        missing = dict.fromkeys(sorted(blanks) * self.has_missing, shared + bool(self.rare))
        return missing | dict.fromkeys(self.rare, shared) | positions(self.categories)

    def slots(self, values: pd.Series) -> np.ndarray:
        """Return each value's slot, or -1 where training never saw it."""
        codes, distinct = pd.factorize(values.array)
        names = [*map(canonical, np.asarray(distinct)), None]
        return np.array([self.lookup.get(name or "", -1) for name in names])[codes]

    @cached_property
    def group_of(self) -> np.ndarray:
        """Return each slot's position on a card's axis, and then −1 for an unseen value."""
        return np.r_[self.groups or np.arange(self.stop - self.start), -1]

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
        at = self.group_of.tolist()
        ramps = [(self.start + slot, 0, 1, at[slot] + 1) for slot in range(size)]
        axis = Axis(self.name, np.empty(0), max(at) + 1, bool(self.groups))
        return Scale(self.type, axis, ramps, (), {name: at[slot] for name, slot in named.items()})

    def describe(self) -> str:
        count = len(self.categories) + len(self.rare)
        rare = f"; the rarest {len(self.rare):,} share a slot" * bool(self.rare)
        missing = ", some missing" * self.has_missing
        return f"{counted(count, 'value')}: {listed(self.categories, most=3)}{missing}{rare}"

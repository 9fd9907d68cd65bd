"""List the changes that a row of a table or an array may undergo, and what each costs.

A *state* gives each of a row's slots, which are its features in play, an edit's index or `KEPT`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from tfcvae._data import NumberColumn, TextColumn
from tfcvae._explain.features import Features, Options
from tfcvae._explain.results import Cell
from tfcvae._novelty.ranking import UNUSUAL
from tfcvae._novelty.ties.mending import Mender

KEPT = -1
# A number costs the share of its column's values that it passes, and a little for each standard
# deviation, so that outliers are dear.
_DEVIATION_COST = 0.15
_REMOVAL_COST, _CATEGORY_COST, _FULL_COST = 0.5, 0.5, 1.0
_ROUNDING = 1e-5  # A novelty score may differ this much between one batch and another.


@dataclass(frozen=True, eq=False)
class Edits:
    """The arrays have an entry for each edit, and a slot's edits lie together.

    A word has one edit, which deletes it.
    """

    space: Features
    features: np.ndarray  # (slots,)
    options: Sequence[Options]

    @classmethod
    def of(cls, space: Features, features: np.ndarray, *, is_exact: bool) -> Self:
        """An exact search also gets round numbers between a column's usual ones."""
        of_column = space.close_choices if is_exact else space.choices
        each = [(space.resets if space.is_word[f] else of_column)(f) for f in features]
        return cls(space, features, each)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum([0, *(len(each.values) for each in self.options)])

    @cached_property
    def slots(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.features)), np.diff(self.starts))

    @cached_property
    def numbers(self) -> np.ndarray:
        """Return each edit's new number, or NaN for a category or a word."""
        return np.concatenate([each.numbers for each in self.options])

    @cached_property
    def is_number(self) -> np.ndarray:
        """(slots,)."""
        return np.array([isinstance(self.space.columns[f], NumberColumn) for f in self.features])

    @cached_property
    def is_free_number(self) -> np.ndarray:
        """Mark the slots of numbers that other columns don't determine, (slots,)."""
        determined = self.space.ties.sums.owner if self.space.ties else np.zeros(0)
        return self.is_number & ~np.isin(self.space.places[self.features], determined)

    @cached_property
    def coarse(self) -> np.ndarray:
        """Return the usual edits. The finer ones are for a number that must fit its row closely."""
        return np.flatnonzero(np.concatenate([each.weights > 0 for each in self.options]))

    @cached_property
    def strangest(self) -> float:
        """Return the highest novelty score that an edited row may have: just short of unusual."""
        novelty = self.space.reference.novelty
        return novelty.score_at(UNUSUAL) - _ROUNDING if novelty and novelty.ties else np.inf

    @cached_property
    def mender(self) -> Mender | None:
        """Return the ties' mender. Its changes are the columns' edits, which precede words'."""
        if not (novelty := self.space.reference.novelty) or not (ties := novelty.ties):
            return None
        weights = np.zeros(len(self.space.owners), np.float32)
        weights[ties.reader.place] = ties.reader.weight
        values = [
            each.encoded @ weights[self.space.span(feature)]
            for feature, each in zip(self.features, self.options, strict=True)
            if not self.space.is_word[feature]
        ]
        flat = np.concatenate([np.zeros(0, np.float32), *values])
        if not len(coarse := self.coarse[self.coarse < len(flat)]):
            return None
        columns = self.space.places[self.features[self.slots[: len(flat)]]]
        bounds = novelty.bounds(self.strangest)
        return Mender(ties, bounds, columns, flat, self.numbers[: len(flat)], coarse)

    def least_by_slot(self, merits: np.ndarray) -> np.ndarray:
        """`merits` are of the first coarse edits. Find each slot's least, (ways, slots)."""
        slots = self.slots[self.coarse[: merits.shape[1]]]
        ends = pairwise([*np.flatnonzero(np.diff(slots, prepend=-1)).tolist(), len(slots)])
        return np.column_stack(
            [start + merits[:, start:stop].argmin(axis=1) for start, stop in ends]
        )

    def value(self, edit: int) -> Cell:
        slot = self.slots[edit]
        return self.options[slot].values[edit - self.starts[slot]]

    def costs(self, x: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Return each edit's cost, (rows, edits). `numbers` are the rows' own, (rows, slots).

        A cost is infinite if the edit changes nothing, or would take a cell off a special code.
        """
        costs = np.full((len(x), len(self.slots)), _FULL_COST, np.float32)
        for slot, (feature, each) in enumerate(zip(self.features, self.options, strict=True)):
            own, now = x[:, self.space.span(feature)], numbers[:, slot, None]
            cost = costs[:, self.starts[slot] : self.starts[slot + 1]]
            if isinstance(column := self.space.columns[feature], TextColumn):
                cost[:] = _REMOVAL_COST
            elif not isinstance(column, NumberColumn):
                cost[:] = _CATEGORY_COST + (_FULL_COST - _CATEGORY_COST) * (1 - each.weights)
                cost[own @ each.encoded.T > 0] = np.inf
            elif len(usual := each.numbers[each.weights > 0]):
                shares = np.arange(len(usual)) / len(usual)
                passed = np.interp(each.numbers, usual, shares) - np.interp(now, usual, shares)
                moved = np.abs(passed) + _DEVIATION_COST * np.abs(each.encoded[:, 0] - own[:, :1])
                np.copyto(cost, moved, where=~np.isnan(now))
                cost[(each.numbers == now) | (column.code_of(now) >= 0)] = np.inf
        if self.mender:
            costs[:, np.flatnonzero(self.mender.excess > 0)] = np.inf  # These are seldom seen.
        return costs

    def made(self, x: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Make the edits in `x`, which has a row a state. Return it as the model takes it."""
        is_changed = np.ascontiguousarray((states != KEPT).T)
        for slot in np.flatnonzero(is_changed.any(axis=1)).tolist():
            at, span = np.flatnonzero(is_changed[slot]), self.space.span(self.features[slot])
            x[at, span] = self.options[slot].encoded[states[at, slot] - self.starts[slot]]
        return self.space.normalised(x)

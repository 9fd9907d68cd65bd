"""List the changes that a row of a table or an array may undergo, and what each costs.

A *state* gives each of a row's slots, which are its features in play, an edit's index or `KEPT`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tfcvae._data import CategoryColumn
from tfcvae._explain.features import Features, Options
from tfcvae._explain.results import Cell
from tfcvae._novelty.ties.mending import Mender

KEPT = -1
# A number costs the share of its column's values that it passes, and a little for each standard
# deviation, so that outliers are dear.
_DEVIATION_COST = 0.15
_REMOVAL_COST, _CATEGORY_COST, _FULL_COST = 0.5, 0.5, 1.0


@dataclass(frozen=True, eq=False)
class Edits:
    """The arrays have an entry for each edit, and a slot's edits lie together.

    A word has one edit, which deletes it.
    """

    space: Features
    features: np.ndarray  # (slots,)
    options: Sequence[Options]

    @classmethod
    def of(cls, space: Features, features: np.ndarray) -> Self:
        each = [(space.resets if space.is_word[f] else space.choices)(f) for f in features]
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
    def is_coarse(self) -> np.ndarray:
        """Mark the usual edits. The finer ones are for a number that must fit its row closely."""
        return np.concatenate([each.weights > 0 for each in self.options])

    @cached_property
    def mender(self) -> Mender | None:
        """Return the ties' mender. Its changes are the columns' edits, which precede words'."""
        if (ties := self.space.ties) is None:
            return None
        weights = np.zeros(len(self.space.owners), np.float32)
        weights[ties.reader.place] = ties.reader.weight
        values = [
            each.encoded @ weights[self.space.span(feature)]
            for feature, each in zip(self.features, self.options, strict=True)
            if not self.space.is_word[feature]
        ]
        flat = np.concatenate([np.zeros(0, np.float32), *values])
        return Mender(ties, self.space.places[self.features[self.slots[: len(flat)]]], flat)

    def value(self, edit: int) -> Cell:
        slot = self.slots[edit]
        return self.options[slot].values[edit - self.starts[slot]]

    def costs(self, row: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Return each edit's cost, which is infinite if it changes nothing.

        `numbers` are the row's own, by slot.
        """
        costs = []
        for feature, each, now in zip(self.features, self.options, numbers, strict=True):
            own = row[self.space.span(feature)]
            if self.space.is_word[feature]:
                cost = np.full(1, _REMOVAL_COST)
            elif isinstance(self.space.columns[feature], CategoryColumn):
                cost = _CATEGORY_COST + (_FULL_COST - _CATEGORY_COST) * (1 - each.weights)
                cost[each.encoded @ own > 0] = np.inf
            elif np.isnan(now) or not len(each.values):
                cost = np.full(len(each.values), _FULL_COST)
            else:
                usual = each.numbers[each.weights > 0]
                passed = np.interp(np.append(now, each.numbers), usual, np.arange(len(usual)))
                cost = np.abs(passed[1:] - passed[0]) / len(usual)
                cost += _DEVIATION_COST * np.abs(each.encoded[:, 0] - own[0])
                cost[each.numbers == now] = np.inf
            costs.append(cost)
        return np.concatenate(costs)

    def tensor(self, row: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Return the row in each of the `states`, as the model takes it, (states, width)."""
        x, is_changed = np.tile(row, (len(states), 1)), states != KEPT
        for slot in np.flatnonzero(is_changed.any(axis=0)).tolist():
            at, span = is_changed[:, slot], self.space.span(self.features[slot])
            x[at, span] = self.options[slot].encoded[states[at, slot] - self.starts[slot]]
        return self.space.normalised(x)

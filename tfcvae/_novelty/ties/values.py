"""From the model's tensor to one value a column, and from there to bins and knots.

A number's value is its standardised one, plus `MISSING` where it is missing, and more for each
special code. A category's is its slot counted from 1, or 0 if training never saw it. So values are
linear in the tensor, and a number above `MISSING / 2` is no measurement.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from tfcvae._data import CategoryColumn, NumberColumn

FARTHEST, MISSING = 2.0**10, 2.0**13
FLAG_STEP = 16.0  # Each special code lies this far above the last, which is wider than any spread.
# Each column's values are moved this far from the last one's, so that one sorted array serves all.
STRIDE = 2.0**15

Tied = NumberColumn | CategoryColumn


def flag_values(column: NumberColumn) -> np.ndarray:
    """What each of a number's flags adds to its value: the missing one, and then the codes'."""
    return MISSING + FLAG_STEP * np.arange(int(not column.has_missing), 1 + len(column.codes))


@dataclass(frozen=True, eq=False)
class Reader:
    place: np.ndarray  # (terms,): in the tensor
    column: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[Tied]) -> Self:
        terms: list[tuple[int, int, float]] = []
        for index, each in enumerate(columns):
            if isinstance(each, CategoryColumn):
                terms += [(at, index, 1 + at - each.start) for at in range(each.start, each.stop)]
            else:
                weights = enumerate([1, *flag_values(each)], each.start)
                terms += [(at, index, weight) for at, weight in weights]
        place, column, weight = np.transpose(terms)
        return cls(place.astype(np.int64), column.astype(np.int64), weight.astype(np.float32))

    @cached_property
    def _sums(self) -> sparse.csr_array:
        return sparse.csr_array((self.weight, (self.column, np.arange(len(self.column)))))

    def values(self, flat: np.ndarray) -> np.ndarray:
        """float32 (rows, columns)."""
        return (self._sums @ flat.T[self.place].clip(-FARTHEST, FARTHEST)).T


@dataclass(frozen=True, eq=False)
class Marks:
    """Sorted values of some columns, end to end: the lower edges of bins, or knots."""

    columns: np.ndarray
    starts: np.ndarray  # (columns + 1,): where each one's begin
    keys: np.ndarray  # each mark, plus `STRIDE` times its place among `columns`

    @classmethod
    def of(cls, marks: dict[int, np.ndarray]) -> Self:
        keys = [each.astype(float) + STRIDE * at for at, each in enumerate(marks.values())]
        starts = np.cumsum([0, *map(len, keys)])
        return cls(np.array(list(marks), np.int64), starts, np.concatenate([[], *keys]))

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def owners(self) -> np.ndarray:
        """(marks,): places among `columns`."""
        return np.repeat(np.arange(len(self.columns)), np.diff(self.starts))

    @cached_property
    def inverse_gaps(self) -> np.ndarray:
        """To the next mark, or 0 at a column's last."""
        inverse = 1 / np.diff(self.keys, append=np.inf)
        inverse[self.starts[1:] - 1] = 0
        return inverse

    def span(self, at: int) -> slice:
        return slice(self.starts[at], self.starts[at + 1])

    def find(self, values: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For values of the `at`-th columns: the mark below each, and how far it is to the next."""
        keys = np.maximum(values + STRIDE * at, self.keys[self.starts[at]])
        below = np.searchsorted(self.keys, keys.T, side="right").T - 1  # a column at a time
        return below, (keys - self.keys[below]) * self.inverse_gaps[below]

    def below(self, values: np.ndarray) -> np.ndarray:
        """(rows, these columns): the bin of each of the values of all columns."""
        return self.find(values[:, self.columns], np.arange(len(self.columns)))[0]

    def hats(self, values: np.ndarray, at: np.ndarray | None = None) -> sparse.csr_array:
        """(rows, marks): the weights that interpolate between knots, flat beyond the ends.

        `values` are of all columns, or else each is of its `at`-th one.
        """
        if at is None:
            values, at = values[:, self.columns], np.arange(len(self.columns))
        below, share = self.find(values, at)
        marks = np.hstack([below, np.minimum(below + 1, len(self) - 1)])
        return as_matrix(marks, len(self), np.hstack([1 - share, share]))


def as_matrix(marks: np.ndarray, size: int, weights: np.ndarray | None = None) -> sparse.csr_array:
    """(rows, size), with `weights` or ones at each row's `marks`."""
    data = np.ones(marks.size, np.float32) if weights is None else weights.ravel()
    starts = np.arange(len(marks) + 1) * marks.shape[1]
    return sparse.csr_array((data, marks.ravel(), starts), (len(marks), size))

"""Order ties: pairs of numbers of which one is never, or almost never, above the other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tfcvae._data import NumberColumn
from tfcvae._data.schema.columns.numbers import CLIP
from tfcvae._novelty.ties.values import MISSING, Tied

_ROWS, _MOST_ORDERS = 10_000, 96
# At most this share of the rows may break an order. Chance would break it so many times as often,
# and in a few rows more.
_MOST_BROKEN, _TIMES_BY_CHANCE, _MORE_BY_CHANCE = 0.01, 8, 8
_ROUNDING = 2.0**-22  # Two float32 values of one number differ by less than this share of it.


@dataclass(frozen=True, eq=False)
class Orders:
    """An order binds only the rows in which both of its cells are measurements."""

    lesser: np.ndarray  # (orders,): columns
    greater: np.ndarray
    scales: np.ndarray  # (2, orders): of the lesser and of the greater
    slack: np.ndarray  # the most by which the lesser's scaled value may exceed the greater's
    depth: np.ndarray  # A row that breaks the order lies in a hole that is this deep.

    def are_broken(self, values: np.ndarray) -> np.ndarray:
        """(rows, orders). A value that may have been clipped can hide an order, and breaks none."""
        lesser, greater = values[:, self.lesser], values[:, self.greater]
        are_known = (lesser > -CLIP) & (lesser < MISSING / 2) & (greater < CLIP)
        return are_known & (lesser * self.scales[0] - greater * self.scales[1] > self.slack)

    def depths(self, values: np.ndarray) -> np.ndarray:
        """(rows, orders)."""
        return self.depth * self.are_broken(values)


_NO_COLUMNS = np.zeros(0, np.int64)
NO_ORDERS = Orders(_NO_COLUMNS, _NO_COLUMNS, np.zeros((2, 0)), np.zeros(0), np.zeros(0))


def fit_orders(columns: Sequence[Tied], values: np.ndarray, tied: np.ndarray) -> Orders:
    """`values` are of rows in no order, and `tied` are the columns to use."""
    numbers = {at: each for at in tied.tolist() if isinstance(each := columns[at], NumberColumn)}
    values, found = values[:_ROWS], []
    # Here each column comes from another row, so that orders hold only by chance.
    mixed = np.column_stack([np.roll(own, at) for at, own in enumerate(values.T)])
    is_known = values < MISSING / 2
    for lesser in numbers:
        tried = _proposed(lesser, numbers)
        by_chance, seen = (tried.are_broken(each).sum(axis=0) for each in (mixed, values))
        rows = is_known[is_known[:, lesser]][:, tried.greater].sum(axis=0)
        holds = seen <= _MOST_BROKEN * rows
        holds &= by_chance >= _TIMES_BY_CHANCE * seen + _MORE_BY_CHANCE
        # As with holes, an order that is never broken counts for much more than one that seldom is.
        depth = np.log((rows + 0.5) / (seen + 0.5)) - np.log1p(seen) / 2
        merit = by_chance / (seen + 1)
        lines = merit, tried.lesser, tried.greater, *tried.scales, tried.slack, depth
        found.append(np.array(lines)[:, holds])
    table = np.hstack([np.zeros((7, 0)), *found])
    table = table[:, np.argsort(-table[0], kind="stable")[:_MOST_ORDERS]]
    lessers, greaters = table[1:3].astype(np.int64)
    return Orders(lessers, greaters, table[3:5], table[5], table[6])


def _proposed(lesser: int, numbers: dict[int, NumberColumn]) -> Orders:
    """The orders that would put one column below each other one. Dates compare only with dates."""
    own = numbers[lesser]
    others = [at for at, each in numbers.items() if at != lesser and each.type == own.type]
    mean, scale, origin = np.array(
        [(each.mean, each.scale, each.origin) for each in (own, *map(numbers.__getitem__, others))]
    ).T
    error = _ROUNDING * (np.abs(mean - origin) + CLIP * scale)
    return Orders(
        lesser=np.full(len(others), lesser),
        greater=np.array(others, np.int64),
        scales=np.array([np.full(len(others), scale[0]), scale[1:]]),
        slack=mean[1:] - mean[0] + error[0] + error[1:],
        depth=np.zeros(len(others)),
    )

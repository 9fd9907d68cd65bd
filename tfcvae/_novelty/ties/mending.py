"""Which one change would do most to make each odd row possible again.

A change moves each sum, clash, order and group by an amount of its own, so all are weighed at once.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tfcvae._novelty.ties.ties import Placed, Ties

# What counts against a row. A fault that involves a column which may still move can be mended in
# its turn, and counts little. So a change spreads: from a service to its extras, and to the bill.
_SETTLED_CLASH, _OPEN_CLASH, _OUT_OF_RANGE, _OPEN_SUM, _MOST_OF_OPEN_SUMS = 100, 2, 5, 0.3, 1
_A_BROKEN_SUM, _NATS = 0.3, 3
_SCREENED = 3  # A screening looks at this many of a row's broken sums.
_TASTE = 0.02  # This weight favours a row that is likely over one that is merely possible.


class Drafts(NamedTuple):
    """Rows on their way to being possible. Each array has a line for each row."""

    values: np.ndarray  # (rows, columns), as are the next two
    numbers: np.ndarray  # in their own units and unclipped, or NaN where a cell measures nothing
    is_settled: np.ndarray  # whether the value won't move again
    binds: np.ndarray  # (rows, orders): whether the row has to keep the order

    def take(self, rows: np.ndarray) -> "Drafts":
        return Drafts(*(each[rows] for each in self))


@dataclass(frozen=True, eq=False)
class Mender:
    """For a list of changes, each of which gives one of `columns` one of `values` and `numbers`.

    `bounds` are the greatest of each of `Ties.signs` that a row may have. The `coarse` changes are
    weighed for every row, and the others only where they solve a sum.
    """

    ties: Ties
    bounds: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    numbers: np.ndarray
    coarse: np.ndarray

    @cached_property
    def bins(self) -> np.ndarray:
        return self.ties.bins.find(self.values, self.columns)[0]

    @cached_property
    def excess(self) -> np.ndarray:
        """Each change's value of the sign `range`, which no other change can mend."""
        return self.ties.ranges.excess(self.values, self.bins, self.columns)

    @cached_property
    def fine_columns(self) -> np.ndarray:
        return np.unique(np.delete(self.columns, self.coarse))

    @cached_property
    def terms(self) -> np.ndarray:
        """(changes, sums): what each change's value adds to the residuals."""
        return self.ties.sums.terms(*self.ties.sums.located(self.values, self.columns))

    @cached_property
    def deep_clashes(self) -> sparse.csr_array:
        """(bins, bins): 1 where two bins together would make a row unusual."""
        return (self.ties.clashes > self.bounds[2]).astype(np.float32)

    @cached_property
    def chances(self) -> np.ndarray:
        """(bins, groups)."""
        return np.exp(self.ties.groups.log_chances).astype(np.float32)

    def binding(self, numbers: np.ndarray) -> np.ndarray:
        """A real row may go on breaking an order, unless that is enough to make it unusual."""
        return ~self.broken_orders(numbers) | (self.ties.orders.depth > self.bounds[2])

    def broken_orders(self, numbers: np.ndarray) -> np.ndarray:
        return numbers[:, self.ties.orders.lesser] > numbers[:, self.ties.orders.greater]

    def faults_of(self, drafts: Drafts) -> "Faults":
        return Faults(self, drafts, self.ties.placed(drafts.values))


@dataclass(frozen=True, eq=False)
class Faults:
    """What is wrong with some rows, and what each change would do about it."""

    mender: Mender
    drafts: Drafts
    placed: Placed

    def take(self, rows: np.ndarray) -> "Faults":
        return Faults(self.mender, self.drafts.take(rows), self.placed.take(rows))

    @property
    def is_odd(self) -> np.ndarray:
        mender, drafts = self.mender, self.drafts
        is_unusual = (mender.ties.signs_of(self.placed) > mender.bounds).any(axis=1)
        return is_unusual | (mender.broken_orders(drafts.numbers) & drafts.binds).any(axis=1)

    def screen(self) -> tuple[np.ndarray, np.ndarray]:
        """`weigh` for each row and coarse change, (rows, changes), but from a few of the sums.

        Those are the worst broken ones, and the tightest sum of the changed column.
        """
        mender, changes = self.mender, self.mender.coarse
        columns, owner, orders = mender.columns[changes], mender.ties.sums.owner, mender.ties.orders
        faults, taste = (each[:, mender.bins[changes]] for each in self._by_bin)
        at = np.flatnonzero(np.isin(columns, np.r_[orders.lesser, orders.greater]))
        faults[:, at] += self._disorder(np.s_[:, columns[at]], changes[at])
        if not len(owner):
            return faults, taste
        sizes, terms = np.abs(self._sizes), np.ascontiguousarray(mender.terms[changes].T)
        is_counted, (below, share) = np.zeros(sizes.shape, bool), self._located
        for worst in np.argsort(-sizes, axis=1)[:, :_SCREENED].T:
            rows = np.flatnonzero(sizes[range(len(sizes)), worst] > 1)
            cells = rows[:, None], worst[rows, None]
            rest = self._sizes[cells] * self._limits[cells]
            rest = rest - mender.ties.sums.terms(below[rows], share[rows], cells[1])
            after = (rest[:, columns] + terms[worst[rows]]) / self._limits[cells]
            faults[rows] += _of_sums(after) - _of_sums(sizes[cells])
            is_counted[cells] = True

        at = np.flatnonzero((is_owner := columns[:, None] == owner).any(axis=1))
        own = is_owner[at].argmax(axis=1)
        after = (self._rests[:, own] + terms[own, at]) / self._limits[:, own]
        weights = np.where(self.drafts.is_settled[:, owner] | (sizes > 1), 1, _OPEN_SUM)
        weights = (weights * ~is_counted).astype(np.float32)
        faults[:, at] += weights[:, own] * (_of_sums(after) - _of_sums(sizes)[:, own])
        return faults, taste

    def solutions(self, is_allowed: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows and changes that solve a broken sum by its own column, within the row's orders.

        `is_allowed` has an entry for each change, and each row has one of its `lines`.
        """
        mender, owner = self.mender, self.mender.ties.sums.owner
        is_broken, found = np.abs(self._sizes) > 1, [np.zeros((2, 0), int)]
        for column in np.intersect1d(owner[is_broken.any(axis=0)], mender.fine_columns).tolist():
            sums, changes = (
                np.flatnonzero(owner == column),
                np.flatnonzero(mender.columns == column),
            )
            rows = np.flatnonzero(is_broken[:, sums].any(axis=1))
            terms, weights = mender.terms[changes][:, sums].T, self._limits[rows][:, sums] ** -2
            # These are the sums of the squared residuals, less a constant for each row.
            misses = 2 * weights * self._rests[rows][:, sums] @ terms + weights @ terms**2
            misses += self._disorder((rows, column, None), changes)
            misses[~is_allowed[:, changes][lines[rows]]] = np.inf
            found.append(np.array([rows, changes[misses.argmin(axis=1)]]))
        rows, changes = np.hstack(found)
        return rows, changes

    def weigh(self, rows: np.ndarray, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For pairs of a row and a change: what it adds to the faults, and to lesser oddness."""
        mender, sums = self.mender, self.mender.ties.sums
        faults, taste = (each[rows, mender.bins[changes]] for each in self._by_bin)
        own = sums.terms(*(each[rows, mender.columns[changes]] for each in self._located))
        now = self._sizes[rows]
        after = now + (mender.terms[changes] - own) / self._limits[rows]
        is_due = (np.abs(now) > 1) | self.drafts.is_settled[:, sums.owner][rows]
        added = _of_sums(after) - _of_sums(self._sizes)[rows]
        due = (added * is_due).sum(axis=1)
        faults += due + np.minimum(_OPEN_SUM * (added.sum(axis=1) - due), _MOST_OF_OPEN_SUMS)
        slack = (np.abs(after).clip(max=1) - np.abs(now).clip(max=1)).sum(axis=1)
        return faults + self._disorder(
            (rows, mender.columns[changes]), changes
        ), taste + _TASTE * slack

    @cached_property
    def _limits(self) -> np.ndarray:
        """(rows, sums): the greatest residuals that a row may have."""
        return (self.mender.bounds[1] * self.placed.units).astype(np.float32)

    @cached_property
    def _sizes(self) -> np.ndarray:
        """(rows, sums): the residuals, in units of their limits."""
        return self.placed.residuals.astype(np.float32) / self._limits

    @cached_property
    def _located(self) -> tuple[np.ndarray, np.ndarray]:
        values = self.placed.values
        return self.mender.ties.sums.located(values, np.arange(values.shape[1]))

    @cached_property
    def _rests(self) -> np.ndarray:
        """(rows, sums): each residual without the term of its own column."""
        sums, (below, share) = self.mender.ties.sums, self._located
        own = sums.terms(below[:, sums.owner], share[:, sums.owner], np.arange(len(sums.owner)))
        return self.placed.residuals.astype(np.float32) - own

    @cached_property
    def _by_bin(self) -> tuple[np.ndarray, np.ndarray]:
        """(rows, bins) twice: the part of `weigh` that depends only on a change's bin."""
        mender, ties, bins = self.mender, self.mender.ties, self.placed.bins
        count = len(bins)
        held = np.zeros((len(ties.bins), 2 * count), np.float32)  # settled bins, then open ones
        held[bins, np.arange(count)[:, None] + count * ~self.drafts.is_settled] = 1
        settled, open_ = np.hsplit(mender.deep_clashes @ held, 2)
        load = (_SETTLED_CLASH * settled + _OPEN_CLASH * open_.clip(max=1)).T
        is_out = ties.ranges.excess(self.placed.values, bins) > mender.bounds[0]
        own = np.take_along_axis(load, bins, 1) + np.float32(_OUT_OF_RANGE) * is_out
        surprise = self.added_surprise
        spare = (mender.bounds[3] + self.placed.log_chance[:, None]).astype(np.float32)
        beyond = (np.maximum(surprise, spare) - spare.clip(0)) / _NATS
        return load - own[:, ties.bins.owners] + beyond, _TASTE * surprise

    @property
    def added_surprise(self) -> np.ndarray:
        """(rows, bins): what a move into each bin adds to the sign `mixture`."""
        marks, chances = self.mender.ties.bins, self.mender.chances
        shares = self.placed.shares.astype(np.float32)
        ratios = np.ones((len(shares), len(marks)), np.float32)
        for column in np.unique(self.mender.columns).tolist():
            without = shares / chances[self.placed.bins[:, column]]
            ratios[:, marks.span(column)] = without @ chances[marks.span(column)].T
        return -np.log(ratios)

    def _disorder(self, cells: tuple, changes: np.ndarray) -> np.ndarray:
        """What each change adds to the faults, by the orders that it breaks or restores.

        `cells` indexes the rows and columns that are changed.
        """
        old, new = self.drafts.numbers[cells], self.mender.numbers[changes]
        added = np.zeros(np.broadcast_shapes(old.shape, new.shape), np.float32)
        for weight, room in zip((_SETTLED_CLASH, _OPEN_CLASH), self._room, strict=True):
            low, high = room[0][cells], room[1][cells]
            was_out, is_out = (((each < low) | (each > high)).view(np.int8) for each in (old, new))
            added += np.float32(weight) * (is_out - was_out)
        return added

    @cached_property
    def _room(self) -> np.ndarray:
        """(2, 2, rows, columns): each number's least and greatest, by settled columns and open."""
        orders, (_, numbers, is_settled, binds) = self.mender.ties.orders, self.drafts
        room = np.full((2, 2, *numbers.shape), np.nan)
        for lesser, greater, is_bound in zip(orders.lesser, orders.greater, binds.T, strict=True):
            for side, own, other in ((0, greater, lesser), (1, lesser, greater)):
                counts = is_bound & (is_settled[:, other] == [[True], [False]])
                ends, tighter = room[:, side, :, own], np.fmin if side else np.fmax
                tighter(ends, numbers[:, other], out=ends, where=counts)
        return room


def _of_sums(sizes: np.ndarray) -> np.ndarray:
    """The fault of each residual, which is in units of its limit."""
    sizes = np.abs(sizes)
    return np.log(np.maximum(sizes, 1)) + np.float32(_A_BROKEN_SUM) * (sizes > 1)

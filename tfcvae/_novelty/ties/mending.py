"""Which one change would do most to make an odd row possible again.

A change moves each sum, clash and group by an amount of its own, so all are weighed at once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tfcvae._novelty.ties.ties import Placed, Ties

# What counts against a row. A fault that involves a column which may still move can be mended in
# its turn, and counts little. So a change spreads: from a service to its extras, and to the bill.
_SETTLED_CLASH, _OPEN_CLASH, _OUT_OF_RANGE, _OPEN_SUM, _MOST_OF_OPEN_SUMS = 100, 2, 5, 0.3, 1
_A_BROKEN_SUM, _NATS = 0.3, 3
_TASTE = 0.02  # This weight favours a row that is likely over one that is merely possible.


@dataclass(frozen=True, eq=False)
class Mender:
    """For a list of changes, each of which gives one of `columns` one of `values`.

    `bounds` are the greatest of each of `Ties.signs` that a row may have.
    """

    ties: Ties
    columns: np.ndarray
    values: np.ndarray

    @cached_property
    def bins(self) -> np.ndarray:
        return self.ties.bins.find(self.values, self.columns)[0]

    @cached_property
    def excess(self) -> np.ndarray:
        """Each change's value of the sign `range`, which no other change can mend."""
        return self.ties.ranges.excess(self.values, self.bins, self.columns)

    @cached_property
    def _terms(self) -> np.ndarray:
        return self.ties.sums.terms(self.values, self.columns)

    @cached_property
    def _chances(self) -> np.ndarray:
        return np.exp(self.ties.groups.log_chances).astype(np.float32)

    @cached_property
    def _of_owners(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each sum, the changes of its own column, and what each adds to its residual."""
        changes = (np.flatnonzero(self.columns == owner) for owner in self.ties.sums.owner)
        return [(own, self._terms[own, at]) for at, own in enumerate(changes)]

    def solutions(self, rows: Placed, bounds: np.ndarray) -> np.ndarray:
        """The changes that bring some row's broken sum nearest to 0, by the sum's own column."""
        sums, found = self.ties.sums, []
        is_broken = np.abs(rows.residuals) > bounds[1] * rows.units
        broken = np.flatnonzero(is_broken.any(axis=0))
        own_terms = sums.terms(rows.values[:, sums.owner[broken]], sums.owner[broken])
        for place, at in enumerate(broken):
            own, terms = self._of_owners[at]
            if len(own):
                wanted = (own_terms[:, place, at] - rows.residuals[:, at])[is_broken[:, at]]
                found += own[np.abs(terms - wanted[:, None]).argmin(axis=1)].tolist()
        return np.unique(found).astype(int)

    def weigh(
        self, rows: Placed, is_settled: np.ndarray, changes: np.ndarray, bounds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(rows, changes) twice: what each adds to a row's faults, and to its lesser oddness.

        `is_settled` says which of the rows' values won't move again.
        """
        bins, columns = rows.bins, self.columns[changes]
        is_out = self.ties.ranges.excess(rows.values, bins) > bounds[0]
        clashes = self._clashes(bins, is_settled, changes, bounds[2])
        sums, slack = self._sums(rows, is_settled, changes, bounds[1])
        now, after = self._surprises(rows, changes)
        surprise = ((after - bounds[3]).clip(0) - (now - bounds[3]).clip(0)) / _NATS
        faults = clashes + sums + surprise - _OUT_OF_RANGE * is_out[:, columns]
        return faults, _TASTE * (slack + after - now)

    def _clashes(
        self, bins: np.ndarray, is_settled: np.ndarray, changes: np.ndarray, bound: float
    ) -> np.ndarray:
        depths = self.ties.clashes
        deep = sparse.csr_array((depths.data > bound, depths.indices, depths.indptr), depths.shape)
        held = np.zeros((deep.shape[0], 2 * len(bins)), np.float32)  # settled bins, then open ones
        held[bins, np.arange(len(bins))[:, None] + len(bins) * ~is_settled] = 1
        counts = (deep @ held).T
        load = _SETTLED_CLASH * counts[: len(bins)] + _OPEN_CLASH * (counts[len(bins) :] > 0)
        return (
            load[:, self.bins[changes]]
            - np.take_along_axis(load, bins, 1)[:, self.columns[changes]]
        )

    def _sums(
        self, rows: Placed, is_settled: np.ndarray, changes: np.ndarray, bound: float
    ) -> tuple[np.ndarray, np.ndarray]:
        sums = self.ties.sums
        residuals, units = rows.residuals.astype(np.float32), rows.units.astype(np.float32)
        columns, places = np.unique(self.columns[changes], return_inverse=True)
        rest = residuals[:, None] - sums.terms(rows.values[:, columns], columns)
        # (rows, 1 + changes, sums), in units of the bound, beginning with the rows as they are.
        sizes = np.concatenate([residuals[:, None], rest[:, places] + self._terms[changes]], axis=1)
        sizes = np.abs(sizes, out=sizes) / (np.float32(bound) * units[:, None])
        faults = np.log(np.maximum(sizes, 1)) + np.float32(_A_BROKEN_SUM) * (sizes > 1)
        is_due = (sizes[:, 0] > 1) | is_settled[:, sums.owner]
        due, others = np.moveaxis(faults @ np.stack([is_due, ~is_due], 2, dtype=np.float32), 2, 0)
        total = due + np.minimum(_OPEN_SUM * others, _MOST_OF_OPEN_SUMS)
        slack = np.minimum(sizes, 1).sum(axis=2)
        return total[:, 1:] - total[:, :1], slack[:, 1:] - slack[:, :1]

    def _surprises(self, rows: Placed, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sign `mixture` of each row as it is, and of each row after each change."""
        bins, log_chance, shares = rows.bins, rows.log_chance, rows.shares
        columns, places = np.unique(self.columns[changes], return_inverse=True)
        without = shares[:, None].astype(np.float32) / self._chances[bins[:, columns]]
        ratios = np.einsum("rcg,cg->rc", without[:, places], self._chances[self.bins[changes]])
        return -log_chance[:, None], -log_chance[:, None] - np.log(ratios)

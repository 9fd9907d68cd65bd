"""Four signs that a row couldn't be real, and the column that is most to blame.

`_export/tensorflow/ties.py` is the twin of `Ties.signs`.
"""

from collections.abc import Mapping
from dataclasses import MISSING as NO_DEFAULT
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from tfcvae._novelty.ties.orders import NO_ORDERS, Orders
from tfcvae._novelty.ties.values import MISSING, Marks, Reader, as_matrix


@dataclass(frozen=True, eq=False)
class Ranges:
    """What each column has been by itself."""

    low: np.ndarray  # (columns,), as are the next two
    high: np.ndarray
    unit: np.ndarray  # This applies below `low`. Above `high` the unit is a standard deviation.
    rarity: np.ndarray  # (bins,): above 0 where a number almost never lies

    def excess(
        self, values: np.ndarray, bins: np.ndarray, at: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """How far each value is from those that training saw. They are of the columns `at`."""
        beyond = np.maximum((self.low[at] - values) / self.unit[at], values - self.high[at])
        return np.maximum(beyond * (values < MISSING / 2), self.rarity[bins])


@dataclass(frozen=True, eq=False)
class Sums:
    """Each is a curve of one column less the curves of others that predict it, and so near 0.

    A total of a price times a count is such a sum in logs. A second sum is the log of the residual
    that real rows like this one seldom pass.
    """

    knots: Marks
    owner: np.ndarray  # (sums,): the column that is predicted
    curves: np.ndarray  # (knots, 2 · sums): of the residuals, and then of the logs of their units
    log_units: np.ndarray  # (2, sums): the least and the greatest

    @property
    def predicted(self) -> np.ndarray:
        return np.unique(self.owner)

    def residuals(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows, sums) twice: the residuals, and their units."""
        residuals, logs = np.hsplit(self.knots.hats(values) @ self.curves, 2)
        return residuals, np.exp(logs.clip(*self.log_units))

    def located(self, values: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For values of `columns`: the knot below each, or -1, and how far it is to the next."""
        below, share = np.full(values.shape, -1), np.zeros(values.shape, np.float32)
        has, at = np.nonzero(columns[:, None] == self.knots.columns)
        below[..., has], share[..., has] = self.knots.find(values[..., has], at)
        return below, share

    def terms(
        self, below: np.ndarray, share: np.ndarray, sums: np.ndarray | None = None
    ) -> np.ndarray:
        """What each located value adds to the residual of its one of `sums`, or to each of all."""
        levels, rises = self._pieces
        if sums is None:
            return levels[below] + share[..., None] * rises[below]
        return levels[below, sums] + share * rises[below, sums]

    @cached_property
    def _pieces(self) -> tuple[np.ndarray, np.ndarray]:
        """Each curve's level at each knot, and its rise to the next. The last line is for -1."""
        levels = np.pad(self.curves[:, : len(self.owner)], [(0, 1), (0, 0)]).astype(np.float32)
        return levels, np.diff(levels, axis=0, append=levels[-1:])


@dataclass(frozen=True, eq=False)
class Holes:
    """Pairs of bins that chance would often bring together, and real rows never or seldom do."""

    first: np.ndarray  # (pairs,): columns
    second: np.ndarray
    width: np.ndarray  # the second's number of bins
    offset: np.ndarray
    depth: np.ndarray  # at `offset + width · first's bin + second's bin`

    def depths(self, bins: np.ndarray) -> np.ndarray:
        """(rows, pairs)."""
        return self.depth[bins[:, self.first] * self.width + bins[:, self.second] + self.offset]


@dataclass(frozen=True, eq=False)
class Groups:
    """A mixture, in each of whose groups the columns are independent."""

    log_shares: np.ndarray  # (groups,)
    log_chances: np.ndarray  # (bins, groups)

    def posterior(self, bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's log probability, and (rows, groups): each group's share of it."""
        joint = as_matrix(bins, len(self.log_chances)) @ self.log_chances + self.log_shares
        top = joint.max(axis=1, keepdims=True)
        shares = np.exp(joint - top)
        total = shares.sum(axis=1, keepdims=True)
        return (top + np.log(total))[:, 0], shares / total


class Placed(NamedTuple):
    """Rows as the ties see them. Each array has a line for each row."""

    values: np.ndarray
    bins: np.ndarray
    residuals: np.ndarray  # of each sum, as are the units
    units: np.ndarray
    log_chance: np.ndarray  # under the mixture
    shares: np.ndarray  # of its groups

    def take(self, rows: np.ndarray) -> "Placed":
        return Placed(*(each[rows] for each in self))


@dataclass(frozen=True, eq=False)
class Ties:
    """It holds quantiles, curves and counts, and no row."""

    names: np.ndarray  # (columns,)
    reader: Reader
    bins: Marks  # of every column
    ranges: Ranges
    sums: Sums
    holes: Holes
    groups: Groups
    orders: Orders = NO_ORDERS  # Runs that were stored before there were orders have none.

    sign_names: ClassVar[tuple[str, ...]] = ("range", "sum", "pair", "mixture")
    least_spreads: ClassVar[tuple[float, ...]] = (0.1, 0.15, 0.8, 0.5)  # See `Sign.least_spread`.
    prefix: ClassVar[str] = "ties"  # Its arrays' names begin with this.

    def placed(self, values: np.ndarray) -> Placed:
        bins = self.bins.below(values)
        return Placed(values, bins, *self.sums.residuals(values), *self.groups.posterior(bins))

    def signs(self, values: np.ndarray) -> np.ndarray:
        """(rows, 4): the worst excess, residual and hole, and the surprise of the whole row."""
        return self.signs_of(self.placed(values))

    def signs_of(self, rows: Placed) -> np.ndarray:
        values, bins, residuals, units, log_chance, _ = rows
        each = self.ranges.excess(values, bins), np.abs(residuals) / units, self._depths(rows)
        worst = [signs.max(axis=1, initial=0) for signs in each]
        return np.column_stack([*worst, -log_chance])

    def _depths(self, rows: Placed) -> np.ndarray:
        """(rows, pairs): of the holes, and then of the orders, which count as holes when broken."""
        return np.hstack([self.holes.depths(rows.bins), self.orders.depths(rows.values)])

    def culprits(self, values: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """(rows,): the column that fits each row least. `spread` is the unit of each sign."""
        _, bins, residuals, units, _, shares = rows = self.placed(values)
        by_sums, by_holes = np.zeros((2, *values.shape))
        np.maximum.at(by_sums.T, self.sums.owner, (np.abs(residuals) / units).T)
        holes, orders = self.holes, self.orders
        for side in (np.r_[holes.first, orders.lesser], np.r_[holes.second, orders.greater]):
            np.add.at(by_holes.T, side, np.square(self._depths(rows)).T)
        # Given the rest of its row, a cell's chance is the harmonic mean of those in the groups.
        inverses = shares @ np.exp(-self.groups.log_chances.T)
        surprise = np.log(np.take_along_axis(inverses, bins, axis=1))
        blames = 4 * self.ranges.excess(values, bins), by_sums, np.sqrt(by_holes), surprise
        # In logs, so that several signs that agree outweigh one that is huge.
        scaled = [np.log1p(each / unit) for each, unit in zip(blames, spread, strict=True)]
        return np.sum(scaled, axis=0).argmax(axis=1)

    @cached_property
    def clashes(self) -> sparse.csr_array:
        """(bins, bins): the holes' depths, both ways."""
        holes, starts = self.holes, self.bins.starts
        firsts = holes.offset + holes.width * starts[holes.first] + starts[holes.second]
        at = np.flatnonzero(holes.depth)
        pair = np.searchsorted(firsts, at, side="right") - 1
        down, across = np.divmod(at - firsts[pair], holes.width[pair])
        cells = starts[holes.first[pair]] + down, starts[holes.second[pair]] + across
        matrix = sparse.csr_array((holes.depth[at], cells), (len(self.bins),) * 2)
        return matrix + matrix.T

    def to_arrays(self) -> dict[str, np.ndarray]:
        return _flattened(self, self.prefix)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return _nested(cls, arrays, cls.prefix)


def _flattened(part: Any, name: str) -> dict[str, np.ndarray]:
    if not is_dataclass(part):
        return {name: part}
    each = (_flattened(getattr(part, field.name), f"{name}.{field.name}") for field in fields(part))
    return {key: array for arrays in each for key, array in arrays.items()}


def _nested(kind: Any, arrays: Mapping[str, np.ndarray], name: str) -> Any:
    if kind is np.ndarray:
        return arrays[name]
    parts = {}
    for field in fields(kind):
        own = f"{name}.{field.name}"
        if field.default is NO_DEFAULT or any(key.startswith(own) for key in arrays):
            parts[field.name] = _nested(field.type, arrays, own)
    return kind(**parts)

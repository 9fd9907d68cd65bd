"""Choose a card's bins: the few steps that lose least of each fitted curve.

A step in place of a curve f costs about ½ ∑ W (f − f̄)² nats, where W is each row's curvature of the
loss and f̄ is the mean of its bin. The best bins for that cost follow by dynamic programming. The
means of a monotone curve are monotone, so the bins suit its constraint.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

# A bin has this share of the rows or this many, whichever is more, unless the table is tiny.
_LEAST_SHARE, _FEWEST_ROWS, _MOST_SHARE = 0.002, 50, 0.1
CUT_COST = 1.0
"""A further bin must gain this many nats."""
# Each further digit in a cut costs these nats, and this share of what the whole curve gains.
_DIGIT_COST, _DIGIT_SHARE = 0.3, 0.001


@dataclass(frozen=True, eq=False)
class FineBins:
    """A column's rows in many fine cells, in their order. Bins are runs of cells."""

    rows: np.ndarray  # (cells,)
    curvature: np.ndarray  # (cells,): ∑ W
    sums: np.ndarray  # (cells, curves): ∑ W f, for each curve that the bins should follow

    @classmethod
    def of(
        cls, cell: np.ndarray, count: int, curvature: np.ndarray, curves: np.ndarray
    ) -> "FineBins":
        """`cell` gives each row's, and `curves` is (rows, curves). Later cells drop out."""
        sums = [np.bincount(cell, curvature * curve, count)[:count] for curve in curves.T]
        rows, weights = (np.bincount(cell, each, count)[:count] for each in (None, curvature))
        return cls(rows, weights, np.column_stack(sums))

    def take(self, order: np.ndarray) -> "FineBins":
        return FineBins(self.rows[order], self.curvature[order], self.sums[order])

    @property
    def gain(self) -> float:
        """The nats that a bin for each cell would gain over a single bin."""
        whole = _gain(self.sums.sum(axis=0), self.curvature.sum())
        return float(_gain(self.sums, self.curvature).sum() - whole)


def _gain(sums: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    return (sums**2).sum(axis=-1) / (2 * np.maximum(curvature, 1e-12))


def fewest_rows(rows: int) -> float:
    return min(max(_LEAST_SHARE * rows, _FEWEST_ROWS), _MOST_SHARE * rows)


def best_cuts(
    cells: FineBins, most: int, fewest: float, digits: np.ndarray | None = None
) -> list[int]:
    """Return the first cell of each bin but the first, for at most `most` bins.

    Each bin has `fewest` rows or more. `digits` are those of the cut between each two cells.
    """
    count = len(cells.rows)
    rows, curvature, sums = (
        np.cumsum(np.insert(each, 0, 0, axis=0), axis=0)
        for each in (cells.rows, cells.curvature, cells.sums)
    )
    # gains[i, j] is for one bin of the cells from i up to j, less the cost of cutting at i.
    gains = _gain(sums - sums[:, None], curvature - curvature[:, None])
    gains[rows - rows[:, None] < max(fewest, 1)] = -np.inf
    by_digit = _DIGIT_COST + _DIGIT_SHARE * cells.gain
    gains[1:count] -= CUT_COST + (0 if digits is None else by_digit * digits[:, None])
    best, starts = [gains[0]], []
    for _ in range(most - 1):
        extended = best[-1][:, None] + gains
        starts.append(extended.argmax(axis=0))
        best.append(extended.max(axis=0))
    cuts = [count]
    for start in reversed(starts[: int(np.argmax([each[count] for each in best]))]):
        cuts.append(int(start[cuts[-1]]))
    return cuts[:0:-1]


def round_cuts(knots: np.ndarray, *, are_days: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the roundest value above each knot and up to the next, and its number of digits.

    Digits that all the knots share don't count, as the first two of a year.
    """
    found = [
        (_round_day if are_days else _round_number)(*ends) for ends in pairwise(knots.tolist())
    ]
    cuts, digits = np.reshape(found, (-1, 2)).T
    reach = np.abs(np.median(knots)) / (np.ptp(knots) or 1)
    return cuts, np.maximum(digits - (0 if are_days else math.log10(max(reach, 1))), 0)


def _round_number(low: float, high: float) -> tuple[float, float]:
    """50 has no further digit, 45 has half of one, and 47 has one."""
    if low < 0 <= high:
        return 0.0, 0.0
    first = math.floor(math.log10(max(abs(low), abs(high))))
    for further in range(16):
        for multiple in (5, 1) if further else (1,):
            step = multiple * 10.0 ** (first - further)
            middle = round((low + high) / 2 / step)
            for count in (middle, middle + 1, middle - 1):
                if low < (cut := float(f"{count * multiple}e{first - further}")) <= high:
                    return cut, further - (multiple > 1) / 2
    return high, 16.0


def _round_day(low: float, high: float) -> tuple[float, float]:
    """The start of a year is roundest, then that of a month, a day, an hour and a minute."""
    for digits, unit in enumerate("YMDhm"):
        moment = np.datetime64(round(high * 86_400), "s").astype(f"datetime64[{unit}]")
        if low < (cut := moment.astype("datetime64[s]").astype(np.int64) / 86_400) <= high:
            return float(cut), digits / 2
    return high, 3.0

"""A scorecard divides a column into slots, and each row has a position among them."""

from dataclasses import dataclass

import numpy as np

UNSEEN = -1.0
"""The position of a value that has no slot. It scores 0 in every term that it takes part in."""

FEWEST_KNOTS, MOST_KNOTS = 8, 128
_KNOTS_IN_ALL = 8192
# A long and narrow table affords finer curves, as a date needs where each week differs.
_ROWS_A_FINE_KNOT, _FINE_KNOTS_IN_ALL, _MOST_FINE_KNOTS = 80, 2048, 256


@dataclass(frozen=True, eq=False)
class Axis:
    """An axis lists a column's slots.

    A number has a slot for each knot, then perhaps one for missing cells, and then one for each
    special code. A category has no knots.
    """

    name: str
    knots: np.ndarray  # (knots,) float64, rising
    size: int
    is_stepped: bool = False  # Each knot then starts a bin, and nothing lies between two slots.

    def locate(self, values: np.ndarray) -> np.ndarray:
        """Return each value's position: a fractional index among the knots. NaN means missing."""
        count = len(self.knots)
        between = np.interp(values, self.knots, np.arange(count)) if count else 0.0
        between = np.floor(between) if self.is_stepped else between
        missing = count if self.size > count else UNSEEN
        return np.where(np.isnan(values), missing, between).astype(np.float32)


def knot_count(rows: int, columns: int) -> int:
    """Return how many knots a number may have: about √rows, if the table's width allows."""
    wanted = min(round(rows**0.5), _KNOTS_IN_ALL // max(columns, 1))
    fine = min(rows // _ROWS_A_FINE_KNOT, _FINE_KNOTS_IN_ALL // max(columns, 1), _MOST_FINE_KNOTS)
    return max(min(wanted, MOST_KNOTS), fine, FEWEST_KNOTS)


def choose_knots(values: np.ndarray, most: int = MOST_KNOTS) -> np.ndarray:
    """Choose at most `most` of the finite values, in rising order, including both extremes.

    Three quarters are quantiles of the rows. The rest, and any that ties leave unused, are
    quantiles of the other distinct values, which finds the spikes in a column that is mostly 0.
    """
    # Adding 0 turns −0 into 0.
    ordered = np.sort(values[np.isfinite(values)]).astype(np.float64) + 0.0
    distinct = np.unique(ordered)
    if len(distinct) <= most:
        return distinct
    of_rows = np.unique(ordered[_spread(len(ordered), max(3 * most // 4, 2))])
    others = np.setdiff1d(distinct, of_rows, assume_unique=True)
    return np.union1d(of_rows, others[_spread(len(others), most - len(of_rows) + 2)[1:-1]])


def _spread(length: int, count: int) -> np.ndarray:
    return np.linspace(0, length - 1, count).round().astype(np.intp)

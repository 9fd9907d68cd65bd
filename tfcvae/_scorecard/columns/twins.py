"""Find twins, which are columns that say what another column already says."""

from collections.abc import Collection, Mapping

import numpy as np

from tfcvae._model.cards.card import interpolate
from tfcvae._scorecard.columns.design import Table, line_basis
from tfcvae._scorecard.columns.evidence import Promise
from tfcvae._scorecard.columns.prior import places

_ALIKE = 0.95
_ROWS = 8192


def find_twins(
    table: Table, promises: Mapping[int, Promise], preferred: Collection[int]
) -> dict[int, int]:
    """Map each redundant column to the column that stands for it.

    Columns are twins if their ranks, or the points that each would give alone, are correlated.
    The one that stays is a preferred one, else the one with more evidence, else the earlier.
    """
    order = sorted(promises, key=lambda c: (c not in preferred, -round(promises[c].evidence, 2), c))
    sample = table.by_column[order, :: -(-len(table.weights) // _ROWS)]
    points, ranks = np.zeros((2, *sample.shape), np.float32)
    for index, (column, positions) in enumerate(zip(order, sample, strict=True)):
        points[index] = _unit(interpolate(promises[column].points, positions))
        if knots := len(table.axes[column].knots):
            u = places(line_basis(positions, table.axes[column].size).rows[:knots])
            ranks[index] = _unit(interpolate(np.append(u, 0.5), positions, 0.5))

    twins: dict[int, int] = {}
    is_free = np.ones(len(order), bool)
    for start in range(0, len(order), 512):  # Blocks avoid a matrix of all columns by all columns.
        some = slice(start, start + 512)
        alike = np.maximum(points[some] @ points.T, np.abs(ranks[some] @ ranks.T)) > _ALIKE
        for index, is_alike in enumerate(alike, start):
            if is_free[index]:
                is_free[index] = False
                twins |= {order[twin]: order[index] for twin in np.flatnonzero(is_alike & is_free)}
                is_free &= ~is_alike
    return twins


def _unit(values: np.ndarray) -> np.ndarray:
    values = values - values.mean()
    return values / (np.linalg.norm(values) + 1e-9)

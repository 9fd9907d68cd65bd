"""Build the grids of pairs of columns, and rank all pairs quickly."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tfcvae._data.schema.axes import UNSEEN
from tfcvae._model.cards.card import Side
from tfcvae._scorecard.columns import prior
from tfcvae._scorecard.columns.design import Basis, Block, Table, grid_basis, line_basis
from tfcvae._scorecard.columns.evidence import SCALES, gain

GRID_KNOTS = (8, 16, 24)
"""A side of a pair starts with the first of these many knots, and may be refined to the others."""
GRID_CATEGORIES = 12  # A category has this many slots at first, and later as many as a number.
_DIRECTIONS = 5
_ROWS_AT_ONCE = 8192


def number_side(knots: np.ndarray, rows: np.ndarray, most: int) -> Side:
    """Choose a number's grid knots, at about even places among the `rows` at its slots."""
    count = len(knots)
    chosen = np.flatnonzero(rows[:count])
    if len(chosen) > most:
        u = prior.places(rows[:count])[chosen]
        nearest = np.abs(u[:, None] - np.linspace(0, 1, most)).argmin(axis=0)
        chosen = chosen[np.unique(nearest)]
    table = np.interp(knots, knots[chosen], np.arange(len(chosen)))
    is_seen = rows[count:] > 0
    apart = np.where(is_seen, len(chosen) + np.cumsum(is_seen) - 1, UNSEEN)
    return Side(chosen, np.append(table, apart))


def category_side(rows: np.ndarray, most: int) -> Side:
    """Give a slot to each of the commonest categories, and the last slot to all the others."""
    rank = np.argsort(np.argsort(-rows, kind="stable"))
    table = np.where(rows > 0, np.minimum(rank, max(most, GRID_CATEGORIES) - 1), UNSEEN)
    return Side(np.empty(0, np.intp), table)


@dataclass(frozen=True, eq=False)
class Factor:
    """A factor is a column, prepared to be one half of any pair."""

    knots: int  # the most that it was allowed
    side: Side
    basis: Basis
    kernels: np.ndarray  # (k, grid slots, grid slots)
    directions: np.ndarray  # (grid slots, _DIRECTIONS): the prior's largest, at the prior's scale


def make_factor(table: Table, column: int, knots: int = GRID_KNOTS[0]) -> Factor:
    axis, positions = table.axes[column], table.by_column[column]
    rows = line_basis(positions, axis.size).rows
    is_number = rows[: len(axis.knots)].any()
    most = axis.size if axis.is_stepped else knots  # Bins are few, and each keeps its own slot.
    side = number_side(axis.knots, rows, most) if is_number else category_side(rows, most)
    basis = line_basis(side.locate(positions).astype(np.float32), side.size)
    kernels = prior.side_kernels(basis.rows, len(side.knots))

    root = np.linalg.cholesky(prior.covariance(kernels, prior.MIX[: len(kernels)]))
    rotation = np.linalg.eigh(root.T @ basis.gram(table.weights) @ root)[1]
    directions = np.zeros((side.size, _DIRECTIONS), np.float32)
    directions[:, : side.size] = (root @ rotation)[:, ::-1][:, :_DIRECTIONS]
    return Factor(knots, side, basis, kernels, directions)


def pair_block(factors: Mapping[int, Factor], columns: tuple[int, int]) -> Block:
    first, second = (factors[column] for column in columns)
    basis = grid_basis(first.basis, second.basis)
    kernels = prior.pair_kernels(first.kernels, second.kernels, basis.rows)
    return Block(columns, (first.side, second.side), basis, kernels, (first.knots, second.knots))


def rank_pairs(
    factors: Mapping[int, Factor], residual: np.ndarray, curvature: np.ndarray
) -> dict[tuple[int, int], float]:
    """Return every pair's rough evidence, the best first.

    F holds each row's values along every column's few directions, side by side. With the residuals
    r and curvatures W, the products of two columns' directions have the gradients Fᵀdiag(r)F and
    the information (F²)ᵀWF². So two matrix products serve all pairs.
    """
    columns = sorted(factors)
    width = len(columns) * _DIRECTIONS
    score, information = np.zeros((2, width, width))
    for start in range(0, len(residual), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        features = np.hstack(
            [factors[c].basis.matrix[rows] @ factors[c].directions for c in columns]
        )
        score += features.T @ (features * residual[rows, None])
        squares = features**2 * np.sqrt(curvature[rows, None])
        information += squares.T @ squares
    shape = (len(columns), _DIRECTIONS) * 2
    gains = [gain(score, information, scale).reshape(shape).sum(axis=(1, 3)) for scale in SCALES]
    best = np.max(gains, axis=0)
    pairs = sorted(zip(*np.triu_indices(len(columns), 1), strict=True), key=lambda ij: -best[ij])
    return {(columns[i], columns[j]): float(best[i, j]) for i, j in pairs}

"""Build the design matrix X, which has one sparse block for each term.

A row's points are interpolated between those of the slots around it. The package's docstring
defines the symbols.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse

from tfcvae._data.rows import effective_weights
from tfcvae._data.schema.axes import Axis
from tfcvae._losses.base import Loss
from tfcvae._losses.logistic import LOGISTIC
from tfcvae._model.cards.card import Side
from tfcvae._scorecard.columns import prior


@dataclass(frozen=True, eq=False)
class Basis:
    """A basis is one block of X. Every row touches the same few `offsets` from its first slot."""

    matrix: sparse.csr_array  # (rows, slots) float32
    offsets: tuple[int, ...]

    @property
    def size(self) -> int:
        return self.matrix.shape[1]

    @property
    def first(self) -> np.ndarray:
        """Return the first slot that each row touches, (rows,)."""
        return self.matrix.indices[:: len(self.offsets)]

    @property
    def shares(self) -> np.ndarray:
        """Return each row's share in each slot that it touches, (offsets, rows)."""
        return self.matrix.data.reshape(-1, len(self.offsets)).T

    @cached_property
    def rows(self) -> np.ndarray:
        """Return Xᵀ1, the number of rows at each slot, (slots,)."""
        return np.bincount(self.matrix.indices, self.matrix.data, self.size)

    @cached_property
    def _transposed(self) -> sparse.csc_array:
        return self.matrix.T

    def spread(self, points: np.ndarray) -> np.ndarray:
        """Return Xw, each row's points, (rows,), from the slots' points w."""
        return self.matrix @ points.astype(np.float32)

    def gather(self, by_row: np.ndarray) -> np.ndarray:
        """Return Xᵀr, each slot's sum of the float32 values r that `by_row` gives the rows."""
        return self._transposed @ by_row

    def gram(self, curvature: np.ndarray) -> np.ndarray:
        """Return XᵀWX, (slots, slots), where W has the rows' `curvature` on its diagonal."""
        gram = np.zeros((self.size, self.size))
        first, shares = self.first.astype(np.intp), self.shares
        weighted = [curvature * share for share in shares]
        cells = np.arange(self.size - self.offsets[-1])
        for a, b in combinations_with_replacement(range(len(shares)), 2):
            sums = np.bincount(first, weighted[a] * shares[b], len(cells))
            gram[cells + self.offsets[a], cells + self.offsets[b]] += sums
        return gram + np.triu(gram, 1).T


def _basis(
    first: np.ndarray, shares: Sequence[np.ndarray], offsets: Sequence[int], size: int
) -> Basis:
    data = np.stack(shares, axis=1, dtype=np.float32).ravel()
    slots = np.stack([first + offset for offset in offsets], axis=1, dtype=np.int32).ravel()
    starts = np.arange(0, len(data) + 1, len(offsets), dtype=np.int32)
    return Basis(sparse.csr_array((data, slots, starts), (len(first), size)), tuple(offsets))


def line_basis(positions: np.ndarray, size: int) -> Basis:
    """Return a basis that interpolates linearly, or is one-hot if every position is whole.

    A row with an unseen value is all zeros.
    """
    seen = positions >= 0
    first = np.maximum(positions, 0).astype(np.int32)
    if not (positions > first).any():
        return _basis(first, [seen], [0], size)
    first = np.minimum(first, size - 2)
    beyond = (positions - first) * seen
    return _basis(first, [seen - beyond, beyond], [0, 1], size)


def grid_basis(down: Basis, across: Basis) -> Basis:
    """Return a pair's basis, in which each row is the Kronecker product of its two columns'."""
    return _basis(
        down.first * across.size + across.first,
        [a * b for a in down.shares for b in across.shares],
        [a * across.size + b for a in down.offsets for b in across.offsets],
        down.size * across.size,
    )


@dataclass(frozen=True, eq=False)
class Block:
    """A block is a term before it is fitted. The base is the block with no columns."""

    columns: tuple[int, ...]
    sides: tuple[Side, ...]
    basis: Basis
    kernels: np.ndarray  # (k, slots, slots)
    grid: tuple[int, ...] = ()  # the most knots that each side of a pair was allowed

    @property
    def mix(self) -> np.ndarray:
        return prior.MIX[: len(self.kernels)]


def base_block(rows: int) -> Block:
    return Block((), (), line_basis(np.zeros(rows), 1), np.ones((1, 1, 1)))


@dataclass(frozen=True, eq=False)
class Table:
    """A table holds the rows that one card is fitted to."""

    by_column: np.ndarray  # (columns, rows) positions
    axes: Sequence[Axis]
    labels: np.ndarray  # (rows,), standardised
    weights: np.ndarray  # (rows,) float32: the effective weights, times `sizes`
    sizes: np.ndarray  # (rows,): each row's exposure over the mean, or 1
    order: np.ndarray  # (rows,): where each row stood among those that were given
    loss: Loss
    units: tuple[float, float]  # the factor and the offset that turn a total into the label's own
    dispersion: float = 1.0  # φ

    def head(self, rows: int) -> "Table":
        """Return the first rows, which are a random sample."""
        own = {name: getattr(self, name)[:rows] for name in ("labels", "weights", "sizes", "order")}
        return replace(self, by_column=self.by_column[:, :rows], **own)

    def block(self, column: int) -> Block:
        axis = self.axes[column]
        basis = line_basis(self.by_column[column], axis.size)
        return Block((column,), (), basis, prior.column_kernels(basis.rows, len(axis.knots)))


def make_table(
    positions: np.ndarray,
    axes: Sequence[Axis],
    labels: np.ndarray,
    weights: np.ndarray,
    loss: Loss = LOGISTIC,
    exposure: np.ndarray | None = None,
) -> Table:
    """Return the rows in order of a hash of their contents.

    They are thus shuffled, and in the same order however they came. With an `exposure`, `labels`
    are amounts for each unit of it, and a row counts for as many units as it has.
    """
    sizes = np.ones(len(labels)) if exposure is None else exposure / exposure.mean()
    keys = np.zeros(len(labels), np.uint64)
    for values in (*positions.T, labels, sizes, (weights / weights.max()).round(4)):
        keys += values.astype(np.float32).view(np.uint32)
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    order = np.argsort(keys)
    by_column = np.ascontiguousarray(positions[order].T, dtype=np.float32)
    scaled = effective_weights(weights[order].astype(np.float64)) * sizes[order]
    standard, factor, offset = loss.standardised(labels[order].astype(float), scaled)
    rows = standard, scaled.astype(np.float32), sizes[order], order
    return Table(by_column, axes, *rows, loss, (factor, offset))

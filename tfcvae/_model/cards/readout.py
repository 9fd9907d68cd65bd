"""Read each column's position on its axis from the model's tensor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from tfcvae._batches import RowArray, flat_chunks
from tfcvae._data import Rows, Schema
from tfcvae._data.schema.axes import UNSEEN
from tfcvae._data.schema.scales import Scale


@dataclass(frozen=True, eq=False)
class Readout:
    """A position is its column's `offset` plus a sum of ramps over the tensor's features.

    That one form reads a one-hot category, a table's number, which the tensor holds as a position
    already, and an array's, which has a ramp from each knot to the next.
    """

    column: np.ndarray  # (ramps,), as are the next four
    feature: np.ndarray
    start: np.ndarray
    width: np.ndarray
    height: np.ndarray
    offset: np.ndarray  # (columns,)

    @classmethod
    def of(cls, scales: Sequence[Scale]) -> Self:
        """Build the readout of these columns. A category that raises no ramp reads as unseen."""
        column = np.repeat(np.arange(len(scales)), [len(scale.ramps) for scale in scales])
        flat = np.reshape([ramp for scale in scales for ramp in scale.ramps], (-1, 4))
        start, stop, height = flat[:, 1:].T.astype(np.float32)
        offset = np.array([0 if scale.knots else UNSEEN for scale in scales], np.float32)
        return cls(column, flat[:, 0].astype(np.int64), start, stop - start, height, offset)

    @cached_property
    def _sums(self) -> sparse.csr_array:
        shape = len(self.offset), len(self.column)
        return sparse.csr_array((self.height, (self.column, np.arange(shape[1]))), shape)

    def positions(self, x: RowArray) -> np.ndarray:
        """Return the positions as float32, (rows, columns)."""
        return np.concatenate([*map(self._of_batch, flat_chunks(x))])

    def _of_batch(self, flat: np.ndarray) -> np.ndarray:
        risen = (flat.T[self.feature] - self.start[:, None]) / self.width[:, None]
        return (self._sums @ risen.clip(0, 1, out=risen)).T + self.offset


def positions_of(schema: Schema, rows: Rows) -> np.ndarray:
    """Return where each cell of `rows` lies on its column's axis, (rows, columns)."""
    return Readout.of(schema.scales).positions(schema.transform(rows.inputs, quiet=True))

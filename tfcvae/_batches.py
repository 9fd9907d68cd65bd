"""Read the model's tensor, which may be dense, sparse or on disk, in dense batches."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from scipy import sparse

_NUMBERS_A_BATCH = 2**20


class RowArray(Protocol):
    """This is an array, a CSR matrix or a `SpooledArray`, indexed by a slice or row numbers."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any, /) -> np.ndarray: ...


def dense(rows: RowArray) -> np.ndarray:
    """Return a batch as the model takes it: uint8 as it is, anything else as float32."""
    array = rows.toarray() if isinstance(rows, sparse.sparray | sparse.spmatrix) else rows
    array = np.asarray(array)
    return array if array.dtype == np.uint8 else array.astype(np.float32, copy=False)


def rows_a_batch(row_shape: tuple[int, ...]) -> int:
    return int(np.clip(_NUMBERS_A_BATCH // math.prod(row_shape), 32, 4096))


def chunks(rows: RowArray, size: int | None = None) -> Iterator[np.ndarray]:
    """Yield dense batches in order, by default of about a million numbers each."""
    size = size or rows_a_batch(rows.shape[1:])
    for start in range(0, rows.shape[0], size):
        yield dense(rows[start : start + size])


def flat_chunks(rows: RowArray) -> Iterator[np.ndarray]:
    """Yield batches as float32 (rows, features), with 8-bit pixels scaled to lie from 0 to 1."""
    for batch in chunks(rows):
        flat = batch.reshape(len(batch), -1)
        yield flat / np.float32(255) if flat.dtype == np.uint8 else flat


def flattened(rows: RowArray) -> np.ndarray:
    return np.concatenate(list(flat_chunks(rows)))

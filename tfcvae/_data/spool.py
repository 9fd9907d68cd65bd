"""Keep rows in a temporary file, so that memory doesn't grow with their number."""

import math
import tempfile
import threading
import weakref

import numpy as np
from numpy.typing import DTypeLike

from tfcvae._errors import InputError, printable


class Spool:
    """A spool is an unnamed file of equal rows.

    It isn't mapped, as mapped pages count as memory.
    """

    def __init__(self, row_shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.row_shape, self.dtype, self.count = row_shape, np.dtype(dtype), 0
        self._row_bytes = math.prod(row_shape) * self.dtype.itemsize
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def append(self, rows: np.ndarray) -> None:
        rest = memoryview(np.ascontiguousarray(rows, self.dtype).tobytes())
        with self._lock:
            self._file.seek(self.count * self._row_bytes)
            try:
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError as error:
                raise InputError(
                    f"Its rows wait in {printable(tempfile.gettempdir())}, which can't take them: "
                    f"{error.strerror}. Set TMPDIR to a folder with more room."
                ) from error
            self.count += len(rows)

    def read(self, indices: np.ndarray) -> np.ndarray:
        rows = np.empty((len(indices), self._row_bytes), np.uint8)
        with self._lock:
            for row, index in zip(rows, indices.tolist(), strict=True):
                self._file.seek(index * self._row_bytes)
                self._file.readinto(row.data)
        return rows.view(self.dtype).reshape(len(indices), *self.row_shape)


class SpooledArray:
    """This array stands for some of a spool's rows, and reads them when it is indexed."""

    def __init__(self, spool: Spool, indices: np.ndarray | None = None) -> None:
        self._spool = spool
        self._indices = np.arange(spool.count) if indices is None else indices
        self.shape = (len(self._indices), *spool.row_shape)
        self.dtype, self.ndim = spool.dtype, len(self.shape)

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, key: int | slice | np.ndarray) -> np.ndarray:
        indices = self._indices[key]
        return self._spool.read(np.ravel(indices)).reshape(*np.shape(indices), *self.shape[1:])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def select(self, indices: np.ndarray) -> "SpooledArray":
        """Select rows as indexing does, but without reading them."""
        return SpooledArray(self._spool, self._indices[indices])


def joined(arrays: list[np.ndarray | SpooledArray]) -> SpooledArray:
    """Copy the rows of several arrays into a new spool, a few at a time."""
    spool = Spool(arrays[0].shape[1:], arrays[0].dtype)
    for array in arrays:
        for start in range(0, len(array), 64):
            spool.append(array[start : start + 64])
    return SpooledArray(spool)

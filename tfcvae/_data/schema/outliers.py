"""Find outliers that would set a column's scale, such as a slip or a code for "missing"."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

_GAP = 100


def tame(numbers: np.ndarray) -> np.ndarray:
    """Return which numbers lie before a hundredfold jump in distance from the middle.

    A long tail has no such jump. Nor does it count unless far more cells vary before it than lie
    beyond it: in a column of mostly zeros, the large values are what there is to learn from.
    """
    distinct = np.unique(numbers)
    middle = distinct[len(distinct) // 2]
    steps = np.sort(np.abs(distinct - middle))[max(len(distinct) // 2, 1) :]
    for edge in steps[:-1][steps[1:] > _GAP * steps[:-1]]:
        near = np.abs(numbers - middle) <= edge
        if 2 * (~near).sum() < (numbers[near] != np.median(numbers[near])).sum():
            return near
    return np.ones(len(numbers), bool)


def tamed_columns(matrix: np.ndarray | sparse.csr_matrix) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the index and the `tame` values of each column that has outliers."""
    # Sorting every column of a large matrix would be slow, and few have the range for a jump.
    if isinstance(matrix, np.ndarray):
        low, high = np.quantile(matrix[:: len(matrix) // 500 + 1].astype(float), [0.4, 0.6], axis=0)
        least, most = high - low, matrix.max(axis=0).astype(float) - matrix.min(axis=0)
    else:
        matrix = sparse.csc_matrix(matrix)
        sizes = abs(matrix)
        least, most = (m.toarray()[0] for m in (sizes.min(0, explicit=True), sizes.max(0)))
    for index in np.flatnonzero(most / _GAP > least / 4):
        column = matrix[:, index]
        numbers = (column if isinstance(column, np.ndarray) else column.toarray()).astype(float)
        if not (near := tame(numbers.ravel())).all():
            yield int(index), numbers.ravel()[near]

"""Make endless noisy copies of the rows, each with the place where it should land.

A sparse tree that sees only the rows picks the columns that happen to suit them. The copies make it
pick those that hold for new rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from tfcvae._batches import dense
from tfcvae._model.trees.oblique import Matrix

_BATCH = 512
_BATCHES_AT_ONCE = 16
_MOST_DROPPED_WORDS, _BORROWED_WORDS = 0.6, 0.3
_NEIGHBOURS = 5
_FURTHEST_MOVE = 0.4  # This is a share of the way to a neighbour.
_MOST_DROPPED_COLUMNS = 0.1
_SAMPLE = 2000


@dataclass(frozen=True, eq=False)
class Copies:
    """Copies may be shifted against the rows: `mean` is where the rows' mean lies among them."""

    mean: np.ndarray  # (columns,)
    batches: Iterator[tuple[Matrix, np.ndarray]]  # float32 (batch, columns) and (batch, 2)


def is_bag_of_words(x: Matrix) -> bool:
    """Return whether rows are mostly zeros and never negative, as counts and tf-idf are."""
    present = np.count_nonzero(x) if isinstance(x, np.ndarray) else x.nnz
    return bool(present < 0.5 * x.shape[0] * x.shape[1] and x.min() >= 0)


def word_copies(
    bags: sparse.csr_matrix,
    columns: np.ndarray,
    teacher: Callable[[Matrix], np.ndarray],
    rng: np.random.Generator,
) -> Copies:
    """A text loses some of its words and takes some of another's, and `teacher` places it."""
    bags, size = bags.astype(np.float32), _BATCH * _BATCHES_AT_ONCE

    def batches() -> Iterator[tuple[Matrix, np.ndarray]]:
        while True:
            own, other = (bags[rng.integers(bags.shape[0], size=size)] for _ in range(2))
            length = row_norms(own)
            dropped = np.repeat(rng.uniform(0, _MOST_DROPPED_WORDS, size), np.diff(own.indptr))
            own.data *= rng.random(own.nnz) > dropped
            other.data *= rng.random(other.nnz) < _BORROWED_WORDS
            mixed = own + other
            mixed.data *= np.repeat(length / (row_norms(mixed) + 1e-20), np.diff(mixed.indptr))
            z, mixed = teacher(mixed).astype(np.float32), mixed[:, columns]
            for start in range(0, size, _BATCH):
                yield mixed[start : start + _BATCH], z[start : start + _BATCH]

    return Copies(np.asarray(bags.mean(axis=0)).ravel()[columns], batches())


def neighbour_copies(
    x: Matrix,
    columns: np.ndarray,
    affinities: sparse.csr_matrix,
    z: np.ndarray,
    rng: np.random.Generator,
) -> Copies:
    """A row moves towards a neighbour, some columns fall to their medians, and it keeps its `z`."""
    x = x.take(columns, axis=1) if isinstance(x, np.ndarray) else x[:, columns]
    nearest, z = _nearest(affinities), z.astype(np.float32)
    sample = rng.integers(len(z), size=_SAMPLE)
    seen = dense(x[sample])
    median = np.median(seen, axis=0)
    # In a narrow table one lost column would carry a row far past its neighbours.
    apart = np.sum((seen - dense(x[nearest[sample, -1]])) ** 2)
    dropped = min(_MOST_DROPPED_COLUMNS, apart / (2 * np.sum((seen - median) ** 2) + 1e-20))
    lowest_kept = int(256 * dropped)

    def batches() -> Iterator[tuple[Matrix, np.ndarray]]:
        while True:
            rows = rng.integers(len(z), size=_BATCH)
            copy = dense(x[rows])
            move = dense(x[nearest[rows, rng.integers(_NEIGHBOURS, size=_BATCH)]])
            move -= copy
            move *= rng.uniform(0, _FURTHEST_MOVE, (_BATCH, 1)).astype(np.float32)
            copy += move
            copy -= median
            copy *= np.frombuffer(rng.bytes(copy.size), np.uint8).reshape(copy.shape) >= lowest_kept
            copy *= 256 / (256 - lowest_kept)
            yield copy, z[rows]

    return Copies(np.asarray(x.mean(axis=0)).ravel() - median, batches())


def _nearest(affinities: sparse.csr_matrix) -> np.ndarray:
    """Return the rows that attract each row most. A row with too few repeats them."""
    nearest = np.empty((affinities.shape[0], _NEIGHBOURS), int)
    for row in range(len(nearest)):
        own = slice(*affinities.indptr[row : row + 2])
        order = np.argsort(-affinities.data[own], kind="stable")
        nearest[row] = np.resize(affinities.indices[own][order], _NEIGHBOURS)
    return nearest

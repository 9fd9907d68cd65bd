"""Draw the bounded sample of rows that refits and calibration read."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse

from tfcvae._batches import RowArray
from tfcvae._cvae.model.inputs import UNLABELLED

_ROWS_A_CLASS = 20
_MAX_NUMBERS = 2**27


@dataclass(frozen=True)
class Sample:
    """A sample holds labelled rows, with every class present however rare it is."""

    x: RowArray
    labels: np.ndarray
    weights: np.ndarray  # each row's weight in the loss
    class_rows: np.ndarray  # (classes,): each class's rows in all the data that was read

    @property
    def stands_for(self) -> np.ndarray:
        """Return how many rows of the data each row of the sample stands for."""
        return self.class_rows[self.labels] / np.bincount(self.labels)[self.labels]

    @property
    def importance(self) -> np.ndarray:
        return self.weights * self.stands_for

    def class_means(self, batches: Iterable[np.ndarray]) -> np.ndarray:
        """Return each class's mean of values that come in batches, with a row for each of `x`."""
        return means_by(self.labels, self.importance, batches, len(self.class_rows))

    def relabelled(self, labels: np.ndarray) -> Self:
        rows = np.bincount(labels, self.stands_for, len(self.class_rows))
        return replace(self, labels=labels, class_rows=rows)


def means_by(
    groups: np.ndarray, weights: np.ndarray, batches: Iterable[np.ndarray], count: int
) -> np.ndarray:
    """Return each group's weighted mean of rows that come in batches, or 0, (count, features)."""
    shares = weights / np.maximum(np.bincount(groups, weights), 1e-300)[groups]
    averaging = scipy.sparse.csc_array(
        (shares, (groups, np.arange(len(groups)))), (count, len(groups))
    )
    total, start = np.zeros((count, 1)), 0
    for batch in batches:
        total = total + averaging[:, start : start + len(batch)] @ batch.reshape(len(batch), -1)
        start += len(batch)
    return total


def choose(labels: np.ndarray, lots: np.ndarray, limit: int, shape: tuple[int, ...]) -> np.ndarray:
    """Choose the `limit` labelled rows with the lowest random `lots`, and each class's lowest."""
    order = np.argsort(lots)
    order = order[labels[order] != UNLABELLED]
    chosen = np.arange(len(order)) < min(limit, _MAX_NUMBERS // math.prod(shape))
    by_class = np.argsort(labels[order], kind="stable")
    sorted_labels = labels[order][by_class]
    rank = np.arange(len(order)) - np.searchsorted(sorted_labels, sorted_labels)
    chosen[by_class[rank < _ROWS_A_CLASS]] = True
    return np.sort(order[chosen])


@dataclass(frozen=True)
class Sampler:
    """A sampler draws about `limit` of the labelled rows whose weight is above zero."""

    num_classes: int
    limit: int
    seed: int

    def of_arrays(self, x: RowArray, labels: np.ndarray, weights: np.ndarray) -> Sample:
        labels, random = np.where(weights > 0, labels, UNLABELLED), np.random.default_rng(self.seed)
        rows = choose(labels, random.random(len(labels)), self.limit, x.shape[1:])
        return Sample(x[rows], labels[rows], weights[rows], self._class_rows(labels))

    def of_batches(self, batches: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> Sample:
        """Keep a reservoir over one pass of `(x, labels, weights)`, so sorted streams work too."""
        random, class_rows = np.random.default_rng(self.seed), np.zeros(self.num_classes, np.int64)
        held: list[tuple[np.ndarray, ...]] = []
        numbers = rows = 0

        def thinned() -> tuple[np.ndarray, ...]:
            columns = [np.concatenate(pieces) for pieces in zip(*held, strict=True)]
            kept = choose(columns[1], columns[3], self.limit, columns[0].shape[1:])
            return tuple(column[kept] for column in columns)

        for x, labels, weights in batches:
            labels = np.where(weights > 0, labels, UNLABELLED)
            class_rows += self._class_rows(labels)
            held.append((x, labels, weights, random.random(len(labels))))
            numbers, rows = numbers + x.size, rows + len(labels)
            if rows > self.limit or numbers > _MAX_NUMBERS / 2:
                held, numbers, rows = [thinned()], 0, 0
        x, labels, weights, _ = thinned()
        return Sample(x, labels, weights, class_rows)

    def _class_rows(self, labels: np.ndarray) -> np.ndarray:
        return np.bincount(labels[labels != UNLABELLED], minlength=self.num_classes)

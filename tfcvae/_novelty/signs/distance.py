"""How far a row of the model's tensor lies from every class."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tfcvae._batches import flattened
from tfcvae._novelty.signs.base import ABOVE_ZERO, LearnedSign, Subjects

_MOST_DIRECTIONS, _ROWS_A_DIRECTION = 64, 4
_LEAST_OF_A_CLASS = 3  # The mean of fewer rows would give those rows away.
_FLOOR = 0.05  # This share of the mean variance is added in every direction.


@dataclass(frozen=True, eq=False)
class ClassDistance(LearnedSign):
    """The log of the squared Mahalanobis distance to the nearest class's mean.

    The classes share a covariance, which has its own variance along a few main directions, and
    one variance along all others. So the sign stays small for a wide tensor.
    """

    name, most_rows = "class_distance", 4_000

    centres: np.ndarray  # (classes, features); they are whitened already
    directions: np.ndarray  # (features, directions), each of length 1
    shrinkage: np.ndarray  # Whitening takes this share away along each direction.

    @classmethod
    def fit(cls, subjects: Subjects, labels: np.ndarray) -> Self:
        from sklearn.utils.extmath import randomized_svd  # `predict` should not wait for it.

        x, counts = flattened(subjects.x), np.bincount(labels)
        own = (
            x[labels == label] if n >= _LEAST_OF_A_CLASS else x for label, n in enumerate(counts)
        )
        centres = np.stack([rows.mean(axis=0) for rows in own])
        residuals = x - centres[labels]
        count = min(_MOST_DIRECTIONS, len(x) // _ROWS_A_DIRECTION, x.shape[1] - 1)
        _, lengths, directions = randomized_svd(residuals, max(count, 1), n_iter=2, random_state=0)
        main, total = np.square(lengths[:count], dtype=float), np.square(residuals).sum(dtype=float)
        floor = _FLOOR * total / x.shape[1] + ABOVE_ZERO
        rest = max(total - main.sum(), 0) / (x.shape[1] - count)
        shrinkage = 1 - np.sqrt((rest + floor) / (main + floor))
        sign = cls(centres, directions[:count].T, shrinkage.astype(np.float32))
        return replace(sign, centres=sign._whitened(np.unique(centres, axis=0)).astype(np.float32))

    def measure(self, subjects: Subjects) -> np.ndarray:
        centres, squares = self.centres.astype(float), []
        for _, batch in subjects.batches():
            white = self._whitened(batch)
            nearest = (np.square(centres).sum(axis=1) - 2 * white @ centres.T).argmin(axis=1)
            squares.append(np.square(white - centres[nearest]).sum(axis=1))
        return np.log(np.concatenate(squares) + ABOVE_ZERO)

    def _whitened(self, x: np.ndarray) -> np.ndarray:
        x = x.astype(float)
        return x - (x @ self.directions * self.shrinkage) @ self.directions.T

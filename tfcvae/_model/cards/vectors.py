"""A linear total for each class, over a vector whose dimensions mean nothing to a reader."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from tfcvae._batches import RowArray
from tfcvae._model.cards.base import Cards


@dataclass(frozen=True, eq=False)
class VectorCards(Cards):
    weights: np.ndarray  # float32 (dimensions, classes)
    bases: np.ndarray  # float32 (classes,)

    @property
    def count(self) -> int:
        return len(self.bases)

    def totals(self, x: RowArray) -> np.ndarray:
        return np.asarray(x, float) @ self.weights + self.bases

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"vector_weights": self.weights, "vector_bases": self.bases}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], sides: np.ndarray) -> Self:
        return cls(arrays["vector_weights"], arrays["vector_bases"], sides=sides)

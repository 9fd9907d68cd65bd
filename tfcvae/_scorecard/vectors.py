"""A linear score for each class, over a vector whose dimensions mean nothing to a reader.

As for words, a split compares the strongest class on each side.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from tfcvae._batches import RowArray
from tfcvae._scorecard.cards import Cards
from tfcvae._scorecard.words import split_odds
from tfcvae._tree.axis import Tree


@dataclass(frozen=True, eq=False)
class VectorCards(Cards):
    weights: np.ndarray  # float32 (dimensions, classes)
    bases: np.ndarray  # float32 (classes,)
    sides: np.ndarray  # as `sides_of` gives them

    @property
    def count(self) -> int:
        return len(self.sides)

    def totals(self, x: RowArray) -> np.ndarray:
        """(rows, classes)"""
        return np.asarray(x, float) @ self.weights + self.bases

    def split_odds(self, x: RowArray) -> np.ndarray:
        return split_odds(self.totals(x), self.sides)

    def described(self, tree: Tree) -> Tree:
        """They have no terms to name, so they are shown as a network's splits are."""
        return tree

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"vector_{name}": values for name, values in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(*(arrays[f"vector_{each.name}"] for each in fields(cls)))

"""What a tree's exact splits answer, whether they add up columns or words."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from tfcvae._batches import RowArray
from tfcvae._tree.axis import Tree


class Cards(ABC):
    """The splits that test the first `count` dimensions of the code."""

    @property
    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def split_odds(self, x: RowArray) -> np.ndarray:
        """(rows, count): the log odds of each split's right side, from the model's tensor."""

    @abstractmethod
    def described(self, tree: Tree) -> Tree:
        """The tree, knowing the main terms of each of these splits."""

    @abstractmethod
    def to_arrays(self) -> dict[str, np.ndarray]: ...

    def paths(
        self, tree: Tree, leaves: np.ndarray
    ) -> Iterator[tuple[int, int, np.ndarray, np.ndarray]]:
        """Each split, its dimension, the rows that pass it, and +1 for right or −1 for left."""
        reached = np.searchsorted(tree.leaves, leaves)
        for split in tree.splits[tree.dim[tree.splits] < self.count].tolist():
            rows = np.flatnonzero(tree.below[split, reached])
            turns = np.where(tree.below[tree.right[split], reached[rows]], 1, -1)
            yield split, int(tree.dim[split]), rows, turns

"""What a tree's exact splits answer, whether they add up columns or words."""

from abc import ABC, abstractmethod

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

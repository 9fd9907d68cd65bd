"""How the totals of cards become a tree's splits and the classes' probabilities.

Each class has a total. A split compares the largest total on its right with the largest on its
left, so the tree ends at the class with the largest total of all. The probabilities are the
softmax of the totals. Throughout, `totals` is (rows, cards).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from tfcvae._model.trees.axis import Tree

LEFT, RIGHT = -1, 1


def sides_of(tree: Tree, splits: int | None = None) -> np.ndarray:
    """(splits, classes): `LEFT`, `RIGHT`, or 0 for a class that isn't below the split.

    The splits are in the order of the dimensions that they test, of which `splits` are kept.
    """
    sides = np.zeros((len(tree.splits) if splits is None else splits, tree.num_classes), np.int64)
    for split in tree.splits[tree.dim[tree.splits] < len(sides)]:
        sides[tree.dim[split], tree.classes_below(tree.left[split])] = LEFT
        sides[tree.dim[split], tree.classes_below(tree.right[split])] = RIGHT
    return sides


def split_odds(class_totals: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """(rows, classes) → (rows, splits): the largest total on the right, less that on the left."""
    by_class = np.ascontiguousarray(class_totals.T)
    odds = [by_class[s == RIGHT].max(axis=0) - by_class[s == LEFT].max(axis=0) for s in sides]
    return np.column_stack(odds)


def strongest_on_each_side(class_totals: np.ndarray, sides: np.ndarray) -> list[np.ndarray]:
    """For each row, the class that one split's `sides` compare on the left, and on the right."""
    groups = (np.flatnonzero(sides == side) for side in (LEFT, RIGHT))
    return [classes[class_totals[:, classes].argmax(axis=1)] for classes in groups]


def runners_up(class_totals: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each row, the strongest class other than its label."""
    is_own = np.arange(class_totals.shape[1]) == labels[:, None]
    return np.where(is_own, -np.inf, class_totals).argmax(axis=1)


@dataclass(frozen=True, eq=False)
class Comparison:
    """There is a card for each class. Two classes may share one, which speaks for the right side.

    Any log odds between two classes are a sum of the cards' totals, each times a *factor* of 1, −1
    or 0. The same factors give each term's points toward those log odds.
    """

    sides: np.ndarray  # as `sides_of` gives them
    cards: int

    @property
    def is_by_class(self) -> bool:
        """Whether card `k` is that of class `k`. Otherwise it is that of split `k`."""
        return self.cards == self.sides.shape[1]

    def logits(self, totals: np.ndarray) -> np.ndarray:
        """(rows, classes): the classes' totals, whose softmax gives their probabilities."""
        return totals if self.is_by_class else totals * (self.sides == RIGHT)

    def log_probability(self, totals: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """(rows,): the log of each row's probability of its label."""
        return log_softmax(self.logits(totals), axis=1)[np.arange(len(labels)), labels]

    def split_odds(self, totals: np.ndarray) -> np.ndarray:
        """(rows, splits): the log odds of each split's right side."""
        return split_odds(totals, self.sides) if self.is_by_class else totals

    def at_split(self, totals: np.ndarray, dim: int) -> np.ndarray:
        """(rows, cards): the factors for the log odds of one split's right side."""
        if not self.is_by_class:
            return np.tile(np.eye(self.cards)[dim], (len(totals), 1))
        left, right = strongest_on_each_side(totals, self.sides[dim])
        return self._between(right, left)

    def toward(self, totals: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """(rows, cards): the factors of a row's reasons, which set its label against the next."""
        if not self.is_by_class:
            return self.sides.T[labels].astype(float)
        return self._between(labels, runners_up(totals, labels))

    def _between(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        cards = np.arange(self.cards)
        return (cards == own[:, None]).astype(float) - (cards == other[:, None])

    def cards_of(self, classes: np.ndarray) -> np.ndarray:
        """The cards that have a say in the totals of these classes."""
        return classes if self.is_by_class else np.flatnonzero(self.sides[:, classes].any(axis=1))

    def cards_at(self, dim: int) -> np.ndarray:
        """The cards that one split may compare."""
        return np.flatnonzero(self.sides[dim]) if self.is_by_class else np.array([dim])

"""The first of the two models: a tree whose splits are decided by cards, in NumPy alone."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from tfcvae._batches import RowArray
from tfcvae._model.cards.base import Cards
from tfcvae._model.cards.comparison import Comparison
from tfcvae._model.predictor import Decisions, Predictor
from tfcvae._model.trees.axis import Tree
from tfcvae._model.trees.cutoff import Cutoff

_JUST_BELOW = np.float32(1 - 1e-6)


class CardTree(Predictor):
    """The tree has a leaf for each class, and each split tests its own log odds against 0."""

    cards: Cards

    def __init__(self, tree: Tree, cards: Cards, row_shape: tuple[int, ...]) -> None:
        self.tree, self.cards, self.row_shape = cards.described(tree), cards, row_shape

    def decide(self, x: RowArray) -> "CardDecisions":
        return CardDecisions(self.tree, self.cards.comparison, self.cards.totals(x))

    def with_tree(self, tree: Tree) -> Self:
        return type(self)(tree, self.cards, self.row_shape)

    def cut(self, positive: int, probability: float) -> Self:
        """The same model, which gives the class `positive` above this probability."""
        cutoff, on_the_right = Cutoff(positive, probability), self.tree.label[self.tree.right[0]]
        cutoff = replace(cutoff, offset=float(cutoff.log_odds(on_the_right)))
        return self.with_tree(replace(self.tree, cutoff=cutoff))


@dataclass(frozen=True, eq=False)
class CardDecisions(Decisions):
    tree: Tree
    comparison: Comparison
    totals: np.ndarray  # (rows, cards)

    @cached_property
    def values(self) -> np.ndarray:  # type: ignore[override]
        return self.comparison.split_odds(self.totals)

    @cached_property
    def logits(self) -> np.ndarray:
        return self.comparison.logits(self.totals)

    @cached_property
    def leaves(self) -> np.ndarray:
        if self.tree.cutoff is None:
            return self._likeliest_leaves
        goes_right = self.values[:, 0] > self.tree.points_needed(0)
        return np.where(goes_right, self.tree.right[0], self.tree.left[0])

    @cached_property
    def _likeliest_leaves(self) -> np.ndarray:
        """Of classes that tie, the splits choose the one furthest left, whose id is the least."""
        leaves = self.tree.leaves
        return leaves[self.logits[:, self.tree.label[leaves]].argmax(axis=1)]

    @cached_property
    def probabilities(self) -> np.ndarray:
        """A class that ties with the leaf's comes just after it, so that `argmax` agrees."""
        values = softmax(self.logits, axis=1).astype(np.float32)
        at_leaf = np.arange(len(values)), self.tree.label[self._likeliest_leaves]
        top = values[at_leaf]
        values = np.minimum(values, top[:, None] * _JUST_BELOW)
        values[at_leaf] = top
        return values

    def threshold_for(self, row: int, node: int) -> float:
        return self.tree.points_needed(int(self.tree.parent[node]))

    def spread_of(self, row: int, dim: int) -> float:
        return 1.0

    def points_of(self, row: int, dim: int) -> float:
        return float(self.values[row, dim])

"""The cards of a stored model, in any format.

In format 2, a class's probability was the product of the sigmoids on the way to its leaf, and
columns and parts had a card for each split. No card a class gives those leaves, so such models
keep their own way of comparing classes.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.special import log_expit

from tfcvae._model.cards.base import Cards
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.cards.comparison import LEFT, RIGHT, Comparison, sides_of
from tfcvae._model.cards.vectors import VectorCards
from tfcvae._model.cards.words import WordCards
from tfcvae._model.trees.axis import Tree

# Each kind of cards, by an array that only it writes.
_KINDS: dict[str, type[Cards]] = {
    "word_terms": WordCards,
    "vector_weights": VectorCards,
    "cards": ColumnCards,
}

_Cards = TypeVar("_Cards", bound=Cards)


class AlongThePath(Comparison):
    """The comparison of format 2, with a card for each class or for each split."""

    def logits(self, totals: np.ndarray) -> np.ndarray:
        odds = self.split_odds(totals)
        return log_expit(odds) @ (self.sides == RIGHT) + log_expit(-odds) @ (self.sides == LEFT)


def cards_in(arrays: Mapping[str, np.ndarray], tree: Tree) -> Cards | None:
    """The cards that `Cards.to_arrays` wrote for this tree, if there are any."""
    kinds = (kind for key, kind in _KINDS.items() if key in arrays)
    return kind.from_arrays(arrays, _class_sides(tree)) if (kind := next(kinds, None)) else None


def of_format_2(cards: _Cards, tree: Tree) -> _Cards:
    """Cards that were stored beside a network, with the comparison that they were fitted for."""
    kind = Comparison if tree.num_classes == 2 else AlongThePath  # The two agree on two classes.
    return replace(cards, sides=_class_sides(tree), comparing=kind)


def _class_sides(tree: Tree) -> np.ndarray:
    """The splits between classes come first. Any others are a network's, between kinds."""
    return sides_of(tree, tree.num_classes - 1)

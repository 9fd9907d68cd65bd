"""What fitting cards gives, whichever kind they are, and the tree that they decide."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tfcvae._data import Rows, Schema
from tfcvae._fitting.choice import Rival
from tfcvae._model.card_tree import CardTree
from tfcvae._model.cards.base import Cards
from tfcvae._model.trees.axis import Tree
from tfcvae._model.trees.graph import Graph, spread_labels, surest
from tfcvae._model.trees.hierarchy import build_hierarchy

_MOST_NODES = 10_000
_TRUSTED = 0.8  # the share of the unlabelled rows that get a pseudo-label


@dataclass(frozen=True)
class FittedCards:
    """A whole classifier. Its schema has the knots, words or parts that the cards read."""

    schema: Schema
    tree: Tree
    cards: Cards

    @cached_property
    def predictor(self) -> CardTree:
        return CardTree(self.tree, self.cards, self.schema.tensor_shape)

    def probabilities(self, rows: Rows) -> np.ndarray:
        return self.predictor.decide(self.schema.transform(rows.inputs, quiet=True)).probabilities


@dataclass(frozen=True)
class Candidate:
    """Cards that have yet to be chosen. With no validation rows, there is only `refit`."""

    refit: Callable[[], FittedCards]  # which fits them on the validation rows too
    probabilities: np.ndarray | None = None  # of those rows, from cards that didn't see them
    rival: Rival | None = None


def class_centres(x: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    return np.stack([x[labels == label].mean(axis=0, dtype=float) for label in range(classes)])


def class_tree(centres: np.ndarray, positive: int | None) -> Tree:
    """Split `k` tests dimension `k` at 0. Of two classes, the `positive` one is on the right."""
    tree, _ = build_hierarchy(centres, len(centres) - 1)
    if positive is not None and tree.label[tree.right[0]] != positive:
        return replace(tree, value=tree.value[:, ::-1])
    return tree


def spread(x: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """The labels, with the surest of those that spread to unlabelled rows from their neighbours."""
    known, unknown = np.flatnonzero(labels >= 0), np.flatnonzero(labels < 0)
    nodes = [each[:: len(each) * 2 // _MOST_NODES + 1] for each in (known, unknown)]
    scores = spread_labels(Graph.of(x, np.concatenate(nodes)), labels, classes)
    return np.where(labels >= 0, labels, surest(scores, _TRUSTED))

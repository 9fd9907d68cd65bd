"""What both models answer: from rows to leaves and probabilities."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from tfcvae._batches import RowArray
from tfcvae._model.cards.base import Cards, Scorecards
from tfcvae._model.trees.axis import Tree


class Decisions(ABC):
    """What a model makes of some rows. Each answer is worked out when it is first asked for."""

    tree: Tree
    # (rows, dimensions): what the splits test, which is a network's code or the cards' log odds.
    values: np.ndarray

    @property
    @abstractmethod
    def leaves(self) -> np.ndarray:
        """(rows,): node ids, after any cut-off."""

    @property
    @abstractmethod
    def probabilities(self) -> np.ndarray:
        """float32 (rows, classes). Without a cut-off, the largest is that of the leaf's class."""

    @property
    @abstractmethod
    def logits(self) -> np.ndarray:
        """(rows, classes): log probabilities, up to a constant a row. They never level off."""

    @abstractmethod
    def threshold_for(self, row: int, node: int) -> float:
        """The threshold of `node`'s parent, as a row met it on its way there after any cut-off."""

    @abstractmethod
    def spread_of(self, row: int, dim: int) -> float:
        """The standard deviation of one of `values`, or 1 where the model gives none."""

    @abstractmethod
    def points_of(self, row: int, dim: int) -> float:
        """The log odds of the right side of a split that is a scorecard."""

    @property
    def expected(self) -> np.ndarray:
        """(rows, k): what each row's label is on average. For classes, those are probabilities."""
        return self.probabilities

    @cached_property
    def labels(self) -> np.ndarray:
        """(rows,): the leaves' classes. After a cut-off, they aren't always the likeliest."""
        return self.tree.label[self.leaves]

    @property
    def confidence(self) -> np.ndarray:
        """(rows,): the probability of each row's predicted class."""
        return self.probabilities[np.arange(len(self.labels)), self.labels]

    def log_odds(self, labels: np.ndarray | int) -> np.ndarray:
        """(rows,): the log odds of each row's label against all other classes."""
        others, rows = self.logits.copy(), np.arange(len(self.values))
        others[rows, labels] = -np.inf
        return self.logits[rows, labels] - np.logaddexp.reduce(others, axis=1)

    def leads(self, labels: np.ndarray | int) -> np.ndarray:
        """(rows,): each label's log odds against its strongest rival, past any cut-off.

        The class wins only where they are above 0.
        """
        others, rows = self.logits.copy(), np.arange(len(self.values))
        others[rows, labels] = -np.inf
        leads = self.logits[rows, labels] - others.max(axis=1) - self.tree.log_odds_needed(labels)
        return np.where(self.labels == labels, leads, np.minimum(leads, 0))


class Predictor(ABC):
    """A fitted classifier: a `CardTree`, or a `Generator`, which is a C+VAE.

    Rows go in as the model's tensor: arrays of any shape, sparse matrices or 8-bit pixels.
    """

    tree: Tree
    row_shape: tuple[int, ...]
    cards: Cards | None = None  # which decide the splits between classes

    @abstractmethod
    def decide(self, x: RowArray) -> Decisions: ...

    def in_keras(self) -> Any:
        """The `CVAE`, which starts TensorFlow, or None for a tree of cards."""
        return None

    @property
    def scorecards(self) -> Scorecards | None:
        """The cards, where they give exact points for terms that a person can read."""
        return self.cards.scorecards if self.cards else None

    def log_odds(self, x: RowArray, labels: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's log odds of its label, and the class that the tree gives it."""
        decided = self.decide(x)
        return decided.log_odds(labels), decided.labels

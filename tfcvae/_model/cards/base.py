"""What every kind of cards answers, whether it adds up columns, words, parts or a vector."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from tfcvae._batches import RowArray
from tfcvae._model.cards.comparison import Comparison
from tfcvae._model.trees.axis import Tree
from tfcvae._settings.score_scale import ScoreScale

if TYPE_CHECKING:
    from tfcvae._data import Schema

BASE = "(base)"
FAVOURS = 5e-5
"""A column is a reason for a class only if its weight for that class is above this."""


@dataclass(frozen=True, eq=False)
class Cards(ABC):
    """Sums that decide the splits of a tree. Split `k` is the one that tests dimension `k`."""

    sides: np.ndarray = field(kw_only=True)  # as `sides_of` gives them
    comparing: type[Comparison] = field(default=Comparison, kw_only=True)

    @property
    @abstractmethod
    def count(self) -> int:
        """The number of cards."""

    @abstractmethod
    def totals(self, x: RowArray) -> np.ndarray:
        """(rows, cards): each card's total, from the model's tensor."""

    @abstractmethod
    def to_arrays(self) -> dict[str, np.ndarray]: ...

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], sides: np.ndarray) -> Self: ...

    @property
    def scorecards(self) -> "Scorecards | None":
        """These cards, unless their terms mean nothing to a reader."""
        return None

    @property
    def score_scale(self) -> ScoreScale | None:
        """The scale on which the points are whole, if they are."""
        return None

    @cached_property
    def comparison(self) -> Comparison:
        return self.comparing(self.sides, self.count)

    def split_odds(self, x: RowArray) -> np.ndarray:
        """(rows, splits): the log odds of each split's right side."""
        return self.comparison.split_odds(self.totals(x))

    def described(self, tree: Tree) -> Tree:
        """The tree, knowing the main terms of each of these splits."""
        return tree

    def paths(self, tree: Tree, leaves: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
        """Each of these splits, its dimension, and the rows that pass it on the way to `leaves`."""
        reached = np.searchsorted(tree.leaves, leaves)
        for split in tree.splits[tree.dim[tree.splits] < len(self.sides)].tolist():
            yield split, int(tree.dim[split]), np.flatnonzero(tree.below[split, reached])

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds the fields, and nothing that is cached."""
        return {each.name: getattr(self, each.name) for each in fields(self)}


@dataclass(frozen=True, eq=False)
class ExactReasons:
    """Each row's strongest reasons, as (rows, ranks). A rank that has none weighs NaN."""

    names: np.ndarray  # indices into `Scorecards.names`
    weights: np.ndarray  # the points toward the row's class
    without: np.ndarray  # that class's probability if the reason had no points on any card
    rivals: np.ndarray | None  # (rows,): the runner-up, where each class has a card


class Scorecards(Cards):
    """Cards whose totals are sums of points that a person can read."""

    @property
    @abstractmethod
    def names(self) -> Sequence[str]:
        """What a reason can be: the columns, the words or the parts."""

    @property
    @abstractmethod
    def importances(self) -> np.ndarray:
        """(cards, names): the training rows' mean absolute points."""

    @abstractmethod
    def reasons(self, x: RowArray, labels: np.ndarray, count: int) -> ExactReasons:
        """Up to `count` reasons for each row's label."""

    @abstractmethod
    def points(
        self, schema: "Schema", inputs: Any, x: RowArray, factors: np.ndarray
    ) -> pd.DataFrame:
        """`term`, `value` and `points`, indexed by row, which sum to its `factors` · totals."""

    @abstractmethod
    def lines(self, schema: "Schema") -> pd.DataFrame:
        """The lines of `scorecard.csv`, each with the number of its `card` in place of a split."""

    @property
    def scorecards(self) -> Self:
        return self

    @property
    def term_names(self) -> Sequence[str]:
        """What `edit` can drop or reword."""
        return self.names

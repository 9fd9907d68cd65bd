"""A scorecard over words for each class. A split compares the strongest class on each side.

`x` is the texts' tf-idf, (rows, terms), sparse or dense.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import log_expit

from tfcvae._batches import RowArray
from tfcvae._scorecard.cards import Cards
from tfcvae._tree.axis import Tree

LEFT, RIGHT = -1, 1
_DESCRIBING, _CANDIDATES = 3, 32  # terms a split, and those of each class that may be among them


def sides_of(tree: Tree) -> np.ndarray:
    """(splits, classes): `LEFT`, `RIGHT`, or 0 for a class that isn't below the split."""
    sides = np.zeros((len(tree.splits), tree.num_classes), np.int64)
    for split in tree.splits:
        sides[tree.dim[split], tree.classes_below(tree.left[split])] = LEFT
        sides[tree.dim[split], tree.classes_below(tree.right[split])] = RIGHT
    return sides


def split_odds(totals: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """(rows, classes) → (rows, splits): the largest total on the right, less that on the left."""
    by_class = np.ascontiguousarray(totals.T)
    odds = [by_class[s == RIGHT].max(axis=0) - by_class[s == LEFT].max(axis=0) for s in sides]
    return np.column_stack(odds)


def log_probability(odds: np.ndarray, sides: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(rows,): of each row's label, which is the product of the sigmoids on the way to it."""
    turns = sides.T[labels]
    return (np.abs(turns) * log_expit(turns * odds)).sum(axis=1)


@dataclass(frozen=True, eq=False)
class WordCards(Cards):
    """A class's total is its base, plus each term's weight times its tf-idf in the text."""

    terms: tuple[str, ...]
    weights: np.ndarray  # float32 (terms, classes); a term's average 0 over the classes
    bases: np.ndarray  # float32 (classes,)
    sides: np.ndarray  # as `sides_of` gives them
    rows: np.ndarray  # (terms,): the training texts that hold each
    usual: np.ndarray  # (terms,): its mean tf-idf in those

    @property
    def count(self) -> int:
        return len(self.sides)

    def totals(self, x: RowArray) -> np.ndarray:
        """(rows, classes). Summed in float64, so that no row depends on its batch."""
        return sparse.csr_matrix(x) @ self._precise + self.bases

    @cached_property
    def _precise(self) -> np.ndarray:
        return self.weights.astype(float)

    @cached_property
    def names(self) -> np.ndarray:
        return np.array(self.terms, object)

    def rivals(self, totals: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the strongest class on a split's left, and that on its right."""
        left, right = (np.flatnonzero(self.sides[dim] == side) for side in (LEFT, RIGHT))
        return left[totals[:, left].argmax(axis=1)], right[totals[:, right].argmax(axis=1)]

    def odds_of(self, totals: np.ndarray) -> np.ndarray:
        return split_odds(totals, self.sides)

    def split_odds(self, x: RowArray) -> np.ndarray:
        return self.odds_of(self.totals(x))

    @staticmethod
    def runners_up(totals: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """For each row, the strongest class other than its label."""
        return np.where(np.arange(totals.shape[1]) == labels[:, None], -np.inf, totals).argmax(1)

    def between(self, x: RowArray, own: np.ndarray, other: np.ndarray) -> sparse.csr_matrix:
        """(rows, terms): each term's points for a row's `own` class rather than its `other`.

        Its entries are those of `x`, so a term that the text holds is there even with 0 points.
        """
        points = sparse.csr_matrix(x, dtype=float, copy=True)
        rows, terms = np.repeat(np.arange(len(own)), np.diff(points.indptr)), points.indices
        points.data *= self._precise[terms, own[rows]] - self._precise[terms, other[rows]]
        return points

    def strongest(self, label: int, count: int) -> list[tuple[str, float]]:
        """The terms of the training texts that count most for a class, with their weights."""
        weights = np.where(self.rows > 0, self.weights[:, label], 0)
        order = np.argsort(-weights, kind="stable")[:count]
        return [(self.terms[term], float(weights[term])) for term in order if weights[term] > 0]

    @cached_property
    def _main_terms(self) -> tuple[tuple[str, ...], ...]:
        """By split: the terms whose largest weight differs most between its sides."""
        strongest = self.weights * (self.rows > 0)[:, None]
        count = min(_CANDIDATES, len(self.terms))
        among = np.unique(np.argpartition(-strongest, count - 1, axis=0)[:count])
        gaps = np.abs(split_odds(strongest[among], self.sides))
        gaps = gaps * np.sqrt(self.usual * self.rows)[among, None]
        orders = np.argsort(-gaps, axis=0, kind="stable")[:_DESCRIBING].T
        rest = ("…",) * (len(self.terms) > _DESCRIBING)
        return tuple((*(self.terms[term] for term in among[order]), *rest) for order in orders)

    def described(self, tree: Tree) -> Tree:
        return replace(tree, columns=self._main_terms)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {f"word_{each.name}": getattr(self, each.name) for each in fields(self)}
        # As an array of strings, every term would take the room of the longest.
        return {**arrays, "word_terms": np.frombuffer("\n".join(self.terms).encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        terms, *others = (arrays[f"word_{each.name}"] for each in fields(cls))
        return cls(tuple(terms.tobytes().decode().split("\n")), *others)

    def __getstate__(self) -> dict[str, object]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # and no cache

"""Cards over words: a class's total is its base, plus each term's weight times its tf-idf.

Throughout, `x` is the texts' tf-idf, (rows, terms), sparse or dense.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._batches import RowArray
from tfcvae._model.cards.base import BASE, ExactReasons, Scorecards
from tfcvae._model.cards.comparison import runners_up, split_odds
from tfcvae._model.trees.axis import Tree

if TYPE_CHECKING:
    from tfcvae._data import Schema

_DESCRIBING = 3  # the terms that describe a split
_CANDIDATES = 32  # the terms of each class that may be among them
_ARRAYS = ("weights", "bases", "sides", "rows", "usual")


@dataclass(frozen=True, eq=False)
class WordCards(Scorecards):
    terms: tuple[str, ...]  # words and phrases
    weights: np.ndarray  # float32 (terms, classes); a term's weights average 0 over the classes
    bases: np.ndarray  # float32 (classes,)
    rows: np.ndarray  # (terms,): the number of training texts that hold each term
    usual: np.ndarray  # (terms,): its mean tf-idf in those texts

    @property
    def count(self) -> int:
        return len(self.bases)

    @cached_property
    def names(self) -> np.ndarray:  # type: ignore[override]
        return np.array(self.terms, object)

    @cached_property
    def importances(self) -> np.ndarray:
        """The number of training texts isn't kept, so these are in proportion to the means."""
        return np.abs(self.weights.T) * (self.usual * self.rows / max(self.rows.max(), 1))

    @cached_property
    def _precise(self) -> np.ndarray:
        return self.weights.astype(float)

    def totals(self, x: RowArray) -> np.ndarray:
        """They are summed in float64, so that no row depends on its batch."""
        return sparse.csr_matrix(x) @ self._precise + self.bases

    def between(self, x: RowArray, own: np.ndarray, other: np.ndarray) -> sparse.csr_matrix:
        """(rows, terms): each term's points for a row's `own` class rather than its `other`.

        Its entries are those of `x`, so a term that the text holds is there even with 0 points.
        """
        points = sparse.csr_matrix(x, dtype=float, copy=True)
        rows, terms = np.repeat(np.arange(len(own)), np.diff(points.indptr)), points.indices
        points.data *= self._precise[terms, own[rows]] - self._precise[terms, other[rows]]
        return points

    def reasons(self, x: RowArray, labels: np.ndarray, count: int) -> ExactReasons:
        """Without a term, the text's other terms keep their points."""
        texts = sparse.csr_matrix(x)
        totals = self.totals(texts)
        rivals = runners_up(totals, labels)
        points = self.between(texts, labels, rivals)
        rows = np.repeat(np.arange(len(labels)), np.diff(points.indptr))
        order = np.lexsort([points.indices, -points.data, rows])
        ranks = np.arange(len(order)) - points.indptr[rows]
        entries, at = order[ranks < count], (rows[ranks < count], ranks[ranks < count])
        terms = np.zeros((len(labels), min(count, len(self.terms))), int)
        weights, without = np.full((2, *terms.shape), np.nan)
        terms[at], weights[at] = points.indices[entries], points.data[entries]
        rest = totals[at[0]] - texts.data[entries, None] * self.weights[terms[at]]
        without[at] = np.exp(self.comparison.log_probability(rest, labels[at[0]]))
        return ExactReasons(terms, weights, without, rivals)

    def points(
        self, schema: "Schema", inputs: pd.DataFrame, x: RowArray, factors: np.ndarray
    ) -> pd.DataFrame:
        """A term's value is its count in the text."""
        (column,), rows = schema.text_columns, np.arange(len(factors))
        points = self.between(x, factors.argmax(axis=1), factors.argmin(axis=1))
        counts = column.counts(inputs[column.name]).data.astype(int).astype(object)
        lines = {
            "term": np.r_[np.full(len(rows), BASE, object), self.names[points.indices]],
            "value": np.r_[np.full(len(rows), None), counts],
            "points": np.r_[factors @ self.bases.astype(float), points.data],
        }
        return pd.DataFrame(lines, index=np.r_[rows, np.repeat(rows, np.diff(points.indptr))])

    def lines(self, schema: "Schema") -> pd.DataFrame:
        return self.lines_with(schema.text_columns[0].idf_array)

    def lines_with(self, idf: np.ndarray) -> pd.DataFrame:
        """A term's value is its idf. Two classes get one card, which speaks for the right side."""
        table = np.vstack([self.bases.astype(float), self._precise.round(4)])
        if self.count == 2:
            table = table @ self.sides.T.astype(float)
        # A term with no points still counts toward a text's length, so one card lists it anyway.
        is_listed = table != 0
        is_listed[0], is_listed[~is_listed.any(axis=1), 0] = True, True
        terms, card = np.nonzero(is_listed)
        order = np.lexsort([-table[terms, card], terms > 0, card])
        terms, card = terms[order], card[order]
        lines = {
            "card": card,
            "term": np.r_[np.array([BASE], object), self.names][terms],
            "value": np.r_[np.nan, idf.astype(float).round(7)].astype(object)[terms],
            "points": table[terms, card].round(7),
            "rows": np.r_[np.nan, self.rows][terms],
        }
        return pd.DataFrame(lines)

    def strongest(self, label: int, count: int) -> list[tuple[str, float]]:
        """The terms of the training texts that count most for a class, with their weights."""
        weights = np.where(self.rows > 0, self.weights[:, label], 0)
        order = np.argsort(-weights, kind="stable")[:count]
        return [(self.terms[term], float(weights[term])) for term in order if weights[term] > 0]

    @cached_property
    def _main_terms(self) -> tuple[tuple[str, ...], ...]:
        """For each split, the terms whose largest weight differs most between its sides."""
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
        arrays = {f"word_{name}": getattr(self, name) for name in _ARRAYS}
        # As an array of strings, every term would take the room of the longest.
        return {**arrays, "word_terms": np.frombuffer("\n".join(self.terms).encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], sides: np.ndarray) -> Self:
        terms = tuple(arrays["word_terms"].tobytes().decode().split("\n"))
        own = (arrays[f"word_{name}"] for name in ("weights", "bases", "rows", "usual"))
        return cls(terms, *own, sides=sides)

"""A text column beside other columns, which is one more term on each card."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._model.cards.comparison import split_odds, strongest_on_each_side
from tfcvae._model.cards.words import WordCards

_BY_CARD = ("slopes", "offsets", "importance")


@dataclass(frozen=True, eq=False)
class TextTerm:
    """On each card, its points are a slope times the words' own log odds, plus an offset.

    `words.sides` has a row for each card: the classes that the card speaks for, and against.
    """

    column: int
    start: int  # where its tf-idf begins in the tensor
    words: WordCards
    slopes: np.ndarray  # (cards,), as are the next two; 0 where a card leaves the text out
    offsets: np.ndarray  # they make the term average 0
    importance: np.ndarray

    def tf_idf(self, flat: np.ndarray) -> sparse.csr_matrix:
        return sparse.csr_matrix(flat[:, self.start : self.start + len(self.words.terms)])

    def points(self, tf_idf: sparse.csr_matrix) -> np.ndarray:
        """(rows, cards)"""
        return self.slopes * split_odds(self.words.totals(tf_idf), self.words.sides) + self.offsets

    def word_points(self, flat: np.ndarray, factors: np.ndarray) -> sparse.csr_matrix:
        """(rows, terms): each word's points on all of the cards, under each row's `factors`."""
        words, tf_idf = self.words, self.tf_idf(flat)
        totals, points = words.totals(tf_idf), sparse.csr_matrix(tf_idf.shape)
        for card in np.flatnonzero(factors.any(axis=0) & (self.slopes != 0)):
            left, right = strongest_on_each_side(totals, words.sides[card])
            sizes = self.slopes[card] * factors[:, card, None]
            points += words.between(tf_idf, right, left).multiply(sizes).tocsr()
        return points

    def usual_points(self, card: int) -> np.ndarray:
        """(terms,): the points of each word in an average training text that holds it."""
        words = self.words
        odds = split_odds(words.weights, words.sides[card : card + 1])[:, 0]
        return self.slopes[card] * odds * words.usual

    def lines(self, name: str, idf: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
        """Each card's slope and offset, and then the words' own cards."""
        cards, words = np.arange(len(self.slopes)), self.words.lines_with(idf)
        lines = [
            pd.DataFrame({"card": cards, "term": name, "value": value, "points": points})
            for value, points in (("(slope)", self.slopes), ("(offset)", self.offsets))
        ]
        owners, words["term"] = words.pop("card"), f"{name}: " + words["term"]
        if len(classes) > 2:
            words["class"] = np.array(classes, object)[owners]
        return pd.concat([*lines, words], ignore_index=True)

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        arrays = {name: np.asarray(getattr(self, name)) for name in ("column", "start", *_BY_CARD)}
        return {prefix + name: each for name, each in (arrays | self.words.to_arrays()).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> Self:
        own = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
        words, by_card = (
            WordCards.from_arrays(own, own["word_sides"]),
            map(own.__getitem__, _BY_CARD),
        )
        return cls(int(own["column"]), int(own["start"]), words, *by_card)

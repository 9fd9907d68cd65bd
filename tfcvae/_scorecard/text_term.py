"""A text column beside other columns: one more term in each split's scorecard."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from tfcvae._scorecard.words import WordCards, split_odds

_BY_CARD = ("slopes", "offsets", "importance")


@dataclass(frozen=True, eq=False)
class TextTerm:
    """Its points are a slope times the log odds that the words alone give, plus an offset."""

    column: int
    start: int  # of its tf-idf in the tensor
    words: WordCards
    slopes: np.ndarray  # (cards,), as are the next two; 0 where a card leaves the text out
    offsets: np.ndarray  # by which the term averages 0
    importance: np.ndarray

    def tf_idf(self, flat: np.ndarray) -> sparse.csr_matrix:
        return sparse.csr_matrix(flat[:, self.start : self.start + len(self.words.terms)])

    def points(self, tf_idf: sparse.csr_matrix) -> np.ndarray:
        """(rows, cards)"""
        return self.slopes * self.words.split_odds(tf_idf) + self.offsets

    def usual_points(self, card: int) -> np.ndarray:
        """(terms,): the points of each word in an average training text that holds it."""
        words = self.words
        odds = split_odds(words.weights, words.sides[card : card + 1])[:, 0]
        return self.slopes[card] * odds * words.usual

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        arrays = {name: np.asarray(getattr(self, name)) for name in ("column", "start", *_BY_CARD)}
        return {prefix + name: each for name, each in (arrays | self.words.to_arrays()).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> Self:
        own = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
        by_card = (own[name] for name in _BY_CARD)
        return cls(int(own["column"]), int(own["start"]), WordCards.from_arrays(own), *by_card)

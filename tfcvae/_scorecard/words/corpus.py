"""Count a text column's training texts once, and fit regressions on any subset of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._data import TextColumn
from tfcvae._data.names import quoted
from tfcvae._data.text.tf_idf import (
    Occurrences,
    choose_phrases,
    choose_words,
    inverse_frequency,
    is_safe,
    recurs,
    tf_idf,
)
from tfcvae._data.text.words import tokenize
from tfcvae._errors import InputError
from tfcvae._model.cards.words import WordCards
from tfcvae._scorecard.words.regression import Regression

# This is a phrase's spread under the prior, where a word's is 1. At 1, phrases drown their own
# words in short texts.
_PHRASE_SPREAD = 0.5
_NEGLIGIBLE = 0.025  # A smaller weight becomes 0. With many classes, that is most of the weights.


@dataclass(frozen=True)
class TermLimits:
    """These limits say how many terms of each sort a card may have."""

    words: int
    phrases: int
    # These come from the word vectors' model, and no training text need hold them.
    common_words: int
    terms: int | None = None  # This limits all terms together. Those that count most are kept.
    dropped: Sequence[str] = ()  # These terms are left out, as are phrases that hold them.


@dataclass(frozen=True)
class Way:
    """A way holds the settings of a regression that held-out rows choose."""

    phrases: bool = False
    sharing: float = 0.0  # the length of each word's vector
    strength: float = 25.0  # the prior's variance


@dataclass(frozen=True, eq=False)
class WordFit:
    """This is a fitted regression on some of a corpus's terms."""

    terms: np.ndarray  # their indices
    holders: np.ndarray  # (terms,): how many training texts hold each
    texts: int
    weights: np.ndarray  # (terms, classes)
    bases: np.ndarray

    def tf_idf(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        return tf_idf(counts[:, self.terms], inverse_frequency(self.holders, self.texts))

    def totals(self, counts: sparse.csr_matrix) -> np.ndarray:
        return self.tf_idf(counts) @ self.weights + self.bases

    def sharpened(self, factor: float) -> Self:
        factor32 = np.float32(factor)
        return replace(self, weights=self.weights * factor32, bases=self.bases * factor32)


@dataclass(frozen=True, eq=False)
class Corpus:
    """A corpus holds counts.

    Its `column` has every term that a fit may use: words, then phrases.
    """

    column: TextColumn
    counts: sparse.csr_matrix  # (texts, terms)
    originals: np.ndarray  # (texts,): copies of one text have the same number
    vectors: np.ndarray  # (words, dimensions), centred and of length 1; there may be no dimensions
    is_common: np.ndarray  # (terms,)
    class_weights: np.ndarray
    most_terms: int | None
    row_weights: np.ndarray  # (texts,)

    @classmethod
    def of(
        cls,
        column: TextColumn,
        texts: pd.Series,
        class_weights: np.ndarray,
        limits: TermLimits,
        model: str | None,
        row_weights: np.ndarray | None = None,
    ) -> Self:
        common = _common_words(model, limits.common_words, column.rules) if model else []
        found = Occurrences.of_words(texts, column.rules)
        words = dict.fromkeys(common, 0) | choose_words(found, limits.words, keep_rare=True)
        words = _without(dict(sorted(words.items())), limits.dropped)
        if not words:
            raise InputError(f"That leaves column {quoted(column.name)} with no word.")
        phrases = _without(choose_phrases(found, limits.phrases), limits.dropped)
        column = column.over(words | phrases, len(texts))
        counts = (found + found.pairs()).counts(column.keys)
        vectors = _vectors(model, list(words)) if model else np.empty((len(words), 0), np.float32)
        is_common = pd.Index(column.vocabulary).isin(common)
        own = np.ones(len(texts)) if row_weights is None else row_weights
        return cls(
            column, counts, found.originals, vectors, is_common, class_weights, limits.terms, own
        )

    @cached_property
    def is_phrase(self) -> np.ndarray:
        return np.arange(self.counts.shape[1]) >= len(self.vectors)

    def fits(
        self, rows: np.ndarray, labels: np.ndarray, way: Way, strengths: Sequence[float]
    ) -> Iterator[WordFit]:
        """Yield a fit to these rows for each of `strengths`. A label of −1 means unlabelled."""
        counts, own = self.counts[rows], self.row_weights[rows]
        # A fold chooses its terms as the last fit will, or its held rows would flatter it.
        is_repeated = recurs(counts, self.originals[rows])
        is_rare_but_safe = (counts.getnnz(axis=0) > 0) & is_safe(self.column.keys)
        is_word = is_repeated | is_rare_but_safe | (self.is_common & bool(way.sharing))
        terms = np.flatnonzero(np.where(self.is_phrase, is_repeated & way.phrases, is_word))
        for fit in self._path(counts, labels, own, terms, way.sharing, strengths):
            if self.most_terms is None or len(terms) <= self.most_terms:
                yield fit
                continue
            gains = fit.weights.std(axis=1) * np.sqrt(fit.tf_idf(counts).sum(axis=0).A1)
            kept = np.sort(terms[np.argsort(-gains, kind="stable")[: self.most_terms]])
            yield from self._path(counts, labels, own, kept, way.sharing, strengths)
            return

    def fit(self, rows: np.ndarray, labels: np.ndarray, way: Way) -> WordFit:
        return next(self.fits(rows, labels, way, [way.strength]))

    def _path(
        self,
        counts: sparse.csr_matrix,
        labels: np.ndarray,
        row_weights: np.ndarray,
        terms: np.ndarray,
        sharing: float,
        strengths: Sequence[float],
    ) -> Iterator[WordFit]:
        """Yield a fit for each strength.

        Only the terms of labelled texts take part, and any other word gets the weights that its
        vector implies.
        """
        weights = np.zeros((len(terms), len(self.class_weights)), np.float32)
        empty = WordFit(terms, counts.getnnz(axis=0)[terms], counts.shape[0], weights, np.empty(0))
        x, is_phrase = empty.tf_idf(counts[labels >= 0]), self.is_phrase[terms]
        seen, vectors = x.getnnz(axis=0) > 0, np.float32(sharing) * self.vectors[terms[~is_phrase]]
        vectors = vectors if sharing else vectors[:, :0]
        spreads = np.where(is_phrase[seen], _PHRASE_SPREAD, 1).astype(np.float32)
        regression = Regression(
            x[:, seen],
            labels[labels >= 0],
            self.class_weights,
            spreads,
            vectors[seen[~is_phrase]],
            row_weights[labels >= 0],
        )
        parameters = None
        for strength in strengths:
            parameters, weights = regression.fit(strength, parameters), np.zeros_like(weights)
            weights[~is_phrase] = vectors @ regression.directions(parameters)
            weights[seen], bases = regression.weights(parameters)
            yield replace(empty, weights=weights, bases=bases)

    def finished(self, fit: WordFit, sides: np.ndarray) -> tuple[TextColumn, WordCards]:
        """Turn a fit on all of the texts into the column and the cards that a run keeps."""
        terms = tuple(self.column.vocabulary[term] for term in fit.terms)
        column = self.column.over(dict(zip(terms, fit.holders.tolist(), strict=True)), fit.texts)
        usual = fit.tf_idf(self.counts).sum(axis=0).A1 / np.maximum(fit.holders, 1)
        weights = np.where(np.abs(fit.weights) < _NEGLIGIBLE, np.float32(0), fit.weights.round(4))
        return column, WordCards(terms, weights, fit.bases, fit.holders, usual, sides=sides)


def _without(terms: dict[str, int], dropped: Sequence[str]) -> dict[str, int]:
    if not dropped:
        return terms
    unwanted, tokens = set(dropped), tokenize(terms).to_pylist()
    kept = (t for t, words in zip(terms, tokens, strict=True) if unwanted.isdisjoint([t, *words]))
    return {term: terms[term] for term in kept}


def _common_words(model: str, most: int, rules: int) -> list[str]:
    """Return the model's commonest words, among those that the tokenizer reads as one word."""
    from tfcvae._pretrained.sentences.word_vectors import common_words

    words = common_words(model)
    read = tokenize(words, rules).to_pylist()
    return [word for word, tokens in zip(words, read, strict=True) if tokens == [word]][:most]


def _vectors(model: str, words: Sequence[str]) -> np.ndarray:
    from tfcvae._pretrained.sentences.word_vectors import word_vectors

    vectors = word_vectors(model, words)
    vectors = vectors - vectors.mean(axis=0)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)

"""Encode columns of free text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tfcvae._data.names import counted, quoted
from tfcvae._data.schema.axes import Axis
from tfcvae._data.schema.columns.base import Column, TensorBlock, field_values
from tfcvae._data.schema.scales import Scale
from tfcvae._data.text.tf_idf import Occurrences, choose_words, inverse_frequency, tf_idf
from tfcvae._data.text.words import FIRST_RULES, RULES, Span, as_keys, spans
from tfcvae._errors import InputError


@dataclass(frozen=True, kw_only=True)
class TextColumn(Column):
    """A text becomes the tf-idf of each term of `vocabulary`.

    A term is a word, a phrase of two words, or a pair of characters.
    """

    type: ClassVar[str] = "text"
    vocabulary: tuple[str, ...]
    idf: tuple[float, ...]
    # This is the version of the rules that find words. A run keeps the one that it was trained
    # with.
    rules: int = FIRST_RULES

    @classmethod
    def fit(cls, values: pd.Series, place: Column, bins: int, max_words: int) -> Self:
        empty = cls(vocabulary=(), idf=(), rules=RULES, **field_values(place))
        found = Occurrences.of_words(values, RULES)
        words = choose_words(found, max_words)
        if not words and found.is_word.any():
            raise InputError(
                f"Each word of column {quoted(place.name)} has a digit and is in one training "
                "text only, as an identifier is. A model keeps no such word. --drop the column."
            )
        return empty.over(words, len(values))

    def over(self, holders: Mapping[str, int], texts: int) -> Self:
        """Return the column with another vocabulary.

        `holders` maps each term to the number of training texts that hold it, out of `texts`.
        """
        idf = inverse_frequency(holders.values(), texts)
        return replace(self, vocabulary=tuple(holders), idf=tuple(idf.tolist()))

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name}: {word}" for word in self.vocabulary)

    @property
    def blocks(self) -> tuple[TensorBlock, ...]:
        return (TensorBlock("multinomial", self.start, self.stop),)

    @cached_property
    def keys(self) -> pa.Array:
        return as_keys(self.vocabulary, self.rules)

    @cached_property
    def has_pairs(self) -> bool:
        return bool(pc.any(pc.match_substring(self.keys, " ")).as_py())

    @cached_property
    def idf_array(self) -> np.ndarray:
        return np.array(self.idf, np.float32)

    def counts(self, texts: Iterable[str]) -> sparse.csr_matrix:
        """Count each term in each text, as a matrix of shape (texts, terms)."""
        words = Occurrences.of_words(texts, self.rules)
        return (words + words.pairs() if self.has_pairs else words).counts(self.keys)

    def tf_idf(self, texts: Iterable[str]) -> sparse.csr_matrix:
        return self.weighted(self.counts(texts))

    def weighted(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        return tf_idf(counts, self.idf_array)

    def spans(self, text: str) -> list[Span]:
        return spans(text, self.rules)

    def write(self, values: pd.Series, out: np.ndarray) -> None:
        weights = self.tf_idf(values).tocoo()
        out[weights.row, weights.col] = weights.data

    @property
    def scale_of_slots(self) -> Scale:
        """Return an empty scale, since a text's points belong to its words."""
        return Scale(self.type, Axis(self.name, np.empty(0), 0), (), (), {})

    def describe(self) -> str:
        phrases = sum(" " in term for term in self.vocabulary)
        words = counted(len(self.vocabulary) - phrases, "word")
        return f"tf-idf of {words}" + f" and {counted(phrases, 'phrase')}" * bool(phrases)

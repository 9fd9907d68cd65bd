"""Signs in the words of a row's text.

They have a vocabulary of their own. The cards' won't do: it takes in the validation rows, so none
of their words would be unknown, and ordinary new texts would look far stranger than they.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from tfcvae._data import Schema
from tfcvae._novelty.signs.base import LearnedSign, Subjects

# A text counts as having this many more known words, so that one typo in a short one is ordinary.
PRIOR_WORDS = 2
_MOST_WORDS, _FEWEST_WORDS, _MOST_WEIGHTS = 10_000, 2_000, 1_000_000
_OWN_SHARE = 0.7  # A class's word frequencies are smoothed with the whole corpus's for the rest.
# The threshold is this share of the largest log ratio that a word can have among equal classes.
_TYPICAL = 1 / 3


@dataclass(frozen=True, eq=False)
class WordSign(LearnedSign):
    """Each word of the vocabulary is in at least two different training texts."""

    reads_inputs, most_rows = True, 20_000

    vocabulary: np.ndarray  # This is UTF-8 with a word a line, since words differ much in length.

    @cached_property
    def keys(self) -> pa.Array:
        text = self.vocabulary.tobytes().decode()
        return pa.array(text.split("\n") if text else [], pa.large_string())

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "keys"}


@dataclass(frozen=True, eq=False)
class UnknownWords(WordSign):
    """The share of a row's words that the vocabulary lacks."""

    name, blank = "unknown_words", 100.0

    @classmethod
    def fit(cls, subjects: Subjects, labels: np.ndarray) -> Self:
        return cls(_vocabulary(subjects, _MOST_WORDS))

    def measure(self, subjects: Subjects) -> np.ndarray:
        words = subjects.words
        known = words.counts(self.keys).sum(axis=1).A1
        every = np.bincount(words.rows[words.is_word], minlength=len(known))
        share = (every - known) / (every + PRIOR_WORDS)
        return np.where((known == 0) & needs_a_word(subjects.schema), self.blank, share)


@dataclass(frozen=True, eq=False)
class FewClassWords(WordSign):
    """A text is far from every class if few of its words are typical of any one of them.

    The value is `-log(1 + e)`, where `e` is the largest of the classes' sums of the weights of the
    text's distinct words. A weight is the log of how much commoner a word is in a class than in
    all texts, less a threshold, and at least 0.
    """

    name = "few_class_words"
    least_spread = 0.1

    weights: np.ndarray  # float32 (words, classes)

    @classmethod
    def fit(cls, subjects: Subjects, labels: np.ndarray) -> Self:
        classes = labels.max() + 1
        most = int(np.clip(_MOST_WEIGHTS // classes, _FEWEST_WORDS, _MOST_WORDS))
        vocabulary = _vocabulary(subjects, most)
        holds = subjects.words.counts(UnknownWords(vocabulary).keys).sign()
        members = sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))
        counts = (holds.T @ members).toarray()
        in_class = counts / np.maximum(counts.sum(axis=0), 1)
        in_all = counts.sum(axis=1, keepdims=True) / max(counts.sum(), 1)
        weights = _smoothed_log(in_class / in_all) - _TYPICAL * _smoothed_log(classes)
        return cls(vocabulary, weights.clip(0).astype(np.float32))

    def measure(self, subjects: Subjects) -> np.ndarray:
        evidence = subjects.words.counts(self.keys).sign() @ self.weights
        return -np.log1p(evidence.max(axis=1), dtype=float)


def needs_a_word(schema: Schema) -> bool:
    """Whether a row with no known word is empty. In a table, a text may well be left blank."""
    return len(schema.columns) == 1


def _vocabulary(subjects: Subjects, most: int) -> np.ndarray:
    words, schema = list(subjects.words.commonest(most)), subjects.schema
    if needs_a_word(schema):
        # A word that `edit` dropped, such as a person's name, must not be stored here either.
        kept = set(schema.text_columns[0].vocabulary)
        words = [word for word in words if word in kept]
    return np.frombuffer("\n".join(words).encode(), np.uint8)


def _smoothed_log(ratio: np.ndarray) -> np.ndarray:
    return np.log(_OWN_SHARE * ratio + 1 - _OWN_SHARE)

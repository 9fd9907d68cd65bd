"""Which words and phrases texts hold, and their tf-idf."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tfcvae._data.words import BREAK, CHARACTER, joined, tokenize

# In a tiny corpus, the words that occur once are most of what there is.
_ENOUGH_WORDS = 50


@dataclass(frozen=True, eq=False)
class Occurrences:
    """Every word of some texts, or every word and the next, with the text that it is in."""

    keys: pa.Array
    rows: np.ndarray
    texts: int

    @classmethod
    def of_words(cls, texts: Iterable[str], rules: int) -> Self:
        tokens = tokenize(texts, rules, breaks=True)
        return cls(tokens.flatten(), pc.list_parent_indices(tokens).to_numpy(), len(tokens))

    def where(self, mask: np.ndarray) -> Self:
        return type(self)(self.keys.filter(mask), self.rows[mask], self.texts)

    def __add__(self, other: Self) -> Self:
        keys = pa.concat_arrays([self.keys, other.keys])
        return type(self)(keys, np.r_[self.rows, other.rows], self.texts)

    @cached_property
    def is_word(self) -> np.ndarray:
        return ~np.asarray(pc.is_in(self.keys, pa.array(["", BREAK], pa.large_string())))

    def pairs(self, *, of_characters: bool | None = None) -> Self:
        """All of them, or only those that are or aren't two characters of unspaced text."""
        space = pa.scalar(" ", pa.large_string())
        keys = pc.binary_join_element_wise(self.keys[:-1], self.keys[1:], space)
        wanted = (self.rows[:-1] == self.rows[1:]) & self.is_word[:-1] & self.is_word[1:]
        if of_characters is not None:
            found = pc.match_substring_regex(keys, f"^{CHARACTER} {CHARACTER}$")
            wanted &= np.asarray(found) == of_characters
        return type(self)(keys, self.rows[1:], self.texts).where(wanted)

    def counts(self, keys: pa.Array) -> sparse.csr_matrix:
        """(texts, keys)"""
        columns = pc.index_in(self.keys, keys).fill_null(-1).to_numpy()
        found, shape = columns >= 0, (self.texts, len(keys))
        ones = np.ones(found.sum(), np.float32)
        return sparse.csr_matrix((ones, (self.rows[found], columns[found])), shape)

    def commonest(self, most: int, *, least: int) -> dict[str, int]:
        """The terms in the most texts, and in at least `least`, in alphabetical order."""
        keys = pc.unique(self.keys.filter(self.is_word)).sort()
        texts = self.counts(keys).getnnz(axis=0)
        order = np.argsort(-texts, kind="stable")[: min(most, int((texts >= least).sum()))]
        chosen = np.sort(order)
        terms = [key.split(" ") for key in keys.take(chosen).to_pylist()]
        spelled = (joined(*words) if len(words) == 2 else words[0] for words in terms)
        return dict(zip(spelled, texts[chosen].tolist(), strict=True))


def choose_words(words: Occurrences, most: int, *, keep_rare: bool = False) -> dict[str, int]:
    """Words and pairs of characters, with the number of texts that hold each."""
    both = words + words.pairs(of_characters=True)
    repeated = {} if keep_rare else both.commonest(max(most, _ENOUGH_WORDS), least=2)
    if _ENOUGH_WORDS <= len(repeated) <= most:
        return repeated
    return both.commonest(most, least=1)


def choose_phrases(words: Occurrences, most: int) -> dict[str, int]:
    return words.pairs(of_characters=False).commonest(most, least=2)


def inverse_frequency(holders: Iterable[int], texts: int) -> np.ndarray:
    return (np.log((1 + texts) / (1 + np.fromiter(holders, float))) + 1).astype(np.float32)


def tf_idf(counts: sparse.csr_matrix, idf: np.ndarray) -> sparse.csr_matrix:
    """(1 + log count) · idf, each row scaled to length 1. A text with no known word is all 0."""
    matrix = counts.copy()
    matrix.data = (1 + np.log(matrix.data)) * idf[matrix.indices]
    lengths = np.sqrt(np.asarray(matrix.power(2).sum(axis=1)).ravel())
    matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return matrix

"""Find which words and phrases texts hold, and compute their tf-idf."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tfcvae._data.text.words import BREAK, CHARACTER, joined, tokenize

# In a tiny corpus, the words that occur once are most of what there is.
_ENOUGH_WORDS = 50
# A word of one text alone is kept only if it matches this. One with a digit may be an account
# number, and a vocabulary travels with the served model.
SAFE_IN_ONE_TEXT = r"^\P{N}+$"


@dataclass(frozen=True, eq=False)
class Occurrences:
    """This lists each word of some texts, or each pair of neighbours, with its text's row."""

    keys: pa.Array
    rows: np.ndarray
    tokens: pa.Array  # This has a list for each text.

    @classmethod
    def of_words(cls, texts: Iterable[str], rules: int) -> Self:
        tokens = tokenize(texts, rules, breaks=True)
        return cls(tokens.flatten(), pc.list_parent_indices(tokens).to_numpy(), tokens)

    @cached_property
    def originals(self) -> np.ndarray:
        """Number the texts so that only copies share a number. Case and punctuation may differ."""
        texts = pc.binary_join(self.tokens, pa.scalar(" ", pa.large_string()))
        plain = pc.ascii_trim_whitespace(pc.replace_substring_regex(texts, f"[ {BREAK}]+", " "))
        return plain.dictionary_encode().indices.to_numpy()

    def where(self, mask: np.ndarray) -> Self:
        return replace(self, keys=self.keys.filter(mask), rows=self.rows[mask])

    def __add__(self, other: Self) -> Self:
        keys = pa.concat_arrays([self.keys, other.keys])
        return replace(self, keys=keys, rows=np.r_[self.rows, other.rows])

    @cached_property
    def is_word(self) -> np.ndarray:
        return ~np.asarray(pc.is_in(self.keys, pa.array(["", BREAK], pa.large_string())))

    def pairs(self, *, of_characters: bool | None = None) -> Self:
        """Return pairs of neighbouring words.

        `of_characters` keeps only the pairs that are, or are not, two characters of unspaced text.
        """
        space = pa.scalar(" ", pa.large_string())
        keys = pc.binary_join_element_wise(self.keys[:-1], self.keys[1:], space)
        wanted = (self.rows[:-1] == self.rows[1:]) & self.is_word[:-1] & self.is_word[1:]
        if of_characters is not None:
            found = pc.match_substring_regex(keys, f"^{CHARACTER} {CHARACTER}$")
            wanted &= np.asarray(found) == of_characters
        return replace(self, keys=keys, rows=self.rows[1:]).where(wanted)

    def counts(self, keys: pa.Array) -> sparse.csr_matrix:
        """Count each key in each text, as a matrix of shape (texts, keys)."""
        columns = pc.index_in(self.keys, keys).fill_null(-1).to_numpy()
        found, shape = columns >= 0, (len(self.tokens), len(keys))
        ones = np.ones(found.sum(), np.float32)
        return sparse.csr_matrix((ones, (self.rows[found], columns[found])), shape)

    def commonest(self, most: int, *, keep_rare: bool = False) -> dict[str, int]:
        """Return the terms that most texts hold, sorted, each with its number of texts.

        Each is in two different texts. With `keep_rare`, one text is enough for a safe term.
        """
        keys = pc.unique(self.keys.filter(self.is_word)).sort()
        counts = self.counts(keys)
        texts = counts.getnnz(axis=0)
        allowed = recurs(counts, self.originals) | (is_safe(keys) & keep_rare)
        order = np.argsort(-texts, kind="stable")
        chosen = np.sort(order[allowed[order]][:most])
        terms = [key.split(" ") for key in keys.take(chosen).to_pylist()]
        spelled = (joined(*words) if len(words) == 2 else words[0] for words in terms)
        return dict(zip(spelled, texts[chosen].tolist(), strict=True))


def recurs(counts: sparse.csr_matrix, originals: np.ndarray) -> np.ndarray:
    """Return which terms are in two texts that aren't copies of each other."""
    return counts[np.unique(originals, return_index=True)[1]].getnnz(axis=0) > 1


def is_safe(words: pa.Array) -> np.ndarray:
    """Return which words a vocabulary may keep though only one text holds them."""
    return np.asarray(pc.match_substring_regex(words, SAFE_IN_ONE_TEXT), bool)


def choose_words(
    words: Occurrences, most: int, *, keep_rare: bool = False, without: Collection[str] = ()
) -> dict[str, int]:
    """Choose words and pairs of characters, with the number of texts that hold each.

    Safe words of one text alone are among them with `keep_rare`, or where few words recur.
    """
    both = words + words.pairs(of_characters=True)
    both = both.where(~np.asarray(pc.is_in(both.keys, pa.array([*without], pa.large_string()))))
    repeated = {} if keep_rare else both.commonest(max(most, _ENOUGH_WORDS))
    if _ENOUGH_WORDS <= len(repeated) <= most:
        return repeated
    return both.commonest(most, keep_rare=True)


def choose_phrases(words: Occurrences, most: int) -> dict[str, int]:
    return words.pairs(of_characters=False).commonest(most)


def inverse_frequency(holders: Iterable[int], texts: int) -> np.ndarray:
    return (np.log((1 + texts) / (1 + np.fromiter(holders, float))) + 1).astype(np.float32)


def tf_idf(counts: sparse.csr_matrix, idf: np.ndarray) -> sparse.csr_matrix:
    """Weight each term by (1 + log count) · idf, and scale each row to length 1.

    `count` is how often the text holds the term, and `idf` is the term's inverse document
    frequency. A text with no known word is all 0.
    """
    matrix = counts.copy()
    matrix.data = (1 + np.log(matrix.data)) * idf[matrix.indices]
    lengths = np.sqrt(np.asarray(matrix.power(2).sum(axis=1)).ravel())
    matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return matrix

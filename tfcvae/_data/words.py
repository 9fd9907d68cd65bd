"""Text as words, and words as tf-idf. Every step has a twin in `tf.strings`."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

# RE2. Marks belong to words, or Hindi and vowelled Arabic would fall apart.
NOT_WORD = r"[^\p{L}\p{M}\p{N}]+"


def tokenize(texts: Iterable[str]) -> pa.Array:
    """A list of lower-cased words for each text."""
    strings = pa.array(pd.Series(texts, dtype="str").fillna("").tolist(), pa.large_string())
    lowered = pc.utf8_lower(pc.utf8_normalize(strings, "NFC"))
    # Casing gives a Greek word's last sigma either form.
    spaced = pc.replace_substring_regex(pc.replace_substring(lowered, "ς", "σ"), NOT_WORD, " ")
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(spaced))


def choose_words(texts: Iterable[str], most: int) -> tuple[tuple[str, ...], np.ndarray]:
    """The words in the most texts, in alphabetical order, with their inverse document frequency."""
    tokens = tokenize(texts)
    words = np.array(sorted(set(pc.unique(tokens.flatten()).to_pylist()) - {""}), dtype=object)
    frequency = _counts(tokens, words.tolist()).getnnz(axis=0)
    repeated = int((frequency >= 2).sum())
    # In a tiny corpus, the words that occur once are most of what there is.
    count = min(most, repeated if repeated >= 50 else len(words))
    chosen = np.sort(np.argsort(-frequency, kind="stable")[:count])
    idf = np.log((1 + len(tokens)) / (1 + frequency[chosen])) + 1
    return tuple(words[chosen]), idf.astype(np.float32)


def tf_idf(texts: Iterable[str], words: Sequence[str], idf: Sequence[float]) -> sparse.csr_matrix:
    """(1 + log count) · idf, each row scaled to length 1. A text with no known word is all 0."""
    matrix = _counts(tokenize(texts), words)
    matrix.data = (1 + np.log(matrix.data)) * np.asarray(idf, np.float32)[matrix.indices]
    lengths = np.sqrt(np.asarray(matrix.power(2).sum(axis=1)).ravel())
    matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return matrix


def _counts(tokens: pa.Array, words: Sequence[str]) -> sparse.csr_matrix:
    known = pa.array(words, pa.large_string())
    columns = pc.index_in(tokens.flatten(), known).fill_null(-1).to_numpy()
    rows, found = pc.list_parent_indices(tokens).to_numpy(), columns >= 0
    ones = np.ones(found.sum(), np.float32)
    return sparse.csr_matrix((ones, (rows[found], columns[found])), (len(tokens), len(words)))

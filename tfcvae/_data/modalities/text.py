"""Text alone: a table of one column, whose tensor stays sparse."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._data.columns import TextColumn
from tfcvae._data.modalities.table import TableSchema

_WORDS_A_TEXT = 200


class TextSchema(TableSchema):
    default_words = 10_000
    columns: tuple[TextColumn]

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.columns[0].vocabulary

    def for_distances(self, *, standardise: bool) -> Self:
        """Without the words that say nothing of a topic."""
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        (column,) = self.columns
        topical = [
            (word, idf)
            for word, idf in zip(column.vocabulary, column.idf, strict=True)
            if word not in ENGLISH_STOP_WORDS and not (len(word) == 1 and word.isascii())
        ]
        if len(topical) < 2:
            return self
        words, idf = zip(*topical, strict=True)
        column = replace(column, vocabulary=words, idf=idf)
        return replace(self, shape=(len(words),), columns=(column,))

    def _tensor(self, inputs: pd.DataFrame) -> sparse.csr_matrix:
        (column,) = self.columns
        return column.tf_idf(inputs[column.name])

    def blank_rows(self, given: np.ndarray) -> np.ndarray:
        """The texts with no known word."""
        return np.ptp(given, axis=1) == 0

    def affordable_rows(self, cells: int) -> float:
        return cells / max(_WORDS_A_TEXT, len(self.classes))

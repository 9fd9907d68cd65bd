"""This modality reads text alone, as a table of one column whose tensor stays sparse."""

import string
from dataclasses import replace
from typing import Self

import pandas as pd
from scipy import sparse

from tfcvae._data.schema.columns import TextColumn
from tfcvae._data.schema.modalities.table import TableSchema
from tfcvae._data.text.tf_idf import Occurrences, choose_words


class TextSchema(TableSchema):
    has_columns = False
    can_be_blank = True
    default_words = 10_000
    columns: tuple[TextColumn]

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.columns[0].vocabulary

    def over_topical_words(self, inputs: pd.DataFrame, most: int) -> Self:
        """Return a schema of the `most` commonest words, without those that say nothing of a topic.

        Texts that hold next to nothing else keep the words that they have.
        """
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        (column,) = self.columns
        found = Occurrences.of_words(inputs[column.name], column.rules)
        stop_words = {*ENGLISH_STOP_WORDS, *string.ascii_lowercase, *string.digits, "$"}
        topical = choose_words(found, most, without=stop_words)
        if len(topical) < min(2, most):
            return self
        return replace(self, shape=(len(topical),), columns=(column.over(topical, len(inputs)),))

    def _tensor(self, inputs: pd.DataFrame) -> sparse.csr_matrix:
        (column,) = self.columns
        return column.tf_idf(inputs[column.name])

"""Columns of free text."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from tfcvae._data.columns.base import Block, Column, field_values
from tfcvae._data.names import counted
from tfcvae._data.words import choose_words, tf_idf


@dataclass(frozen=True, kw_only=True)
class TextColumn(Column):
    """The tf-idf of each word of `vocabulary`."""

    kind: ClassVar[str] = "text"
    vocabulary: tuple[str, ...]
    idf: tuple[float, ...]

    @classmethod
    def fit(cls, values: pd.Series, place: Column, bins: int, max_words: int) -> Self:
        vocabulary, idf = choose_words(values, max_words)
        return cls(vocabulary=vocabulary, idf=tuple(idf.tolist()), **field_values(place))

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name}: {word}" for word in self.vocabulary)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (Block("multinomial", self.start, self.stop),)

    def write(self, values: pd.Series, out: np.ndarray) -> None:
        weights = tf_idf(values, self.vocabulary, self.idf).tocoo()
        out[weights.row, weights.col] = weights.data

    def describe(self) -> str:
        return f"tf-idf of {counted(len(self.vocabulary), 'word')}"

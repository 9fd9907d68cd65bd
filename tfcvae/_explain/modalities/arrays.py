"""Explain an array as a table, with a column for each entry."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._data import Column, NumberColumn, Rows, Schema
from tfcvae._explain.explainer import Explainer
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._explain.results import Change, Record
from tfcvae._novelty.ties.values import Tied

_MOST_TIED = 256


@dataclass(frozen=True, kw_only=True)
class Entry(NumberColumn):
    """An entry keeps its array's precision. It is standardised, but neither clipped nor binned."""

    input: str = ""
    median: float = np.nan
    min: float = -np.inf
    max: float = np.inf
    integer: bool = False
    has_missing: bool = False
    edges: tuple[float, ...] = ()

    @staticmethod
    def numbers(values: pd.Series) -> np.ndarray:
        return values.to_numpy()

    def encode(self, values: pd.Series) -> np.ndarray:
        return (values.to_numpy(np.float32)[:, None] - self.mean) / self.scale


class ArrayExplainer(TableExplainer):
    shapes_of_one = Explainer.shapes_of_one
    inputs_of = Explainer.inputs_of

    @staticmethod
    def columns(schema: Schema) -> Sequence[Column]:
        return [
            Entry(name=name, start=i, mean=schema.mean[i], scale=schema.scale[i])
            for i, name in enumerate(schema.feature_names)
        ]

    @staticmethod
    def values(rows: Rows, column: Column) -> pd.Series:
        flat = rows.inputs[:].reshape(len(rows), -1)
        return pd.Series(_dense(flat[:, [column.start]])[:, 0])

    def changed(self, record: Record, changes: Iterable[Change]) -> Record:
        array = np.array(record, order="C")
        for change in changes:
            array.reshape(-1)[self.features.names == change.column] = change.after
        return array

    def fixable(self) -> dict[str, str]:
        """An entry may also be given by its flat index."""
        names = self.schema.feature_names
        return {key: name for index, name in enumerate(names) for key in (name, str(index))}

    def in_own_units(self, decoded: np.ndarray) -> np.ndarray:
        decoded = decoded * np.array(self.schema.scale) + np.array(self.schema.mean)
        return decoded.reshape(-1, *self.schema.shape)

    @classmethod
    def column_values(cls, schema: Schema, train: Rows, sample: Rows) -> np.ndarray:
        return _dense(sample.inputs).reshape(len(sample), -1)

    @classmethod
    def tied(cls, schema: Schema) -> Sequence[Tied]:
        """Learn ties only in a short, flat row, which is a table's in all but its names."""
        is_short = len(schema.shape) == 1 and schema.shape[0] <= _MOST_TIED
        return super().tied(schema) if is_short else ()

    def records(self, rows: Rows) -> Sequence[Record]:
        return list(_dense(rows.inputs))


def _dense(inputs: np.ndarray | sparse.csr_matrix) -> np.ndarray:
    return (
        inputs.toarray()
        if isinstance(inputs, sparse.sparray | sparse.spmatrix)
        else np.asarray(inputs)
    )

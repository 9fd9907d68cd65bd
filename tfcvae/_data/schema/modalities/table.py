"""This modality reads a table. Each column fills its own range of a dense tensor."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd

from tfcvae._batches import dense
from tfcvae._data.names import identifiers, quoted
from tfcvae._data.options import NAME_LISTS
from tfcvae._data.rows import Expected, column_type
from tfcvae._data.schema.axes import knot_count
from tfcvae._data.schema.base import Schema, Unseen
from tfcvae._data.schema.columns import COLUMNS, Column, NumberColumn, TensorBlock
from tfcvae._data.schema.scales import Scale
from tfcvae._data.schema.special_codes import Codes, special_codes
from tfcvae._errors import InputError, notice, printable

_ROWS_A_BIN, _MOST_BINS = 300, 128
# Wide tables get fewer bins a column, or none.
_MOST_BINS_IN_ALL = 2_000


class TableSchema(Schema):
    applicable_options = ("label", "id", "group", "special", *NAME_LISTS)
    has_columns = True
    default_words = 2_000  # The words are few, since the tensor is dense.

    @property
    def blocks(self) -> tuple[TensorBlock, ...]:
        return tuple(block for column in self.columns for block in column.blocks)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for column in self.columns for name in column.feature_names)

    def describe(self) -> list[tuple[str, str, str]]:
        return [(printable(column.name), column.type, column.describe()) for column in self.columns]

    @staticmethod
    def conform(array: np.ndarray, to: Expected) -> pd.DataFrame:
        """`CVAEClassifier` makes a table of an array, with columns `x0`, `x1` and so on."""
        names = [f"x{place}" for place in range(array.shape[1])] if array.ndim == 2 else []
        if {*to.columns, *to.options.drop} == set(names):
            cells = array if isinstance(array, np.ndarray) else dense(array)
            return pd.DataFrame(cells, columns=names, dtype=float)[list(to.columns)]
        raise InputError(
            "This holds arrays, but the model reads named columns. Give a table or a DataFrame."
        )

    def fitted(
        self, inputs: pd.DataFrame, *, bins: int | None = None, max_words: int | None = None
    ) -> Self:
        if bins is None:
            affordable = max(4 * (len(inputs) / 150) ** 0.4, len(inputs) / _ROWS_A_BIN)
            bins = min(_MOST_BINS, round(affordable), _MOST_BINS_IN_ALL // inputs.shape[1])
        if max_words is not None and max_words < 1:
            raise InputError(f"The number of words must be at least 1, not {max_words}.")
        # Codes are found once, so every later form of a schema has the same ones. A run that
        # release 0.2 began had none, and resumes with the tensor that it had.
        is_settled = self.columns or self.options.reads_as_0_2
        codes = self.codes if is_settled else special_codes(inputs, self.options.special)
        return self.with_columns(_fit_columns(inputs, bins, max_words or self.default_words, codes))

    def _tensor(self, inputs: pd.DataFrame) -> np.ndarray:
        tensor = np.zeros((len(inputs), *self.shape), np.float32)
        for column in self.columns:
            column.write(inputs[column.name], tensor[:, column.start : column.stop])
        return tensor

    def unseen(self, inputs: pd.DataFrame) -> Unseen:
        unseen: Unseen = Counter()
        for column in self.columns:
            for value, rows in column.unseen(inputs[column.name]).items():
                unseen[column.name, value] = rows
        return unseen

    def tell_of_unseen(self, unseen: Unseen) -> None:
        by_column: dict[str, Counter[str | None]] = defaultdict(Counter)
        for (name, value), rows in unseen.items():
            by_column[name][value] = rows
        for column in self.columns:
            if column.name in by_column:
                notice(f"Column {quoted(column.name)} {column.remark(by_column[column.name])}.")

    def scorecard_obstacle(self, inputs: pd.DataFrame) -> str:
        return ""

    def for_scorecards(self, inputs: pd.DataFrame) -> Self:
        """A number's knots are its edges, and the tensor holds its position among them."""
        most, plain = knot_count(*inputs.shape), self.fitted(inputs, bins=0).columns
        return self.with_columns(column.with_knots(inputs[column.name], most) for column in plain)

    @property
    def scales(self) -> tuple[Scale, ...]:
        return tuple(column.scale_of_slots for column in self.columns)

    def cells(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return inputs[[column.name for column in self.columns]]


def _fit_columns(frame: pd.DataFrame, bins: int, max_words: int, codes: Codes) -> Iterator[Column]:
    for name, identifier in zip(frame, identifiers(list(frame)), strict=True):
        place = Column(name=name, input=identifier, start=0)
        if codes.get(name):
            column: Column = NumberColumn.fit(frame[name], place, bins, max_words, codes[name])
        else:
            column = COLUMNS[column_type(frame[name])].fit(frame[name], place, bins, max_words)
        if not column.stop:
            raise InputError(f"Column {quoted(name)} has no words in the training rows. --drop it.")
        yield column

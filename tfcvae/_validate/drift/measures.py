"""Choose what `drift` follows in each modality: its columns, or a few numbers that describe it."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tfcvae._batches import RowArray, flat_chunks
from tfcvae._data import Schema
from tfcvae._data.rows import column_type

_MOST_FEATURES = 2_000


def measured(schema: Schema, inputs: RowArray) -> pd.DataFrame:
    return _MEASURES[schema.kind](schema, inputs)


def columns_of(schema: Schema, inputs: RowArray) -> pd.DataFrame:
    """Return the inputs as columns to change one by one. Pixels and sparse arrays have none."""
    if isinstance(inputs, pd.DataFrame):
        return inputs
    if isinstance(inputs, np.ndarray) and inputs.ndim == 2 and inputs.shape[1] <= _MOST_FEATURES:
        return pd.DataFrame(inputs, columns=schema.feature_names)
    return pd.DataFrame(index=range(inputs.shape[0]))


def with_column(schema: Schema, inputs: RowArray, name: str, values: pd.Series) -> RowArray:
    frame = columns_of(schema, inputs).copy()
    frame[name] = values.array
    return frame if isinstance(inputs, pd.DataFrame) else frame.to_numpy(np.float32)


def _of_table(schema: Schema, inputs: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for name, values in inputs.items():
        if column_type(values) == "text":
            name, values = f"{name} (length)", values.str.len().fillna(0).astype(float)
        columns[name] = values
    return pd.DataFrame(columns)


def _of_images(schema: Schema, inputs: RowArray) -> pd.DataFrame:
    batches = [(flat.mean(axis=1), flat.std(axis=1)) for flat in flat_chunks(inputs)]
    brightness, contrast = np.hstack(batches).astype(float).round(4)
    return pd.DataFrame({"(brightness)": brightness, "(contrast)": contrast})


_MEASURES: dict[str, Callable[..., pd.DataFrame]] = {
    "table": _of_table,
    "text": _of_table,
    "features": columns_of,
    "images": _of_images,
}

"""Convert tables in memory, from pandas, polars or Arrow, to plain pandas DataFrames."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionDtype

from tfcvae._data.damage import reading

_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def is_frame(source: object) -> bool:
    # Any library's table counts if it offers Arrow's stream. A lone column offers that too, but has
    # no schema.
    streams = hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema")
    return isinstance(source, pd.DataFrame) or streams


def as_frame(source: object) -> pd.DataFrame | None:
    """Return a table as a DataFrame with one level of column names, and None for anything else.

    A DataFrame keeps its index. A column of a MultiIndex is named `str` of its tuple.
    """
    if not is_frame(source):
        return None
    with reading("a table"):
        frame = source if isinstance(source, pd.DataFrame) else from_arrow(pa.table(source))
    if frame.columns.nlevels > 1:
        return frame.set_axis([str(levels) for levels in frame.columns], axis=1)
    return frame


def from_arrow(
    table: pa.Table, dtypes: Mapping[pa.DataType, ExtensionDtype] | None = None
) -> pd.DataFrame:
    """Convert an Arrow table. What pandas saved as a named index becomes an ordinary column."""
    frame = table.to_pandas(types_mapper=dtypes.get if dtypes else None)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in frame.columns and _has_long_integers(column) and frame.columns.is_unique:
            frame[name] = column.to_pandas(types_mapper=_NULLABLE.get).array
    named = [name for name in frame.index.names if name and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def _has_long_integers(column: pa.ChunkedArray) -> bool:
    """Detect long ids that pandas would round, as an empty cell turns integers to floats."""
    if column.type not in _NULLABLE or not column.null_count:
        return False
    return any(abs(end or 0) >= 10**15 for end in pc.min_max(column).as_py().values())


def decoded(frame: pd.DataFrame, encoding: str | None) -> pd.DataFrame:
    """Decode the frame's bytes, which pandas' SAS reader and SciPy's ARFF reader give, to text."""

    def text(value: object) -> object:
        if not isinstance(value, bytes | bytearray):
            return value
        try:
            return value.decode(encoding or "utf-8")
        except UnicodeError:
            return value.decode("cp1252", errors="replace")

    frame = frame.set_axis([*map(text, frame.columns)], axis=1)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "OS" or isinstance(dtype, pd.StringDtype):
            continue
        column = frame.iloc[:, position]
        is_categorical = isinstance(dtype, pd.CategoricalDtype)
        values = column.cat.categories if is_categorical else column.to_numpy(object)
        if any(issubclass(type_, bytes | bytearray) for type_ in set(map(type, values))):
            texts = column.astype(object).map(text)
            frame.isetitem(position, texts.astype("category") if is_categorical else texts)
    return frame

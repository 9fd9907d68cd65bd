"""Tables in memory, from pandas, polars or Arrow, as one kind of DataFrame."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionDtype

from tfcvae._data.damage import reading


def is_frame(source: object) -> bool:
    # Any library's table that offers Arrow's stream. A lone column offers it too, with no schema.
    streams = hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema")
    return isinstance(source, pd.DataFrame) or streams


def as_frame(source: object) -> pd.DataFrame | None:
    """A table as a DataFrame with one level of column names; None for anything else.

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
    """To Arrow, what pandas saved as a named index is a column like any other."""
    frame = table.to_pandas(types_mapper=dtypes.get if dtypes else None)
    named = [name for name in frame.index.names if name and name not in frame.columns]
    return frame.reset_index(named) if named else frame

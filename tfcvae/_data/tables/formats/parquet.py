"""Read a Parquet file, or a folder of them as Spark, Dask and Arrow write one table."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from tfcvae._data.damage import naming, reading
from tfcvae._data.limits import check_table_size
from tfcvae._data.names import listed, natural_order, quoted
from tfcvae._data.tables.formats.unpacking import Unpacked
from tfcvae._data.tables.frames import from_arrow
from tfcvae._data.tables.header import check_width
from tfcvae._errors import InputError

SUFFIXES = (".parquet", ".pq")
CELLS_A_BATCH = 2**19
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def read_batches(file: Unpacked, *, whole: bool) -> Iterator[tuple[pd.DataFrame, int, float]]:
    """Yield frames, each with the number of its first row and the share of the rows read so far."""
    import pyarrow.parquet

    if not whole and not file.is_packed:
        with reading("a Parquet file"), file.open() as stream:
            table = pyarrow.parquet.ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
            check_width(width := table.metadata.num_columns)
            if (rows := table.metadata.num_rows) and not _has_counted_column(table.schema_arrow):
                start = 0
                for batch in table.iter_batches(1 + CELLS_A_BATCH // width):
                    yield _frame(pa.table(batch)), start, (start + len(batch)) / rows
                    start += len(batch)
                return
    yield _read_whole(file.read()), 0, 1.0


def _has_counted_column(schema: pa.Schema) -> bool:
    """Detect a named RangeIndex, which pandas saves as bounds that fit only the whole table."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", ())
    return any(isinstance(index, dict) and index.get("name") for index in indexes)


def _read_whole(content: bytes, *, cells_before: int = 0) -> pd.DataFrame:
    import pyarrow.parquet

    with reading("a Parquet file"):
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        check_width(file.metadata.num_columns)
        check_table_size(4 * (cells_before + file.metadata.num_columns * file.metadata.num_rows))
        return _frame(file.read())


def _frame(table: pa.Table) -> pd.DataFrame:
    # One empty cell would otherwise turn long ids into floats, and round them.
    return from_arrow(table, {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()})


def parquet_files(folder: Path) -> Iterator[Path]:
    """Yield the folder's Parquet files, and those in its folders named `column=value`."""
    for name in natural_order(path.name for path in folder.iterdir()):
        path = folder / name
        if "=" in name and path.is_dir():
            yield from parquet_files(path)
        elif path.suffix.lower() in SUFFIXES and name[0] not in "._~":
            yield path


def read_folder(folder: Path) -> pd.DataFrame:
    paths = list(parquet_files(folder))
    if not paths:
        raise InputError("It is a folder with no Parquet file. Name a table's file.")
    check_table_size(sum(path.stat().st_size for path in paths))
    frames: list[pd.DataFrame] = []
    cells = 0
    for path in paths:
        place = path.relative_to(folder)
        with naming(place):
            frame = _read_whole(path.read_bytes(), cells_before=cells)
            for name, _, value in (unquote(key).partition("=") for key in place.parent.parts):
                if name not in frame:
                    frame[name] = "" if value == _NO_VALUE else value
            if frames and (odd := set(frame) ^ set(frames[0])):
                raise InputError(
                    f"It and {quoted(paths[0].name)} differ in the columns "
                    f"{listed(sorted(map(str, odd)))}, so they aren't one table. Name one file."
                )
        frames.append(frame)
        cells += frame.size
    categories = dict.fromkeys(frames[0].select_dtypes("category"), "category")
    with reading("one table"):
        return pd.concat(frames, ignore_index=True).astype(categories)

"""Open a table's file or DataFrame, whichever format it has."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from tfcvae._data.damage import reading
from tfcvae._data.limits import MAX_TABLE_BYTES, gib
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.delimited import read_delimited
from tfcvae._data.tables.grid import RawTable, check_width, column_names, is_among
from tfcvae._errors import InputError

_PACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".pdf", ".docx", ".h5", ".pkl")


def open_table(
    source: Path | pd.DataFrame,
    options: DataOptions,
    *,
    known: Collection[str],
    trained: DataOptions,
) -> RawTable:
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, options, known)
    suffix = source.suffix.lower()
    if suffix in _UNREAD:
        raise InputError(f"{suffix} files can't be read. Save it as CSV, .xlsx or Parquet.")
    with reading("a table"):
        content = _unpacked(source)
    if content.startswith(b"PAR1") or suffix in (".parquet", ".pq"):
        with reading("a Parquet file"):
            return _from_frame(_parquet(content), options, known)
    if content.startswith(b"PK\x03\x04") or suffix in (".xlsx", ".xlsm"):
        from tfcvae._data.tables.workbook import read_workbook

        with reading("an .xlsx workbook without a password"):
            return read_workbook(content, options, known=known, trained=trained)
    return read_delimited(content, options, known=known, trained=trained)


def zipped_files(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if name[-1:] != "/" and "__MACOSX" not in name]


def _unpacked(path: Path) -> bytes:
    _check_size(path.stat().st_size)
    content = path.read_bytes()
    for magic, packer in _PACKERS.items():
        if content.startswith(magic):
            with packer.open(io.BytesIO(content)) as stream:
                # Measure first, so that too large a file never fills the memory.
                _check_size(stream.seek(MAX_TABLE_BYTES + 1))
                stream.seek(0)
                return stream.read()
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
            if len(names := zipped_files(archive)) == 1:
                return archive.read(names[0])
    return content


def _check_size(size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise InputError(
            f"Unpacked, it is over the limit of {gib(MAX_TABLE_BYTES)} for a table. "
            "Use a sample of its rows."
        )


def _parquet(content: bytes) -> pd.DataFrame:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
    check_width(file.metadata.num_columns)
    _check_size(4 * file.metadata.num_columns * file.metadata.num_rows)
    frame = file.read().to_pandas()
    named = [name for name in frame.index.names if name and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def _from_frame(frame: pd.DataFrame, options: DataOptions, known: Collection[str]) -> RawTable:
    levels = [name for name in frame.index.names if name in known and name not in frame.columns]
    frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
    if spans := options.skipped:
        frame = frame.loc[[not is_among(row, spans) for row in frame.index]]
    return RawTable(frame.set_axis(column_names(frame.columns), axis=1))

"""Open a table's file or DataFrame, whichever format it has."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Collection
from pathlib import Path
from types import ModuleType

import pandas as pd

from tfcvae._data.damage import reading
from tfcvae._data.limits import MAX_TABLE_BYTES, check_table_size
from tfcvae._data.options import DataOptions
from tfcvae._data.tables import parquet
from tfcvae._data.tables.delimited import read_delimited
from tfcvae._data.tables.grid import RawTable, column_names, is_among
from tfcvae._data.tables.json_lines import read_json_lines
from tfcvae._data.tables.text import decoded
from tfcvae._errors import InputError

_PACKERS: dict[bytes, ModuleType] = {b"\x1f\x8b": gzip, b"BZh[1-9]1AY": bz2, b"\xfd7zXZ": lzma}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UNREAD = (".arff", ".xlsb", ".ods", ".numbers", ".json", ".pdf", ".docx", ".h5", ".pkl")


def open_table(
    source: Path | pd.DataFrame,
    options: DataOptions,
    *,
    known: Collection[str],
    trained: DataOptions,
) -> RawTable:
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, options, known)
    if source.is_dir():
        return _from_frame(parquet.read_parts(source), options, known)
    with reading("a table"):
        name, content = _unpacked(source)
    suffix = Path(name).suffix.lower()
    if suffix in _UNREAD:
        raise InputError(
            f"{suffix[1:].upper()} files ({suffix}) can't be read. Save it as CSV, .xlsx, Parquet "
            "or JSON Lines (.jsonl)."
        )
    if content.startswith(b"PAR1") or suffix in parquet.SUFFIXES:
        return _from_frame(parquet.read_parquet(content), options, known)
    if content.startswith(_WORKBOOKS) or suffix in (".xlsx", ".xlsm", ".xls"):
        from tfcvae._data.tables.workbook import read_workbook

        with reading("an Excel workbook without a password"):
            return read_workbook(content, options, known=known, trained=trained)
    text = decoded(content, options.encoding, trained.encoding)
    if suffix in (".jsonl", ".ndjson"):
        return read_json_lines(text, options.skipped)
    return read_delimited(text, options, known=known, trained=trained)


def _unpacked(path: Path) -> tuple[str, bytes]:
    """The name and content of the file, or of the one that is packed in it."""
    check_table_size(path.stat().st_size)
    content = path.read_bytes()
    for magic, packer in _PACKERS.items():
        if re.match(magic, content):
            with packer.open(io.BytesIO(content)) as stream:
                # Measure first, so that too large a file never fills the memory.
                check_table_size(stream.seek(MAX_TABLE_BYTES + 1))
                stream.seek(0)
                return re.sub(r"(?i)\.(gz|bz2|xz)$", "", path.name), stream.read()
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_table_size(sum(member.file_size for member in archive.infolist()))
            names = [name for name in archive.namelist() if not re.search("/$|__MACOSX", name)]
            if len(names) == 1:
                return names[0], archive.read(names[0])
    return path.name, content


def _from_frame(frame: pd.DataFrame, options: DataOptions, known: Collection[str]) -> RawTable:
    levels = [name for name in frame.index.names if name in known and name not in frame.columns]
    frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
    if spans := options.skipped:
        frame = frame.loc[[not is_among(row, spans) for row in frame.index]]
    return RawTable(frame.set_axis(column_names(frame.columns), axis=1))

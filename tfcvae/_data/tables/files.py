"""Open a table's file or DataFrame, whichever format it has."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tfcvae._data.damage import reading
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.formats import json_lines, parquet, statistical
from tfcvae._data.tables.formats.delimited import read_delimited
from tfcvae._data.tables.formats.text import text_of
from tfcvae._data.tables.formats.unpacking import unpacked
from tfcvae._data.tables.frames import decoded
from tfcvae._data.tables.grid import RawTable, among
from tfcvae._data.tables.header import column_names
from tfcvae._errors import InputError

# An .xls file starts so, and so does an .xlsx file that has a password.
_COMPOUND = b"\xd0\xcf\x11\xe0"
_WORKBOOKS = (b"PK\x03\x04", _COMPOUND)
_UNREAD = (".arff", ".xlsb", ".ods", ".numbers", ".pdf", ".docx", ".h5", ".pkl")


def open_table(
    source: Path | pd.DataFrame,
    options: DataOptions,
    *,
    known: Collection[str],
    trained: DataOptions,
    whole: bool,
) -> Iterator[RawTable]:
    """Yield the table in one piece, or, unless `whole`, in as many as its format allows."""
    if isinstance(source, pd.DataFrame) or source.is_dir():
        frame = source if isinstance(source, pd.DataFrame) else parquet.read_folder(source)
        yield _from_frame(frame, options, known)
        return
    file = unpacked(source)
    suffix = Path(file.name).suffix.lower()
    if suffix in _UNREAD:
        raise InputError(
            f"{suffix[1:].upper()} files ({suffix}) can't be read. Save it as CSV, .xlsx, Parquet "
            "or JSON."
        )
    if file.starts_with(b"PAR1") or suffix in parquet.SUFFIXES:
        for frame, start, progress in parquet.read_batches(file, whole=whole):
            yield replace(_from_frame(frame, options, known, start), progress=progress)
    elif file.starts_with(*_WORKBOOKS) or suffix in (".xlsx", ".xlsm", ".xls"):
        from tfcvae._data.tables.formats.workbook import read_workbook

        with reading("an Excel workbook" + " without a password" * file.starts_with(_COMPOUND)):
            table = read_workbook(file.read(), options, known=known, trained=trained)
        yield table
    elif suffix in statistical.FORMATS:
        frame, labels = statistical.read_statistical(file, source.parent, options.encoding)
        yield replace(_from_frame(frame, options, known), value_labels=labels)
    else:
        if whole or suffix in json_lines.SUFFIXES:
            file.check_size()
        text = text_of(file, options.encoding, trained.encoding)
        if suffix in json_lines.SUFFIXES or json_lines.looks_like_json(next(text.blocks(), "")):
            # Any record may bring a new column, so JSON is read whole.
            file.check_size()
            yield json_lines.read_json("".join(text.blocks()), suffix, options.skipped, known)
            return
        tables = read_delimited(text, options, known=known, trained=trained)
        yield from [joined(list(tables))] if whole else tables


def joined(tables: list[RawTable]) -> RawTable:
    """Join consecutive batches of one file."""
    if len(tables) == 1:
        return tables[0]
    return replace(tables[-1], frame=pd.concat(table.frame for table in tables))


def _from_frame(
    frame: pd.DataFrame, options: DataOptions, known: Collection[str], start: int = 0
) -> RawTable:
    if not options.reads_as_0_2:
        frame = decoded(frame, options.encoding)
    levels = [name for name in frame.index.names if name in known and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    frame = frame.set_axis(pd.RangeIndex(start, start + len(frame)))
    if spans := options.skipped:
        frame = frame.loc[~among(frame.index, spans)]
    return RawTable(frame.set_axis(column_names(frame.columns), axis=1))

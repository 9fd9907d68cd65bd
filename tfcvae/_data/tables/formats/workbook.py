"""Read one sheet of an Excel workbook."""

import datetime
import io
from collections.abc import Collection, Iterator
from itertools import islice

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tfcvae._data.names import counted, listed, quoted, tidy
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.formats.sheet_marks import marks_of
from tfcvae._data.tables.grid import Grid, RawTable
from tfcvae._data.tables.header import HEAD, Line, count_known
from tfcvae._data.tables.values.cells import cell_text
from tfcvae._errors import InputError, notice

_UNCALCULATED = (
    "a formula with no saved result in row {}. Open and save the file in a spreadsheet program"
)
_EARLY = "a date before 1900, or a negative time, in row {}. Save the sheet as CSV"


def read_workbook(
    content: bytes, options: DataOptions, *, known: Collection[str], trained: DataOptions
) -> RawTable:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    shown = {
        sheet.name: sheet.visible == SheetVisibleEnum.Visible
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    }
    name = _named(shown, options.sheet) if options.sheet else _chosen(book, shown, known, trained)
    sheet = book.get_sheet_by_name(name)
    grid = Grid(lines := _lines(sheet), options, known)
    frame = _unmerged(pd.concat(grid.table([grid.frame(lines)])), sheet)
    times = _times(sheet)
    marks = marks_of(content, name, signs=bool(times))
    if rows := [row for row in marks.hidden_rows if row in frame.index]:
        notice(
            f"Reading {counted(len(rows), 'hidden row')} too, from row {rows[0]} on. "
            "--skip-rows leaves rows out."
        )
    hidden = [column for i, column in enumerate(frame) if i in marks.hidden_columns]
    if hidden := [column for column in hidden if column not in options.drop]:
        notice(f"Reading hidden columns too: {listed(hidden)}. --drop leaves columns out.")
    early = [cell for cell in marks.negative if cell in times]
    faults = {
        column: fault.format(row)
        for fault, cells in ((_EARLY, early), (_UNCALCULATED, marks.uncalculated))
        for row, column in reversed(cells)
        if row in frame.index
    }
    return RawTable(frame, is_workbook=True, faults=faults)


def _times(sheet: CalamineSheet) -> set[tuple[int, int]]:
    """Return the cells that calamine gives as a time of day, as it does a date before 1900."""
    return {
        (number, column)
        for number, row in enumerate(sheet.iter_rows(), 1)
        for column, value in enumerate(row, sheet.start[1] if sheet.start else 0)
        if isinstance(value, datetime.time)
    }


def _named(sheets: Collection[str], name: str) -> str:
    titles = {str(i): title for i, title in enumerate(sheets, 1)} | {tidy(t): t for t in sheets}
    if tidy(name) not in titles:
        raise InputError(f"It has no sheet {quoted(name)}. Give --sheet one of {listed(sheets)}.")
    return titles[tidy(name)]


def _chosen(
    book: CalamineWorkbook, shown: dict[str, bool], known: Collection[str], trained: DataOptions
) -> str:
    if len(shown) == 1:
        return next(iter(shown))
    cells = {
        title: [
            cell for _, row in islice(_lines(book.get_sheet_by_name(title)), HEAD) for cell in row
        ]
        for title in filter(shown.get, shown)
    }
    used = [title for title in cells if any(map(tidy, cells[title]))] or list(shown)[:1]
    if len(used) == 1:
        return used[0]
    fitting = [title for title in used if count_known(cells[title], known)]
    if trained.sheet in fitting:
        fitting = [trained.sheet]
    if len(fitting) != 1:
        raise InputError(f"It has several sheets: {listed(used)}. Choose one with --sheet.")
    notice(f"Reading sheet {quoted(fitting[0])}; --sheet names another.")
    return fitting[0]


def _lines(sheet: CalamineSheet) -> Iterator[Line]:
    # `iter_rows` leaves out the empty columns on the left.
    margin = [""] * (sheet.start[1] if sheet.start else 0)
    for number, row in enumerate(sheet.iter_rows(), 1):
        if any(cells := [_text(value) for value in row]):
            yield number, margin + cells


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n").replace("\r", "\n")
    # A workbook stores whole numbers as floats, and shows them in full up to this size.
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e16
    return f"{value:.0f}" if whole else cell_text(value)


def _unmerged(frame: pd.DataFrame, sheet: CalamineSheet) -> pd.DataFrame:
    """Give every cell of a merged range the range's value. Titles and notes are gone by now."""
    ranges = [pair for pair in sheet.merged_cell_ranges or () if pair[0][0] + 1 in frame.index]
    if not ranges:
        return frame
    cells = frame.to_numpy(object, copy=True)
    for (top, left), (bottom, right) in ranges:
        block = cells[frame.index.slice_indexer(top + 1, bottom + 1), left : right + 1]
        block[:] = block[:1, :1]
    return pd.DataFrame(cells, frame.index, frame.columns, dtype="str")

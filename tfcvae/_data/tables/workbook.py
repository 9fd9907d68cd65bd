"""One sheet of an Excel workbook."""

import io
import warnings
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import openpyxl

from tfcvae._data.names import listed, quoted, tidy
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.cells import cell_text
from tfcvae._data.tables.grid import HEAD, Line, RawTable, count_known, frame_of
from tfcvae._errors import InputError, notice


def read_workbook(
    content: bytes, options: DataOptions, *, known: Collection[str], trained: DataOptions
) -> RawTable:
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        name = _named(sheets, options.sheet) if options.sheet else _chosen(sheets, known, trained)
        return RawTable(frame_of(_lines(sheets[name]), options, known))


def _named(sheets: dict[str, Any], name: str) -> str:
    titles = {str(i): title for i, title in enumerate(sheets, 1)} | {tidy(t): t for t in sheets}
    if tidy(name) not in titles:
        raise InputError(f"It has no sheet {quoted(name)}. Give --sheet one of {listed(sheets)}.")
    return titles[tidy(name)]


def _chosen(sheets: dict[str, Any], known: Collection[str], trained: DataOptions) -> str:
    cells = {
        title: {tidy(cell) for _, row in islice(_lines(sheet), HEAD) for cell in row} - {""}
        for title, sheet in sheets.items()
        if sheet.sheet_state == "visible"
    }
    used = [title for title in cells if cells[title]] or list(sheets)[:1]
    if len(used) == 1:
        return used[0]
    fitting = [title for title in used if count_known(cells[title], known)]
    if trained.sheet in fitting:
        fitting = [trained.sheet]
    if len(fitting) != 1:
        raise InputError(f"It has several sheets: {listed(used)}. Choose one with --sheet.")
    notice(f"Reading sheet {quoted(fitting[0])}; --sheet names another.")
    return fitting[0]


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs state them wrongly.
    width = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [cell_text(value) for value in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            # Empty cells at a row's end are not stored.
            width = max(width, len(cells))
            yield number, cells + [""] * (width - len(cells))

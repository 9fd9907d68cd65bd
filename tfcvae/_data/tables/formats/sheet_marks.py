"""Find what calamine doesn't tell of a sheet: what is hidden, uncalculated or negative."""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from functools import reduce
from xml.etree import ElementTree

import xlrd

from tfcvae._data.limits import MAX_COLUMNS

_TRUE = ("1", "true")


@dataclass(frozen=True)
class SheetMarks:
    """Rows count from 1, and columns from 0."""

    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: set[int] = field(default_factory=set)
    uncalculated: list[tuple[int, int]] = field(default_factory=list)  # Each is a row and a column.
    negative: list[tuple[int, int]] = field(default_factory=list)


def marks_of(content: bytes, title: str, *, signs: bool) -> SheetMarks:
    """Return the marks of a sheet. Negative cells are sure to be listed only with `signs`."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _xlsx_marks(archive, title, signs)
    sheet = xlrd.open_workbook(
        file_contents=content,
        logfile=io.StringIO(),
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,
    ).sheet_by_name(title)
    rows = sorted(row + 1 for row, info in sheet.rowinfo_map.items() if info.hidden)
    columns = {column for column, info in sheet.colinfo_map.items() if info.hidden}
    negative = [
        (row, column)
        for row, cells in enumerate(sheet.get_rows() if signs else (), 1)
        for column, cell in enumerate(cells)
        if cell.ctype == xlrd.XL_CELL_DATE and float(cell.value) < 0
    ]
    return SheetMarks(rows, columns, negative=negative)


def _xlsx_marks(archive: zipfile.ZipFile, title: str, signs: bool) -> SheetMarks:
    members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}

    def member(folder: str, name: str) -> bytes:
        path = posixpath.normpath(posixpath.join("/", folder, name.replace("\\", "/")))
        return archive.read(members[path.lower().lstrip("/")])

    # Excel keeps the workbook in xl/, but the package's own links may put it anywhere.
    roots = ElementTree.fromstring(member("_rels", ".rels")) if "_rels/.rels" in members else ()
    targets = (e.attrib["Target"] for e in roots if e.get("Type", "").endswith("/officeDocument"))
    folder, main = posixpath.split(next(targets, "xl/workbook.xml"))
    book = ElementTree.fromstring(member(folder, main))
    sheet = next(sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == title)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(member(folder, f"_rels/{main}.rels"))
    xml = member(folder, next(each.attrib["Target"] for each in links if each.get("Id") == link))
    if not re.search(rb"""hidden=["'][1t]|[<:]f[ >]""" + b"|v>-" * signs, xml):
        return SheetMarks()
    # XlsxWriter saves 0 for every formula, and asks Excel to calculate them on opening.
    asks = any(each.get("fullCalcOnLoad") in _TRUE for each in book.iterfind("{*}calcPr"))
    results = set(re.findall(rb"</(?:\w+:)?f><(?:\w+:)?v>([^<]*)", xml))
    return _scanned(xml, ("", "0") if asks and results == {b"0"} else ("",))


def _scanned(xml: bytes, no_results: tuple[str, ...]) -> SheetMarks:
    marks, row = SheetMarks(), 0
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        tag, hidden = element.tag.rpartition("}")[2], element.get("hidden") in _TRUE
        if tag == "col" and hidden:
            first, last = (min(int(element.attrib[end]), MAX_COLUMNS) for end in ("min", "max"))
            marks.hidden_columns.update(range(max(first - 1, 0), last))
        elif tag == "row":
            row, column = int(element.get("r", row + 1)), -1
            marks.hidden_rows.extend([row] * hidden)
            for cell in element:
                column = _column(cell.attrib["r"]) if "r" in cell.attrib else column + 1
                formula = cell.find("{*}f") is not None and cell.get("t", "n") == "n"
                if formula and cell.findtext("{*}v", "") in no_results:
                    marks.uncalculated.append((row, column))
                if cell.findtext("{*}v", "").startswith("-"):
                    marks.negative.append((row, column))
            element.clear()
    return marks


def _column(reference: str) -> int:
    """Return a cell's column, counted from 0: AB5 gives 27."""
    letters = reference.upper().rstrip("0123456789")
    return reduce(lambda number, letter: 26 * number + ord(letter) - 64, letters, 0) - 1

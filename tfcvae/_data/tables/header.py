"""Find the header among a grid's first lines, and spell its names."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from tfcvae._data.limits import MAX_COLUMNS
from tfcvae._data.names import tidy
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.doubts import NUMBER
from tfcvae._errors import InputError, notice

Line = tuple[int, list[str]]  # A line has a number, from 1, and cells.
HEAD = 60  # The header and the separator are sought in this many lines.

# A missing name is left empty, or is filled in by pandas or readr.
_UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.\d+")
_DASHES = re.compile(r" *:?[-–—=_]+:? *")


def column_names(cells: Iterable[object]) -> list[str]:
    names = [" ".join(tidy(cell).split()) for cell in cells]
    check_width(len(names))
    return [f"column {i}" if _UNNAMED.fullmatch(name) else name for i, name in enumerate(names, 1)]


def count_known(cells: Iterable[str], known: Collection[str]) -> int:
    """Count the `known` names that are among the cells, in upper or lower case."""
    names = {" ".join(tidy(cell).casefold().split()) for cell in cells}
    return sum(name.casefold() in names for name in known)


def respelled(names: Sequence[str], known: Collection[str]) -> list[str]:
    """Return the names, each in the case of the known name that only it can mean."""
    copies = Counter(name.casefold() for name in names)
    spellings = {name.casefold(): name for name in sorted(known)}
    return [
        name
        if name in known or copies[name.casefold()] > 1
        else spellings.get(name.casefold(), name)
        for name in names
    ]


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"It has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer, or save the numbers as an .npz file."
        )


def header_and_body(
    head: list[Line], options: DataOptions, known: Collection[str]
) -> tuple[int, list[str], list[Line]]:
    """Return the header's line and cells, and the lines of `head` under it."""
    header_row = options.header_row
    if not head:
        where = f" from line {header_row} on" if header_row else ""
        raise InputError(f"It is empty{where}. Give a line of column names, then a line a row.")
    check_width(max(len(cells) for _, cells in head))
    if header_row == 0:
        # A few longer lines make no column: they are refused, as they are under a header.
        widths = sorted((len(cells) for _, cells in head), reverse=True)
        return 0, [""] * widths[0 if options.keep_unnamed else len(head) // 5], head
    at = 0 if header_row else _find_header([cells for _, cells in head], known)
    (number, header), body = head[at], head[at + 1 :]
    if at:
        notice(f"Reading line {number} as the header; --header-row names another.")
    if _has_row_names(header, body):
        header = ["", *header]
    if body and _is_underline(body):
        notice(f"Skipping line {body.pop(0)[0]}, which holds only dashes.")
    return number, header, body


def count_filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _find_header(rows: list[list[str]], known: Collection[str]) -> int:
    """Return the index of the first row that isn't a title or a note."""
    width = sorted(map(count_filled, rows))[len(rows) * 3 // 4]
    hits = [count_known(row, known) for row in rows]
    for at, row in enumerate(rows):
        if hits[at] == max(hits) > 0 and (
            2 * count_filled(row) > width or hits[at] == len(known) > 1
        ):
            return at
    for at, (row, following) in enumerate(pairwise(rows)):
        unnamed_first = not row[0].strip() and count_filled(row) == len(row) - 1 >= width - 1
        wordy = not any(NUMBER.fullmatch(cell.strip()) for cell in following)
        outdone = wordy and count_filled(following) > count_filled(row)
        if unnamed_first or (2 * count_filled(row) > width and not outdone):
            return at
    return 0


def _is_underline(body: list[Line]) -> bool:
    """Return whether the first line is only dashes, in a column that has none further down."""
    dashed = {i: cell for i, cell in enumerate(body[0][1]) if cell.strip()}
    if len(dashed) < 2 or not all(map(_DASHES.fullmatch, dashed.values())):
        return False
    below = {pair for _, cells in body[1:] for pair in enumerate(cells)}
    return not below.issuperset(dashed.items())


def _has_row_names(header: list[str], body: list[Line]) -> bool:
    """Detect the column of row names that R's write.table writes with no header cell."""
    longer = all(len(cells) == len(header) + 1 for _, cells in body)
    distinct = len({cells[0] for _, cells in body}) == len(body) > 1
    return longer and distinct and any(cells[-1].strip() for _, cells in body)

"""Find the table in a grid of cells: its header, and the rows that are data."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise

import pandas as pd
import pyarrow as pa

from tfcvae._data.limits import MAX_COLUMNS
from tfcvae._data.names import counted, quoted, tidy
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.doubts import NUMBER, check_header, check_last_rows
from tfcvae._errors import InputError, notice

Line = tuple[int, list[str]]  # its number from 1, and its cells
HEAD = 60  # lines in which to look for the header and the separator

_UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.\d+")  # as left empty, and by pandas and readr
_DASHES = re.compile(r" *:?[-–—=_]+:? *")
_TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class RawTable:
    """Columns of strings, or of the types that their format stores. The index locates each row."""

    frame: pd.DataFrame
    unit: str = "row"
    separator: str | None = None
    # By a column's position, its first row with a formula whose result wasn't saved.
    uncalculated: Mapping[int, int] = field(default_factory=dict)


def column_names(cells: Iterable[object]) -> list[str]:
    names = [" ".join(tidy(cell).split()) for cell in cells]
    check_width(len(names))
    return [f"column {i}" if _UNNAMED.fullmatch(name) else name for i, name in enumerate(names, 1)]


def count_known(cells: Iterable[str], known: Collection[str]) -> int:
    """How many of the `known` names are among the cells, in any case."""
    names = {" ".join(tidy(cell).casefold().split()) for cell in cells}
    return sum(name.casefold() in names for name in known)


def respelled(names: Sequence[str], known: Collection[str]) -> list[str]:
    """The names, each in the case of the known name that only it can mean."""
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


def is_among(number: int, spans: Iterable[range]) -> bool:
    return any(number in span for span in spans)


def frame_of(lines: Iterable[Line], options: DataOptions, known: Collection[str]) -> pd.DataFrame:
    """The strings under the header, indexed by line. `known` names help to find the header."""
    header_row = options.header_row
    if spans := options.skipped:
        lines = (line for line in lines if not is_among(line[0], spans))
    empty_rows: list[int] = []
    filled = _filled((line for line in lines if line[0] >= (header_row or 0)), empty_rows)
    head = list(islice(filled, HEAD))
    if not head:
        where = f" from line {header_row} on" if header_row else ""
        raise InputError(f"It is empty{where}. Give a line of column names, then a line a row.")
    check_width(max(len(cells) for _, cells in head))
    if header_row == 0:
        # A few longer lines make no column: they are refused, as they are under a header.
        widths = sorted((len(cells) for _, cells in head), reverse=True)
        header, body = [""] * widths[0 if options.keep_unnamed else len(head) // 5], head
    else:
        at = 0 if header_row else _find_header([cells for _, cells in head], known)
        header, body = head[at][1], head[at + 1 :]
        if at:
            notice(f"Reading line {head[at][0]} as the header; --header-row names another.")
        if _has_row_names(header, body):
            header = ["", *header]
        if body and _is_underline(body):
            notice(f"Skipping line {body.pop(0)[0]}, which holds only dashes.")
    frame = _frame(_data_lines(chain(body, filled), header), len(header))
    frame.columns = names = column_names(header)
    if header_row is None:
        check_header(head[at][0], names, frame, count_known(header, known))
    check_last_rows(frame, known)
    if skipped := [number for number in empty_rows if body and number > body[0][0]]:
        count = counted(len(skipped), "row")
        notice(f"Skipping {count} whose cells are all empty, the first at line {skipped[0]}.")
    return frame


def _filled(lines: Iterable[Line], empty_rows: list[int]) -> Iterator[Line]:
    """The lines with content. Those of bare separators between them go to `empty_rows`."""
    since: list[int] = []
    for number, cells in lines:
        if any(map(str.strip, cells)) or cells == [""]:
            empty_rows.extend(since)
            since.clear()
            yield number, cells
        elif len(cells) > 1:
            since.append(number)


def _count(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _find_header(rows: list[list[str]], known: Collection[str]) -> int:
    """The first row that isn't a title or a note."""
    width = sorted(map(_count, rows))[len(rows) * 3 // 4]
    hits = [count_known(row, known) for row in rows]
    for at, row in enumerate(rows):
        if hits[at] == max(hits) > 0 and (2 * _count(row) > width or hits[at] == len(known) > 1):
            return at
    for at, (row, following) in enumerate(pairwise(rows)):
        unnamed_first = not row[0].strip() and _count(row) == len(row) - 1 >= width - 1
        wordy = not any(NUMBER.fullmatch(cell.strip()) for cell in following)
        outdone = wordy and _count(following) > _count(row)
        if unnamed_first or (2 * _count(row) > width and not outdone):
            return at
    return 0


def _is_underline(body: list[Line]) -> bool:
    """Is the first line only dashes, in a column that has none further down?"""
    dashed = {i: cell for i, cell in enumerate(body[0][1]) if cell.strip()}
    if len(dashed) < 2 or not all(map(_DASHES.fullmatch, dashed.values())):
        return False
    below = {pair for _, cells in body[1:] for pair in enumerate(cells)}
    return not below.issuperset(dashed.items())


def _has_row_names(header: list[str], body: list[Line]) -> bool:
    """R's write.table gives the column of row names no header cell."""
    longer = all(len(cells) == len(header) + 1 for _, cells in body)
    distinct = len({cells[0] for _, cells in body}) == len(body) > 1
    return longer and distinct and any(cells[-1].strip() for _, cells in body)


def _data_lines(lines: Iterable[Line], header: list[str]) -> Iterator[Line]:
    """Rows of the header's width, less repeated headers and the notes and totals at the end."""
    width, named = len(header), _count(header)
    pending: list[Line] = []
    short, started, seen = [], False, set()
    wordy = named > 1 and not any(map(NUMBER.fullmatch, header))
    for number, cells in lines:
        if wordy and cells == header:
            notice(f"Skipping line {number}, which repeats the header.")
            continue
        if len(cells) > width and any(map(str.strip, cells[width:])):
            raise InputError(
                f"Line {number} has {len(cells)} cells, but the table has {width}. Put quotes "
                'around cells that hold the separator (for single ones, pass --quote "\'"), or '
                f"pass --separator, --header-row or --skip-rows {number}."
            )
        pending.append((number, cells))
        if _is_footer(cells, named):
            if started and cells[0] not in seen:
                continue
            seen.add(cells[0])
        # What looked like a footer but has rows after it is data, and so is its like at the end.
        seen.update(row[0] for _, row in pending[:-1])
        started = True
        for number, cells in pending:
            if len(cells) < width and (not named or any(map(str.strip, header[len(cells) :]))):
                short.append(number)
            yield number, cells[:width] + [""] * (width - len(cells))
        pending.clear()
    for number, cells in pending:
        notice(
            f"Skipping line {number} as a note under the table: {quoted(' '.join(cells).strip())}."
        )
    if short:
        notice(
            f"Found {counted(len(short), 'line')} with fewer cells than the table, the first at "
            f"line {short[0]}. Their last cells count as missing; check that the file is whole."
        )


def _is_footer(cells: list[str], named: int) -> bool:
    first = next(filter(None, map(str.strip, cells)), "")
    if _TOTAL.fullmatch(first):
        return named > 1 and all(not c.strip() or NUMBER.search(c) or first in c for c in cells)
    # A lone word or number may be a row whose other cells are missing.
    remark = named > 2 and " " in first and not first[0].isdigit()
    return _count(cells) == 1 and (remark or first == "```")


def _frame(lines: Iterator[Line], width: int) -> pd.DataFrame:
    # A million cells at a time are Python strings; the rest are packed.
    numbers: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while batch := list(islice(lines, 1 + 1_000_000 // width)):
        numbers.extend(number for number, _ in batch)
        for column, cells in zip(chunks, zip(*(row for _, row in batch), strict=True), strict=True):
            column.append(pa.array(cells, pa.large_string()))
    columns = [pd.array(pa.chunked_array(column, pa.large_string()), "str") for column in chunks]
    return pd.DataFrame(dict(enumerate(columns)), index=numbers)

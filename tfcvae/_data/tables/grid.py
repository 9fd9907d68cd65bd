"""Find the rows that are data in a grid of cells."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from tfcvae._data.names import counted, quoted
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.doubts import (
    NUMBER,
    check_header,
    check_last_rows,
    check_names_differ,
    check_second_header,
    rows_judged,
)
from tfcvae._data.tables.header import (
    HEAD,
    Line,
    column_names,
    count_filled,
    count_known,
    header_and_body,
)
from tfcvae._data.tables.summaries import summary_lines
from tfcvae._errors import InputError, notice

_TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class RawTable:
    """The columns hold strings, or the types that their format stores.

    The index locates each row.
    """

    frame: pd.DataFrame
    unit: str = "row"
    separator: str | None = None
    is_workbook: bool = False
    # This maps a column's position to what is wrong with it, which matters only if it is used.
    faults: Mapping[int, str] = field(default_factory=dict)
    # This maps a column's position to the label of each of its codes.
    value_labels: Mapping[int, Mapping[str | None, str]] = field(default_factory=dict)
    progress: float = 1.0  # This share of the file has been read.


def is_among(number: int, spans: Iterable[range]) -> bool:
    return any(number in span for span in spans)


def among(numbers: pd.Index, spans: Iterable[range]) -> np.ndarray:
    mask = np.zeros(len(numbers), bool)
    for span in spans:
        mask |= (numbers >= span.start) & (numbers < span.stop)
    return mask


class Grid:
    """A grid gives the strings under a header, as frames indexed by line.

    It takes as many `lines` as it needs to find the header, with the help of the `known` names. The
    caller turns the others into frames, and passes those through `table`.
    """

    def __init__(self, lines: Iterator[Line], options: DataOptions, known: Collection[str]) -> None:
        self._options, self._known = options, known
        # These lines of bare separators came after the last line with content.
        self._bare: list[int] = []
        self._empty: list[int] = []  # These lines of bare separators had content after them.
        self._short: list[int] = []
        self._repeats: list[int] = []  # These lines repeat the header.
        self._footer: list[Line] = []  # These lines are notes and totals, unless rows follow.
        self._not_footers: set[str] = set()
        self._is_started = False
        head = list(islice(self._filled(lines), HEAD))
        self._header_line, self.header, body = header_and_body(head, options, known)
        self._names = column_names(self.header)
        self._empty = [number for number in self._empty if body and number > body[0][0]]
        self._first = _frame(self._rows(body), len(self.header))

    def frame(self, lines: Iterable[Line]) -> pd.DataFrame:
        """Return the rows among the next lines."""
        return _frame(self._rows(self._filled(lines)), len(self.header))

    def is_plain(self, frame: pd.DataFrame) -> bool:
        """Return whether `self.frame` would pass these next, full-width lines unchanged."""
        if self._bare or self._footer or not self._is_started:
            return False
        if among(frame.index, self._options.skipped).any():
            return False
        # Cheap tests leave the few rows that may be empty, a note, a total or the header.
        doubtful, filled = np.zeros(len(frame), bool), np.zeros(len(frame), int)
        for _, cells in frame.items():
            doubtful |= (filled == 0) & cells.str.contains("(?i)total").to_numpy(bool)
            filled += cells.str.contains("[!-~]").to_numpy(bool)
            if filled.min() > 1:
                break
        doubtful |= (filled < 2) | (frame[0] == self.header[0]).to_numpy(bool)
        named = count_filled(self.header)
        return not any(
            not count_filled(row) or _is_footer(row, named) or row == self.header
            for row in frame[doubtful].to_numpy().tolist()
        )

    def table(self, frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Yield all rows under their names, regrouped so that the checks of each end see enough."""
        held, judged, is_first = self._first, rows_judged(self._first), True
        for frame in frames:
            if len(held) >= 2 * judged:
                yield self._named(held.iloc[:-judged], is_first)
                held, is_first = held.iloc[-judged:], False
            held = pd.concat([held, frame])
        held = self._without_summaries(self._named(held, is_first))
        self._tell_of_odd_lines()
        check_last_rows(held, self._known)
        yield held

    def _named(self, frame: pd.DataFrame, is_first: bool) -> pd.DataFrame:
        frame = frame.set_axis(self._names, axis=1)
        if is_first and self._options.header_row is None:
            known = count_known(self.header, self._known)
            check_header(self._header_line, self._names, frame, known)
            if not self._options.reads_as_0_2:
                check_names_differ(self._header_line, frame, repeated=bool(self._repeats))
                check_second_header(self._header_line, frame)
        return frame

    def _without_summaries(self, frame: pd.DataFrame) -> pd.DataFrame:
        skipped = self._options.skipped
        if self._options.reads_as_0_2:
            return frame
        end = len(frame) - summary_lines(frame, lambda number: is_among(number, skipped))
        summaries = frame.iloc[end:]
        self._footer[:0] = zip(summaries.index, summaries.to_numpy().tolist(), strict=True)
        self._short = [number for number in self._short if number not in summaries.index]
        self._empty = [number for number in self._empty if end and number < frame.index[end - 1]]
        return frame.iloc[:end]

    def _filled(self, lines: Iterable[Line]) -> Iterator[Line]:
        first, skipped = self._options.header_row or 0, self._options.skipped
        for number, cells in lines:
            if number < first or (skipped and is_among(number, skipped)):
                continue
            if any(map(str.strip, cells)) or cells == [""]:
                self._empty.extend(self._bare)
                self._bare.clear()
                yield number, cells
            elif len(cells) > 1:
                self._bare.append(number)

    def _rows(self, lines: Iterable[Line]) -> Iterator[Line]:
        """Yield rows of the header's width, without repeated headers or the footer."""
        header, pending = self.header, self._footer
        width, named = len(header), count_filled(header)
        wordy = named > 1 and not any(map(NUMBER.fullmatch, header))
        for number, cells in lines:
            if wordy and cells == header:
                self._repeats.append(number)
                continue
            if len(cells) > width and any(map(str.strip, cells[width:])):
                raise InputError(
                    f"Line {number} has {len(cells)} cells, but the table has {width}. Put quotes "
                    'around cells that hold the separator (for single ones, pass --quote "\'"), or '
                    f"pass --separator, --header-row or --skip-rows {number}."
                )
            pending.append((number, cells))
            if _is_footer(cells, named):
                if self._is_started and cells[0] not in self._not_footers:
                    continue
                self._not_footers.add(cells[0])
            # What looked like a footer but has rows after it is data, as is its like at the end.
            self._not_footers.update(row[0] for _, row in pending[:-1])
            self._is_started = True
            for number, cells in pending:
                if len(cells) < width and (not named or any(map(str.strip, header[len(cells) :]))):
                    self._short.append(number)
                yield number, cells[:width] + [""] * (width - len(cells))
            pending.clear()

    def _tell_of_odd_lines(self) -> None:
        for number in self._repeats:
            notice(f"Skipping line {number}, which repeats the header.")
        for number, cells in self._footer:
            note = quoted(" ".join(filter(None, cells)).strip())
            notice(f"Skipping line {number} as a note under the table: {note}.")
        if short := self._short:
            notice(
                f"Found {counted(len(short), 'line')} with fewer cells than the table, the first "
                f"at line {short[0]}. Their last cells count as missing; check that the file is "
                "whole."
            )
        if empty := self._empty:
            count = counted(len(empty), "row")
            notice(f"Skipping {count} whose cells are all empty, the first at line {empty[0]}.")


def _is_footer(cells: list[str], named: int) -> bool:
    first = next(filter(None, map(str.strip, cells)), "")
    if _TOTAL.fullmatch(first):
        return named > 1 and all(not c.strip() or NUMBER.search(c) or first in c for c in cells)
    # A lone word or number may be a row whose other cells are missing.
    remark = named > 2 and " " in first and not first[0].isdigit()
    return count_filled(cells) == 1 and (remark or first == "```")


def _frame(lines: Iterator[Line], width: int) -> pd.DataFrame:
    # A million cells at a time are Python strings; the rest are packed.
    numbers: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while batch := list(islice(lines, 1 + 1_000_000 // width)):
        numbers.extend(number for number, _ in batch)
        for column, cells in zip(chunks, zip(*(row for _, row in batch), strict=True), strict=True):
            column.append(pa.array(cells, pa.large_string()))
    columns = [pd.array(pa.chunked_array(column, pa.large_string()), "str") for column in chunks]
    return pd.DataFrame(dict(enumerate(columns)), index=np.array(numbers, np.int64))

"""Split blocks of delimited text into cells: by the line, or a plainly clean block at once."""

import importlib.util
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from types import ModuleType

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tfcvae._data.tables.grid import is_among
from tfcvae._data.tables.header import Line
from tfcvae._errors import InputError

ONE_COLUMN = "\x1f"  # No file uses this separator.


def _own_csv() -> ModuleType:
    """Load a private copy of the csv module, since its limit on a cell's length is global."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2**31 - 1)
    return module


_csv = _own_csv()


class Lines:
    """This yields each row with its first line's number.

    A `skipped` line may have a broken quote.
    """

    def __init__(
        self,
        blocks: Iterable[str],
        separator: str,
        quote: str,
        skipped: list[range],
        *,
        strict: bool = True,
    ) -> None:
        self._blocks, self._skipped, self._strict = filter(None, blocks), skipped, strict
        self._separator, self._quote = separator, None if quote == "none" else quote
        # This holds one whole block, or the lines that are left of it.
        self._unread: deque[str] = deque()
        self.number = 1  # This is the number of the next line.

    def __iter__(self) -> Iterator[Line]:
        while self.has_block():
            yield from self.of_block()

    def has_block(self) -> bool:
        if not self._unread:
            self._unread.extend(filter(None, [next(self._blocks, "")]))
        return bool(self._unread)

    def of_block(self) -> Iterator[Line]:
        """Yield the rows that start in this block. A quoted cell may run on into the next."""
        end, taken = self.number + self._split(), list[str]()
        rows = self._rows(taken)
        while self.number < end:
            number = self.number
            taken.clear()
            try:
                cells = next(rows)
            except _csv.Error:
                if (row := "".join(taken)) != (trimmed := self._trimmed(row)):
                    self._unread.extendleft(reversed(list(io.StringIO(trimmed, newline="\n"))))
                    rows = self._rows(taken)
                    continue
                self._check_skipped(number)
                self._unread.extendleft(reversed(taken[1:]))
                self.number, rows = number + 1, self._rows(taken)
                continue
            self.number += len(taken)
            # In a table of one column, an empty text is saved as "", and is a row.
            yield number, [] if cells == [""] and self._separator != ONE_COLUMN else cells

    def block_as_frame(self, width: int) -> pd.DataFrame | None:
        """Return what `of_block` would give, if each line is surely one row of `width` cells."""
        block = "".join(self._unread)
        if not self._separator.isascii() or self._separator == " " or not self._is_regular(block):
            return None
        names = [str(position) for position in range(width)]
        content = block.encode(errors="replace")
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(content) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._separator, quote_char=self._quote or False
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != content.count(b"\n") + (not block.endswith("\n")):
            return None
        columns = table.columns
        if " " in block and not (self._quote and self._quote in block):
            columns = [pc.ascii_ltrim(column, " ") for column in columns]
        return pd.DataFrame(
            {position: pd.array(column, "str") for position, column in enumerate(columns)},
            pd.RangeIndex(self.number, self.number + len(table)),
        )

    def pass_block(self, lines: int) -> None:
        self._unread.clear()
        self.number += lines

    def _is_regular(self, block: str) -> bool:
        """Return whether Arrow reads the block as the csv module does.

        It does if quotes surround only whole cells, and no space comes before a cell.
        """
        if not self._quote or self._quote not in block:
            return True
        quote, separator = (rf"\x{ord(mark):02x}" for mark in (self._quote, self._separator))
        bare = rf"[^ {quote}{separator}\n][^{separator}\n]*"
        cell = rf"(?:{quote}(?:[^{quote}\n]|{quote}{quote})*{quote}|{bare})?"
        pattern = rf"^{cell}(?:[{separator}\n]{cell})*$"
        content = pa.scalar(block.encode(errors="replace"), pa.large_binary())
        return bool(pc.match_substring_regex(content, pattern).as_py())

    def _trimmed(self, row: str) -> str:
        """Remove the spaces after the row's closing quotes, which the csv module refuses."""
        if not self._quote or self._separator == " ":
            return row
        quote, separator = self._quote, re.escape(self._separator)
        opened = rf" *{quote}(?:[^{quote}]|{quote}{quote})*+"
        cell = rf"({opened}{quote}) *(?={separator}|\n|\Z)|({opened}\Z|[^{separator}\n]+)"
        return re.sub(cell, lambda match: match[1] or match[2], row)

    def _split(self) -> int:
        self._unread = deque(io.StringIO("".join(self._unread), newline="\n"))
        return len(self._unread)

    def _rows(self, taken: list[str]) -> Iterator[list[str]]:
        def lines() -> Iterator[str]:
            while self._unread or (self.has_block() and self._split()):
                taken.append(self._unread.popleft())
                yield taken[-1]

        return _csv.reader(
            lines(),
            delimiter=self._separator,
            skipinitialspace=True,
            strict=self._strict,
            quotechar=self._quote,
            quoting=_csv.QUOTE_MINIMAL if self._quote else _csv.QUOTE_NONE,
        )

    def _check_skipped(self, number: int) -> None:
        if not is_among(number, self._skipped):
            raise InputError(
                f"Line {number} opens a quote that isn't closed where its cell ends. If this "
                "file's quotes are just text, pass --quote none, or --quote \"'\" if single "
                "ones surround its cells. Otherwise write a quote inside a quoted cell twice "
                f"({2 * str(self._quote)}), or pass --separator or --skip-rows {number}."
            ) from None

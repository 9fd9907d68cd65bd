"""CSV and its relatives, with any usual separator."""

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

import pandas as pd

from tfcvae._data.names import quoted
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.grid import HEAD, Line, RawTable, count_known, frame_of, is_among
from tfcvae._errors import InputError, notice

_SEPARATORS = "\t;|,"  # Ties go to the first, as commas are the likeliest inside cells.
_ONE_COLUMN = "\x1f"
_SINGLE_QUOTED = re.compile(r"'.*' *")


def read_delimited(
    text: str, options: DataOptions, *, known: Collection[str], trained: DataOptions
) -> RawTable:
    """`known` holds the column names to expect, and `trained` the training file's options."""
    csv.field_size_limit(2**31 - 1)
    declared = re.match(r'"?sep=([^"\n])"?\n', text)  # Excel's hint
    if declared:
        text = text[declared.end() - 1 :]
    stated, skipped = options.quote or trained.quote, options.skipped
    quote = stated or '"'
    separator = options.separator or (declared[1] if declared else None)
    separator = separator or _separator(text, quote, skipped, known, trained.separator)
    if separator == quote:
        raise InputError(f"{quote} can't both separate and quote cells. Pass another --quote.")
    if separator != " " and quote != "none":
        text = re.sub(rf"{quote} +(?={re.escape(separator)}|$)", quote, text, flags=re.MULTILINE)
    # Many programs write tab-separated text with its quotes as they stand.
    if not stated and separator == "\t" and not _is_well_quoted(text, skipped):
        quote = "none"
    frame = frame_of(_lines(text, separator, quote, skipped), options, known)
    if not stated:
        _check_single_quotes(frame, known)
    return RawTable(frame, "line", separator)


def _lines(
    text: str, separator: str, quote: str, skipped: list[range], *, strict: bool = True
) -> Iterator[Line]:
    """Each row, numbered by its first line. One of the `skipped` may have a broken quote."""
    stream = io.BytesIO(text.encode(errors="replace"))
    reader = csv.reader(
        map(bytes.decode, stream),
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,
        quotechar=None if quote == "none" else quote,
        quoting=csv.QUOTE_NONE if quote == "none" else csv.QUOTE_MINIMAL,
    )
    number, start, read_twice = 1, 0, 0
    while True:
        try:
            for cells in reader:
                # In a table of one column, an empty text is saved as "", and is a row.
                yield number, [] if cells == [""] and separator != _ONE_COLUMN else cells
                number, start = reader.line_num - read_twice + 1, stream.tell()
            return
        except csv.Error:
            if not is_among(number, skipped):
                raise InputError(
                    f"Line {number} opens a quote that isn't closed where its cell ends. If this "
                    "file's quotes are just text, pass --quote none, or --quote \"'\" if single "
                    "ones surround its cells. Otherwise write a quote inside a quoted cell twice "
                    f"({2 * quote}), or pass --separator or --skip-rows {number}."
                ) from None
            start = stream.seek(start) + len(stream.readline())
            number, read_twice = number + 1, reader.line_num - number


def _is_well_quoted(text: str, skipped: list[range]) -> bool:
    with contextlib.suppress(InputError):
        return '"' not in text or all(_lines(text, "\t", '"', skipped))
    return False


def _check_single_quotes(frame: pd.DataFrame, known: Collection[str]) -> None:
    remedy = "Pass --quote \"'\" to read what is inside them, or --quote '\"' to keep them."
    for name, cells in zip(frame, frame.head(HEAD).to_numpy().T, strict=True):
        if _SINGLE_QUOTED.fullmatch(name) and not any(map(_SINGLE_QUOTED.fullmatch, known)):
            raise InputError(f"The header has {quoted(name[1:-1])} in single quotes. {remedy}")
        if first := next(filter(_SINGLE_QUOTED.fullmatch, cells), None):
            notice(f"Column {quoted(name)} has {quoted(first[1:-1])} in single quotes. {remedy}")
            return


def _separator(
    text: str, quote: str, skipped: list[range], known: Collection[str], trained: str | None
) -> str:
    """The one that yields the expected names, and then the most rows of one width."""

    def score(separator: str) -> tuple[int, float]:
        lines = _lines(text[:2_000_000], separator, quote, skipped, strict=False)
        kept = (row for number, row in lines if not is_among(number, skipped))
        rows = list(islice((row for row in kept if any(map(str.strip, row))), HEAD))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        hits = max((count_known(row, known) for row in rows), default=0)
        return hits, max(widths.values(), default=0) / max(len(rows), 1)

    scores = {mark: score(mark) for mark in _SEPARATORS + (trained or "") if mark != quote}
    best = max(scores, key=scores.__getitem__)
    first_line = text[:10_000].lstrip().partition("\n")[0].strip('" ' if quote != "'" else "' ")
    if count_known([first_line], known) and scores[best][0] == 1:
        return _ONE_COLUMN
    if scores[best][1] < 0.5 and (spaced := score(" ")) > scores[best] and spaced[1] > 0.95:
        return " "
    return best if scores[best][1] else ","

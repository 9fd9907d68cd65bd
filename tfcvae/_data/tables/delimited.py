"""CSV and its relatives, in any usual encoding and with any usual separator."""

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

import charset_normalizer

from tfcvae._data.options import DataOptions
from tfcvae._data.tables.grid import HEAD, Line, RawTable, count_known, frame_of
from tfcvae._errors import InputError

_SEPARATORS = "\t;|,"  # Ties go to the first, as commas are the likeliest inside cells.
_ONE_COLUMN = "\x1f"


def read_delimited(
    content: bytes, options: DataOptions, *, known: Collection[str], trained: DataOptions
) -> RawTable:
    """`known` holds the column names to expect, and `trained` the training file's options."""
    csv.field_size_limit(2**31 - 1)
    text = _decoded(content, options.encoding, trained.encoding or "cp1252")
    declared = re.match(r'"?sep=([^"\n])"?\n', text)  # Excel's hint
    if declared:
        text = text[declared.end() - 1 :]
    separator = options.separator or (declared[1] if declared else None)
    separator = separator or _separator(text, known, trained.separator)
    if separator != " ":
        text = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', text, flags=re.MULTILINE)
    # Many programs write tab-separated text with its quotes as they stand.
    plain = separator == "\t" and not _is_well_quoted(text, separator)
    lines = _lines(text, separator, options.quote or trained.quote or ("none" if plain else '"'))
    return RawTable(frame_of(lines, options, known), "line", separator)


def _decoded(content: bytes, encoding: str | None, legacy: str) -> str:
    if encoding:
        try:
            text = content.decode(encoding)
        except UnicodeError as error:
            line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(f"Line {line} is not {encoding}. Pass another --encoding.") from None
    else:
        forms = ["utf_8", "utf_16", legacy]
        matches = charset_normalizer.from_bytes(
            content, cp_isolation=forms, threshold=10, preemptive_behaviour=False
        )
        # Its ranking suits prose: in a table, it can prefer "â‚¬" to "€".
        match = min(matches, key=lambda m: "utf_8" not in m.could_be_from_charset, default=None)
        text = "\0" if match is None else str(match)
    if text.count("\0") > len(text) // 100:  # A few are padding from a fixed-width export.
        raise InputError(
            "It is not text in UTF-8, UTF-16 or Windows-1252. If it is a table, name its "
            "encoding with --encoding, or save it as CSV, .xlsx or Parquet."
        )
    text = text.replace("\0", "").lstrip("\ufeff").rstrip("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _lines(text: str, separator: str, quote: str = '"', *, strict: bool = True) -> Iterator[Line]:
    stream = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8", newline="\n")
    reader = csv.reader(
        stream,
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,
        quotechar=None if quote == "none" else quote,
        quoting=csv.QUOTE_NONE if quote == "none" else csv.QUOTE_MINIMAL,
    )
    number = 1
    try:
        for cells in reader:
            # In a table of one column, an empty text is saved as "", and is a row.
            yield number, [] if cells == [""] and separator != _ONE_COLUMN else cells
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"Line {number} opens a quote that isn't closed where its cell ends. If the file is "
            'whole, write a quote inside a quoted cell twice (""), or pass --separator.'
        ) from None


def _is_well_quoted(text: str, separator: str) -> bool:
    with contextlib.suppress(InputError):
        return '"' not in text or all(_lines(text, separator))
    return False


def _separator(text: str, known: Collection[str], trained: str | None) -> str:
    """The one that yields the expected names, and then the most rows of one width."""

    def score(separator: str) -> tuple[int, float]:
        lines = _lines(text[:2_000_000], separator, strict=False)
        rows = list(islice((row for _, row in lines if any(map(str.strip, row))), HEAD))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        hits = max((count_known(row, known) for row in rows), default=0)
        return hits, max(widths.values(), default=0) / max(len(rows), 1)

    scores = {separator: score(separator) for separator in _SEPARATORS + (trained or "")}
    best = max(scores, key=scores.__getitem__)
    first_line = text[:10_000].lstrip().partition("\n")[0].strip('" ')
    if count_known([first_line], known) and scores[best][0] == 1:
        return _ONE_COLUMN
    if scores[best][1] < 0.5 and (spaced := score(" ")) > scores[best] and spaced[1] > 0.95:
        return " "
    return best if scores[best][1] else ","

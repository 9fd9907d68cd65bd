"""Read CSV and its relatives, with any usual separator."""

import contextlib
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice

import pandas as pd

from tfcvae._data.csv_output import without_guards
from tfcvae._data.names import quoted
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.formats.lines import ONE_COLUMN, Lines
from tfcvae._data.tables.formats.text import Text
from tfcvae._data.tables.grid import Grid, RawTable, is_among
from tfcvae._data.tables.header import HEAD, count_known
from tfcvae._errors import InputError, notice

_SEPARATORS = "\t;|,"  # Ties go to the first, as commas are the likeliest inside cells.
_SINGLE_QUOTED = re.compile(r"'.*' *")
_SAMPLE = 2_000_000  # The separator is sought in this many characters.


def read_delimited(
    text: Text, options: DataOptions, *, known: Collection[str], trained: DataOptions
) -> Iterator[RawTable]:
    """`known` holds the column names to expect, and `trained` the training file's options."""
    sample = _start(text)
    declared = re.match(r'"?sep=([^"\n])"?\n', sample)  # Excel reads such a line as a hint.
    hint = declared.end() - 1 if declared else 0
    stated, skipped = options.quote or trained.quote, options.skipped
    quote = stated or '"'
    separator = options.separator or (declared[1] if declared else None)
    separator = separator or _separator(sample, quote, skipped, known, trained.separator)
    if separator == quote:
        raise InputError(f"{quote} can't both separate and quote cells. Pass another --quote.")
    # Many programs write tab-separated text with its quotes as they stand.
    literal = not stated and separator == "\t" and not _is_well_quoted(text, hint, skipped)
    blocks = _blocks(text, hint)
    if options.reads_as_0_2 and separator != " " and quote != "none":
        # That release also took such spaces from inside a quoted cell.
        spaces = re.compile(rf"(?m){quote} +(?={re.escape(separator)}|$)")
        blocks = (spaces.sub(quote, block) for block in blocks)
    lines = Lines(blocks, separator, "none" if literal else quote, skipped)
    grid = Grid(iter(lines), options, known)
    for position, frame in enumerate(grid.table(_frames(lines, grid))):
        if not stated and not position:
            _check_single_quotes(frame, known)
        if not options.reads_as_0_2:
            names = without_guards(pd.Series(frame.columns, dtype="str"))
            frame = frame.apply(without_guards).set_axis(names.tolist(), axis=1)
        yield RawTable(frame, "line", separator, progress=min(lines.number / text.lines, 1))


def _frames(lines: Lines, grid: Grid) -> Iterator[pd.DataFrame]:
    """Arrow splits each block, and where that is in any doubt it is read line by line."""
    while lines.has_block():
        frame = lines.block_as_frame(len(grid.header))
        if frame is not None and grid.is_plain(frame):
            lines.pass_block(len(frame))
            yield frame
        else:
            yield grid.frame(lines.of_block())


def _start(text: Text) -> str:
    sample = ""
    for block in text.blocks():
        if len(sample := sample + block) >= _SAMPLE:
            break
    return sample[:_SAMPLE]


def _blocks(text: Text, hint: int) -> Iterator[str]:
    """Return the text's blocks, without its first `hint` characters."""
    blocks = text.blocks()
    return chain([next(blocks, "")[hint:]], blocks)


def _is_well_quoted(text: Text, hint: int, skipped: list[range]) -> bool:
    lines = Lines(_blocks(text, hint), "\t", '"', skipped)
    with contextlib.suppress(InputError):
        return not any('"' in block for block in text.blocks()) or all(lines)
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
    """Choose the separator that yields the expected names, and then the most rows of one width."""

    def score(separator: str) -> tuple[int, float]:
        lines = Lines([text], separator, quote, skipped, strict=False)
        kept = (row for number, row in lines if not is_among(number, skipped))
        rows = list(islice((row for row in kept if any(map(str.strip, row))), HEAD))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        hits = max((count_known(row, known) for row in rows), default=0)
        return hits, max(widths.values(), default=0) / max(len(rows), 1)

    scores = {mark: score(mark) for mark in _SEPARATORS + (trained or "") if mark != quote}
    best = max(scores, key=scores.__getitem__)
    first_line = text[:10_000].lstrip().partition("\n")[0].strip('" ' if quote != "'" else "' ")
    if count_known([first_line], known) and scores[best][0] == 1:
        return ONE_COLUMN
    if scores[best][1] < 0.5 and (spaced := score(" ")) > scores[best] and spaced[1] > 0.95:
        return " "
    return best if scores[best][1] else ","

"""Refuse a layout that could be read in two ways, giving the line and the flag that settles it."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from tfcvae._data.names import quoted, tidy
from tfcvae._data.tables.values.missing import MISSING_NUMBER
from tfcvae._errors import InputError

NUMBER = re.compile(r"[-+]?[\d.,/:-]*\d")  # This also matches a date or a time.
_SAMPLE = 100_000  # The checks look at about this many cells.
_MOST_HEADERS = 3  # This many lines under the first header may describe the columns too.
_LEAST_ROWS = 12  # It takes this many rows under them to tell those lines from rows.


def check_header(number: int, names: list[str], frame: pd.DataFrame, known: int) -> None:
    """Refuse a line of `names` that looks like a row of `frame`. `known` of them were expected."""
    numbers = [name for name in names if NUMBER.fullmatch(name)]
    # Years, wavelengths and pandas' 0, 1, 2 are names, and they rise.
    values = pd.to_numeric(pd.Series(numbers, dtype="str"), errors="coerce")
    rising = len(numbers) > 1 and bool((values.diff().iloc[1:] > 0).all())
    words = [
        (name, {tidy(cell) for cell in cells})
        for name, cells in zip(names, frame.head(rows_judged(frame)).to_numpy().T, strict=True)
        if not NUMBER.fullmatch(name)
    ]
    recurring = [name for name, cells in words if name in cells]
    # A column "spam" may well hold "spam". Then the other names are short, or stand over numbers.
    others = [name for name, cells in words if name not in cells]
    vouched = known > 1 or (known and not (others and all(n.count(" ") > 2 for n in others)))
    if 2 * len(numbers) >= len(names) and not rising and not known:
        reason = "it holds numbers"
    elif recurring and not vouched and not any(_are_numbers(c) and n not in c for n, c in words):
        reason = f"{quoted(recurring[0])} recurs under it"
    else:
        return
    raise _no_header(number, reason)


def check_names_differ(number: int, frame: pd.DataFrame, *, repeated: bool) -> None:
    """Refuse a header none of whose names stands out from its column, whatever the flags name.

    If it is `repeated`, the lines that equal it are gone, and its words may have gone with them.
    """
    if frame.shape[1] < 2:
        return
    recurring, head = [], frame.head(rows_judged(frame)).to_numpy().T
    for position, (name, column) in enumerate(zip(frame, head, strict=True), 1):
        cells = [cell.strip() for cell in column]
        if name in cells:
            recurring += [name] * (not NUMBER.fullmatch(name))
        elif name != f"column {position}" and not _blends_in(name, cells, repeated):
            return
    # Years, wavelengths and pandas' 0, 1, 2 are names, and they rise.
    numbers = pd.to_numeric(frame.columns.to_series(), errors="coerce").dropna()
    if recurring and not (len(numbers) > 3 and (numbers.diff().iloc[1:] > 0).all()):
        raise _no_header(number, f"{quoted(recurring[0])} recurs under it")


def _blends_in(name: str, cells: list[str], repeated: bool) -> bool:
    """Return whether a name that is not among its column's cells could be one more of them."""
    if _are_numbers(cells):
        return bool(NUMBER.fullmatch(name)) or name.lower() in MISSING_NUMBER
    if re.search(r"\d", name):  # The name may be a code, a date or an address.
        shapes = [re.sub(r"\d+", "0", cell) for cell in (name, *cells)]
        return 2 * shapes.count(shapes[0]) > len(shapes) + 1
    return repeated and _are_categories(Counter(cells))


def check_second_header(number: int, frame: pd.DataFrame) -> None:
    """Refuse the lines under a header that describe its columns, as a survey's export has."""
    cells = frame.head(rows_judged(frame)).to_numpy()
    if len(cells) < _LEAST_ROWS + _MOST_HEADERS:
        return
    count = 0
    while count < _MOST_HEADERS and _describes(cells[count], cells[_MOST_HEADERS:]):
        count += 1
    if count:
        lines = "-".join(map(str, sorted({frame.index[0], frame.index[count - 1]})))
        raise InputError(
            f"Line {frame.index[0]} looks like a second header: it has words such as "
            f"{quoted(_present(cells[0])[0])} that the rows under it don't. If it is a row, pass "
            f"--header-row {number}. To leave it out, add --skip-rows {lines}"
        )


def _describes(row: np.ndarray, below: np.ndarray) -> bool:
    """Return whether the row has no number, and a word of its own in most columns of categories."""
    if any(NUMBER.fullmatch(cell.strip("$€£% ")) for cell in row):
        return False
    tallies = [Counter(_present(column)) for column in below.T]
    new = [
        cell.strip() not in tally
        for cell, tally in zip(row, tallies, strict=True)
        if _present([cell]) and len(tally) > 1 and _are_categories(tally)
    ]
    # One new word may be a rare class, unless the line says the same of every column.
    is_uniform = len(_present(row)) > 1 and len(set(_present(row))) == 1
    return sum(new) >= 2 - is_uniform and 2 * sum(new) > len(new)


def _are_categories(tally: Counter[str]) -> bool:
    """Return whether the values recur so often that a new one would be a surprise."""
    return 20 * sum(count == 1 for count in tally.values()) <= tally.total() >= 4 * len(tally)


def _no_header(number: int, reason: str) -> InputError:
    return InputError(
        f"Line {number} looks like data, not column names: {reason}. Add a header, or pass "
        "--header-row 0 to call the columns 'column 1', 'column 2' and so on, or "
        f"--header-row {number} if these are the names."
    )


def check_last_rows(frame: pd.DataFrame, known: Collection[str]) -> None:
    """Refuse half-empty last rows that have words under numbers, since they may be notes."""
    cells = frame.tail(rows_judged(frame)).to_numpy()
    filled = cells != ""
    full = np.flatnonzero(2 * filled.sum(axis=1) > filled.any(axis=0).sum())
    if not len(full) or not (count := len(cells) - full[-1] - 1):
        return
    for name, above, below in zip(frame, cells[:-count].T, cells[-count:].T, strict=True):
        words = [cell for cell in _present(below) if not re.search(r"\d", cell)]
        if words and name not in known and _are_numbers(above):
            lines = "-".join(map(str, sorted({frame.index[-count], frame.index[-1]})))
            raise InputError(
                f"From line {frame.index[-count]} on, it seems to hold notes, such as "
                f"{quoted(words[0])} in column {quoted(name)}. Leave them out with --skip-rows "
                f"{lines}. If they are rows, name that column in --numeric or --categorical."
            )


def rows_judged(frame: pd.DataFrame) -> int:
    """Return how many rows at each end the checks look at."""
    return min(1 + _SAMPLE // frame.shape[1], 1_000)


def _present(cells: Collection[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip().lower() not in MISSING_NUMBER]


def _are_numbers(cells: Collection[str]) -> bool:
    present = _present(cells)
    return bool(present) and all(map(NUMBER.fullmatch, present))

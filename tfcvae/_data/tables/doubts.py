"""Refuse a layout that could be read in two ways, giving the line and the flag that settles it."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from tfcvae._data.missing import MISSING_NUMBER
from tfcvae._data.names import quoted, tidy
from tfcvae._errors import InputError

NUMBER = re.compile(r"[-+]?[\d.,/:-]*\d")  # or a date or a time
_SAMPLE = 100_000  # cells


def check_header(number: int, names: list[str], frame: pd.DataFrame, known: int) -> None:
    """Is the line of `names` a row like those in `frame`? `known` of them were expected."""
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
    raise InputError(
        f"Line {number} looks like data, not column names: {reason}. Add a header, or pass "
        "--header-row 0 to call the columns 'column 1', 'column 2' and so on, or "
        f"--header-row {number} if these are the names."
    )


def check_last_rows(frame: pd.DataFrame, known: Collection[str]) -> None:
    """Half-empty rows at the end, with words under numbers, may be notes."""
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
    """How many rows at each end the checks look at."""
    return min(1 + _SAMPLE // frame.shape[1], 1_000)


def _present(cells: Collection[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip().lower() not in MISSING_NUMBER]


def _are_numbers(cells: Collection[str]) -> bool:
    present = _present(cells)
    return bool(present) and all(map(NUMBER.fullmatch, present))

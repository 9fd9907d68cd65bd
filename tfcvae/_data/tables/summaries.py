"""Find the lines under a table that sum it up, such as its means or its least and most."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from tfcvae._data.tables.doubts import NUMBER, rows_judged

_STATISTIC = re.compile(
    r"(?i)((grand |sub)?totals?|sum|mean|average|avg\.?|median|mode|min(imum)?\.?|max(imum)?\.?"
    r"|count|variance|sd|std\.?( ?dev\.?)?|stdev|standard deviation|\d\d%):?"
)
_MOST_LINES, _LEAST_ROWS = 12, 10


def summary_lines(frame: pd.DataFrame, is_skipped: Callable[[int], bool]) -> int:
    """Count the last rows that are summaries. The frame's index has their line numbers."""
    tail = frame.tail(rows_judged(frame))
    cells, lines = tail.to_numpy(), tail.index.to_numpy()
    found = 0
    for count in range(1, min(_MOST_LINES, len(cells) - _LEAST_ROWS) + 1):
        if not _has_only_numbers(cells[-count]):
            break
        above, below = cells[:-count], cells[-count:]
        set_off = _follows_empty_line(cells, lines, count) and not is_skipped(lines[-count] - 1)
        if all(_is_summary(row, above, set_off) for row in below):
            found = count
    return found


def _has_only_numbers(row: np.ndarray) -> bool:
    """Return whether the row holds only numbers, perhaps after the name of a statistic."""
    filled = [cell.strip() for cell in row if cell.strip()]
    numbers = filled[1:] if filled and _STATISTIC.fullmatch(filled[0]) else filled
    return bool(numbers) and all(NUMBER.fullmatch(cell.strip("$€£% ")) for cell in numbers)


def _follows_empty_line(cells: np.ndarray, lines: np.ndarray, count: int) -> bool:
    """Return whether an empty line sets off the last `count` rows, where most rows have none."""
    steps = np.diff(lines[: len(lines) - count + 1])
    own_lines = 1 + sum(cell.count("\n") for cell in cells[-count - 1])
    return bool(steps[-1] > own_lines and steps[-1] > np.median(steps))


def _is_summary(row: np.ndarray, above: np.ndarray, set_off: bool) -> bool:
    filled = np.flatnonzero(row != "")
    caption = row[filled[0]].strip()
    if _STATISTIC.fullmatch(caption):
        # "Average" may be one of the column's categories, and so may "25%".
        return not any(_STATISTIC.fullmatch(cell.strip()) for cell in above[:, filled[0]]) and (
            set_off or len(filled) < len(row) or _are_statistics(row, above, filled[1:])
        )
    # A row that lacks only its label is an unlabelled row, unless its numbers prove otherwise.
    lacking = int(((row == "") & (above != "").all(axis=0)).sum())
    if set_off:
        return lacking > 1 or (lacking == 1 and _are_statistics(row, above, filled))
    is_new = any(row[at] not in above[:, at] for at in filled)
    return lacking > 0 and len(filled) > 1 and is_new and _are_statistics(row, above, filled)


def _are_statistics(row: np.ndarray, above: np.ndarray, places: np.ndarray) -> bool:
    """Return whether one statistic of the rows above gives these cells to their last digit."""
    texts = pd.DataFrame([*above[:, places], row[places]], dtype="str")
    numbers = texts.apply(lambda cells: pd.to_numeric(cells.str.replace(",", "."), errors="coerce"))
    decimals = texts.iloc[-1].str.extract(r"[.,](\d+)$")[0].str.len().fillna(0)
    statistics = numbers.iloc[:-1].agg(["sum", "mean", "median", "min", "max", "std", "count"])
    close = (statistics - numbers.iloc[-1]).abs() <= 0.51 * 10.0**-decimals
    return bool(close.all(axis=1).any())

"""Read the column that `--time` names, and hold out the latest rows by it."""

import numpy as np
import pandas as pd

from tfcvae._data.names import quoted
from tfcvae._data.tables.grid import RawTable
from tfcvae._data.tables.values.cells import Cells
from tfcvae._data.tables.values.strays import place
from tfcvae._errors import InputError


def time_type(name: str, cells: Cells, table: RawTable) -> str:
    """Return "number" or "date", as the cells are to be read. Nothing else has a sure order."""
    if cells.stored:
        return cells.stored
    numbers = cells.blank | (cells.numbers.readable & ~cells.worded)
    if numbers.all():
        return "number"
    if (dates := cells.blank | cells.dates.readable).all():
        return "date"
    stray = ~max(numbers, dates, key=cells.rows)
    raise InputError(
        f"{place(name, cells, stray, table)}, but --time needs all dates or all numbers. Write "
        "each as YYYY-MM-DD or YYYY-MM, or as a number that rises with time."
    )


def spelled_time(time: np.generic) -> str:
    if isinstance(time, np.datetime64):
        return str(time.astype("datetime64[s]")).removesuffix("T00:00:00").replace("T", " ")
    return f"{time:.15g}"


def cut_at(times: np.ndarray, fraction: float, name: str | None) -> np.generic:
    """Return the time from which about `fraction` of the rows follow. Equal times stay together."""
    distinct, counts = np.unique(times[pd.notna(times)], return_counts=True)
    if len(distinct) < 2:
        found = f"only one time, {spelled_time(distinct[0])}" if len(distinct) else "no time"
        raise InputError(
            f"Column {quoted(name)} has {found}, so no rows are later than others. Name another "
            "column in --time, or leave it out."
        )
    following = 1 - np.cumsum(counts)[:-1] / counts.sum()
    return distinct[1 + np.abs(following - fraction).argmin()]


def apart(
    early: np.ndarray, late: np.ndarray, groups: np.ndarray | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Narrow the two masks until no group has rows under both.

    A group that spans the cut keeps its rows on one side only. That is the side with more of them,
    unless the late side would then shrink to less than half of its share.
    """
    if groups is None:
        return early, late
    codes = pd.factorize(groups)[0]
    size = codes.max(initial=-1) + 1
    before, after = (np.bincount(codes[m] + 1, minlength=size + 1)[1:] for m in (early, late))
    spanning = np.random.default_rng(seed).permutation(np.flatnonzero(before * after))
    spanning = spanning[np.argsort(before[spanning] / after[spanning], kind="stable")]
    # Entry k counts the rows on each side if the first k of these groups go to the late side.
    kept = early.sum() - np.r_[0, np.cumsum(before[spanning])]
    held = late.sum() - after[spanning].sum() + np.r_[0, np.cumsum(after[spanning])]
    enough = int(np.argmax(2 * held / (held + kept) >= late.sum() / (late.sum() + early.sum())))
    count = max(enough, int((after[spanning] > before[spanning]).sum()))
    count = min(count, max(0, int((kept > 0).sum()) - 1))
    return early & ~np.isin(codes, spanning[:count]), late & ~np.isin(codes, spanning[count:])

"""Leave out the columns that hold nothing of their own, and check those that are used."""

from collections import Counter

import numpy as np
import pandas as pd

from tfcvae._data.names import listed, quoted
from tfcvae._data.notices import Notices
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.grid import RawTable
from tfcvae._errors import InputError, notice


def check_faults(table: RawTable, unused: set[str]) -> None:
    for position, name in enumerate(table.frame):
        if position in table.faults and name not in unused:
            raise InputError(
                f"Column {quoted(name)} has {table.faults[position]}, or train with the column in "
                "--drop."
            )


def needed_columns(
    frame: pd.DataFrame, options: DataOptions, named: set[str], notices: Notices
) -> pd.DataFrame:
    """Drop exact copies of a column, and unnamed columns that hold next to nothing."""
    keep, first, spilled = np.ones(frame.shape[1], bool), dict[str, int](), []
    for position, name in enumerate(frame):
        if first.setdefault(name, position) < position:
            if frame.iloc[:, position].equals(frame.iloc[:, first[name]]):
                notices.once(f"Keeping one of the identical columns named {quoted(name)}.")
                keep[position] = False
        elif name == f"column {position + 1}" and name not in named:
            cells = frame.iloc[:, position]
            filled = (cells.notna() & (cells.astype("str") != "")).sum()
            sparse = filled < len(cells) / 5 and options.header_row != 0
            if filled and sparse and not options.keep_unnamed:
                spilled.append(name)
            keep[position] = name not in spilled and (filled or frame.empty)
    if spilled:
        notice(
            f"Leaving out {listed(spilled)}, as unnamed and nearly empty. Cells there may have "
            "spilled from the column before; a name in the header keeps a column."
        )
    return frame if keep.all() else frame.loc[:, keep]


def check_distinct(header: list[str], used: set[str | None]) -> None:
    if repeated := [name for name, count in Counter(header).items() if count > 1 and name in used]:
        raise InputError(
            f"Several columns are named {listed(repeated)}. Rename them, or --drop that name."
        )

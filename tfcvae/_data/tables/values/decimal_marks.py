"""Settle whether 9,108 and 1.234 are fractions or thousands, in a file that a run is given.

Where neither a flag, the training file nor custom says, the file's other cells may. They only
turn a refusal into a reading: a cell that has a value by itself keeps that value.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from tfcvae._data.tables.values.read_column import ReadColumn, SoFar
from tfcvae._errors import InputError

UNSETTLED = (
    "whose mark may be for decimals or for thousands. Say which is the decimal mark: "
    "--decimal . or --decimal ,"
)
# This stands for a cell such as 1.234 that custom reads as a fraction. It rules the comma out,
# but it is no proof of the point.
_CUSTOM = "custom"


class UnsettledMarkError(InputError):
    """The file's later rows may yet lift this refusal."""


def trained_mark(column: ReadColumn, of_file: str | None) -> str | None:
    form = column.form or {}
    mark = of_file if column.form is None else form.get("decimal")
    # Spreadsheets switch to semicolons where decimals have commas, so a point may not carry over.
    switched = column.table.separator == ";" and form.get("separator") != ";"
    return None if mark == "." and switched else mark


def needed_marks(column: ReadColumn) -> set[str]:
    """Return the marks without which some cell would be no number."""
    readings, written = column.cells.numbers, ~column.typed
    return {mark for mark, other in (".,", ",.") if (readings.against(other) & written).any()}


def doubtful_cells(column: ReadColumn) -> np.ndarray:
    """Return the cells that have two values, between which not even custom chooses."""
    separator = column.table.separator
    if not (ambiguous := column.cells.numbers.ambiguous & ~column.typed).any():
        return ambiguous
    commas = column.cells.values.str.contains(",").to_numpy(bool)
    return ambiguous & ((separator == ";") | (commas & (separator != ",")))


def settled_marks(columns: Sequence[ReadColumn], so_far: SoFar) -> dict[str, str]:
    """Return the mark of each column that has doubtful cells and none from the training file."""
    doubts = {}
    for column in columns:
        seen = so_far.marks.setdefault(column.name, set())
        seen.update(needed_marks(column))
        if column.form is not None and trained_mark(column, None) is None:
            doubtful = doubtful_cells(column)
            if (column.cells.numbers.ambiguous & ~column.typed & ~doubtful).any():
                seen.add(_CUSTOM)
            if doubtful.any():
                doubts[column.name] = column.place(doubtful)
    for name, (mark, place) in so_far.settled.items():
        if _only_mark(name, so_far.marks) != mark:
            raise InputError(f"{place}, {UNSETTLED}")
    for name, place in doubts.items():
        if (found := _only_mark(name, so_far.marks)) is None:
            raise UnsettledMarkError(f"{place}, {UNSETTLED}")
        so_far.settled.setdefault(name, (found, place))
    return {name: so_far.settled[name][0] for name in doubts}


def _only_mark(name: str, marks: Mapping[str, set[str]]) -> str | None:
    """Return the one mark that the column's cells need, or else that the other columns' do."""
    seen = marks[name] if marks[name] - {_CUSTOM} else set().union(*marks.values())
    return "," if seen == {","} else "." if seen - {_CUSTOM} == {"."} else None

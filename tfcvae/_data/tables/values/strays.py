"""Refuse the cells that are no number or date in a column of them, with the flag that mends it."""

from collections.abc import Mapping

import numpy as np

from tfcvae._data.names import counted, quoted
from tfcvae._data.tables.grid import RawTable
from tfcvae._data.tables.values.cells import Cells
from tfcvae._errors import InputError


def place(name: str, cells: Cells, mask: np.ndarray, table: RawTable) -> str:
    where, value = cells.first(mask)
    return f"Column {quoted(name)} has {quoted(value)} in {table.unit} {where}"


def check_strays(
    table: RawTable,
    cells: Mapping[str, Cells],
    types: Mapping[str, str],
    strays: Mapping[str, np.ndarray],
) -> None:
    """Refuse the first stray cell. `strays` masks the distinct values of each column with some."""
    name = next((name for name in strays if strays[name].any()), None)
    if name is None:
        return
    column, mask = cells[name], strays[name]
    row = int(mask[column.codes].argmax())
    noun = "a finite number" if types[name] == "number" else "a date like the column's others"
    found = f"{place(name, column, mask, table)}, which is not {noun}"
    so_far = " so far" * (table.progress < 1)
    found += f" ({counted(column.rows(mask), 'such cell')}{so_far})."
    if column.overflowed[column.codes[row]]:
        raise InputError(
            f"{found} A spreadsheet's column was too narrow: widen it, and save the file again."
        )
    if types[name] == "number":
        remedy = (
            "Correct it, or name the column in --numeric to count such cells as missing, or train "
            "with it in --categorical or --drop."
        )
    elif zone := column.zones[column.codes[row]]:
        remedy = (
            f"Zone names such as {quoted(zone)} aren't read, since some mean several zones. Write "
            "the offset, as in 09:00-05:00, or train with the column in --drop."
        )
    else:
        remedy = "Write it as YYYY-MM-DD, or train with the column in --categorical or --drop."
    spoiled = sum(strays[name][cells[name].codes].astype(int) for name in strays)
    measured = [name for name in types if types[name] in ("number", "date")]
    read = sum(~(strays.get(n, False) | cells[n].blank)[cells[n].codes] for n in measured)
    notes = _notes(np.asarray(spoiled), np.asarray(read))
    if notes[row]:
        lines = _ranges(table.frame.index.to_numpy()[notes])
        if len(measured) > 1 and not np.asarray(read)[row]:
            remedy = f"That {table.unit} has no number or date at all."
        remedy += f" To leave out what isn't data, add --skip-rows {lines}"
    raise InputError(f"{found} {remedy}")


def _notes(spoiled: np.ndarray, read: np.ndarray) -> np.ndarray:
    """Find the rows with several stray cells, and runs of rows with one and no number or date."""
    runs = np.cumsum(read > 0)
    return (spoiled > 1) | ((read == 0) & np.isin(runs, runs[(read == 0) & (spoiled > 0)]))


def _ranges(lines: np.ndarray) -> str:
    runs = np.split(lines, np.flatnonzero(np.diff(lines) > 1) + 1)
    spelled = [f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs]
    return ",".join(spelled[:20]) + " and more" * (len(runs) > 20)

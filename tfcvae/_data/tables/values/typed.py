"""Convert columns whose types are known, settling what their cells leave ambiguous.

Training learns each column's form from the file: its decimal mark, date order, unit and spellings
of a missing cell. Later files are held to that form, so no row's values depend on another row.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from tfcvae._data.names import canonical_names, counted, natural_order, quoted
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.grid import RawTable
from tfcvae._data.tables.values.cells import LARGEST, Cells
from tfcvae._data.tables.values.dates import read_dates, tell_of_serials
from tfcvae._data.tables.values.decimal_marks import (
    UNSETTLED,
    doubtful_cells,
    needed_marks,
    settled_marks,
    trained_mark,
)
from tfcvae._data.tables.values.missing import MISSING
from tfcvae._data.tables.values.parsing import CLOCKS, Readings
from tfcvae._data.tables.values.read_column import Form, ReadColumn, SoFar
from tfcvae._data.tables.values.strays import check_strays
from tfcvae._errors import InputError

# These change what the digits stand for, so a bare number can't be taken to have them.
_SCALES = ("%", *CLOCKS)


def typed_frame(
    table: RawTable,
    cells: Mapping[str, Cells],
    types: Mapping[str, str],
    options: DataOptions,
    trained: DataOptions,
    so_far: SoFar,
) -> tuple[pd.DataFrame, DataOptions]:
    """Return the typed columns, and `options` with the conventions and forms that the file showed.

    A flag in `options` decides first, and then `trained`. Cells that contradict it are refused.
    """
    known = getattr(trained, "forms", {})  # Release 0.1's pickles have none.
    lenient = options.numeric + trained.numeric
    columns = {n: ReadColumn(n, cells[n], table, known.get(n), n in lenient, so_far) for n in types}
    cast = {n: _cast(columns[n], options.decimal) for n in types if types[n] == "number"}
    numbers = [name for name in cast if cast[name] is None]
    dates = [name for name in types if types[name] == "date"]
    strays = {name: _strays(columns[name]) for name in numbers}
    refused = {name: strays[name] & (name not in lenient) for name in numbers}
    refused |= {name: ~cells[name].blank & ~cells[name].dates.readable for name in dates}
    check_strays(table, cells, types, refused)
    settled = {} if options.decimal else settled_marks([columns[n] for n in numbers], so_far)
    shown = replace(
        options,
        decimal=options.decimal or _agreed([cells[name].numbers for name in numbers]),
        date_order=options.date_order or _agreed([cells[name].dates for name in dates]),
    )
    # "None" or "-" is a missing category only if the training file marks missing numbers so.
    marked = (cells[name] for name in numbers + dates if not cells[name].stored)
    blanks = {blank for each in marked for blank in each.values[each.blank]} - MISSING
    frame, forms = {}, {}
    for name, column in columns.items():
        if cast.get(name) is not None:
            frame[name], forms[name] = cast[name], known[name]
            continue
        if types[name] == "number":
            of_file = shown.decimal if column.form is None else settled.get(name)
            values, form = _numbers(column, options.decimal, trained.decimal, of_file)
            form |= _unit(column, ~strays[name])
            values = _without(column, values, strays[name])
            if column.form is None and not column.lenient and name != options.time:
                tell_of_serials(column, values)
        elif types[name] == "date":
            values, form = read_dates(
                column, options.date_order, trained.date_order, shown.date_order
            )
        elif types[name] == "category":
            form = column.form or {"missing": " ".join(sorted(blanks))}
            values = _categories(column.cells, MISSING.union(form["missing"].split()))
        else:
            texts = column.cells.values
            values, form = texts.mask(texts.isin(MISSING), "").array, {}
        frame[name], forms[name] = values[column.cells.codes], form
    return pd.DataFrame(frame), replace(shown, forms=forms)


def _cast(column: ReadColumn, flag: str | None) -> np.ndarray | None:
    """Read a column of bare numbers by a shortcut, or return None if any check could object."""
    if column.form is None:
        return None
    if not column.cells.stored:
        is_bare = column.form.get("unit") == "" or "" in column.so_far.units.get(column.name, ())
        mark = flag or trained_mark(column, None)
        if not is_bare or mark == "," or (mark is None and column.table.separator == ";"):
            return None
    return column.cells.cast()


def _agreed(readings: list[Readings]) -> str | None:
    votes = {reading.vote for reading in readings} - {None}
    return votes.pop() if len(votes) == 1 else None


def _strays(column: ReadColumn) -> np.ndarray:
    cells = column.cells
    # A stray cell is too large for float32, or is no number at all.
    wrong = ~cells.blank & ~(np.abs(cells.numbers.under(".")) <= LARGEST)
    if column.form is None:
        return wrong | (cells.worded & (cells.units != cells.unit))
    if column.lenient:
        return wrong | (cells.worded & (cells.units != column.form.get("unit")))
    if "unit" not in column.form and cells.worded.any():
        # With no unit to go by, "12 kg" is a number, but "12k" and "12o" aren't.
        return wrong | (cells.worded & ~cells.values.str.contains(" ").to_numpy(bool))
    return wrong


def _without(column: ReadColumn, values: np.ndarray, strays: np.ndarray) -> np.ndarray:
    if strays.any():
        found = f"{column.place(strays)}, which is not a finite number."
        column.so_far.notices.count(
            ("strays", column.name),
            column.cells.rows(strays),
            lambda total: f"{found} Counting {counted(total, 'such cell')} as missing.",
        )
    return np.where(strays, np.nan, values)


def _unit(column: ReadColumn, numbers: np.ndarray) -> Form:
    """Check that the numbers share one unit: the training file's, if that wrote them as text."""
    cells, trained = column.cells, (column.form or {}).get("unit")
    written = numbers & ~cells.blank & ~column.typed
    if not written.any():
        return {}
    unit = trained
    if unit is None:
        unit = cells.unit or next(filter(None, cells.units[written]), "")
    if trained is None and column.form is not None:
        unit = _unit_so_far(column, written, unit)
    other = written & (cells.units != unit)
    other &= (cells.units != "") | ((unit in _SCALES) & (cells.numbers.under(".") != 0))
    if other.any():
        own = cells.units[cells.codes[other[cells.codes].argmax()]]
        raise _other_unit(column, column.place(other), own, unit)
    name, once = quoted(column.name), column.so_far.notices.once
    if unit and trained is None and (column.form is not None or cells.worded.any()):
        once(f"Reading column {name} as numbers, without their unit {quoted(unit)}.")
    elif unit and trained and (cells.units[written] == "").any():
        once(f"Taking the bare numbers of column {name} to have {_named(unit)}.")
    return {"unit": unit}


def _unit_so_far(column: ReadColumn, written: np.ndarray, unit: str) -> str:
    """Return an earlier batch's unit, or else this one's. All bare numbers so far must suit it."""
    places, cells = column.so_far.units.setdefault(column.name, {}), column.cells
    if (bare := written & (cells.units == "") & (cells.numbers.under(".") != 0)).any():
        places.setdefault("", column.place(bare))
    if unit := next(filter(None, places), unit):
        places.setdefault(unit, "")
    if unit in _SCALES and "" in places:
        raise _other_unit(column, places[""], "", unit)
    return unit


def _other_unit(column: ReadColumn, place: str, own: str, unit: str) -> InputError:
    trained = (column.form or {}).get("unit")
    whose = "the column's other numbers have" if trained is None else "the training file had"
    remedy = f"Convert such cells, so that all have {_named(unit)}."
    if {own, unit} == set(CLOCKS):
        form = quoted(trained or "0:00:00")
        remedy = f"That is ambiguous: 59:30 may be hours or minutes. Write all as {form}."
    if column.form is None:
        remedy += " Or train with the column in --categorical or --drop."
    return InputError(f"{place}, with {_named(own)}, but {whose} {_named(unit)}. {remedy}")


def _named(unit: str) -> str:
    return f"the {'form' if unit in CLOCKS else 'unit'} {quoted(unit)}" if unit else "no unit"


def _numbers(
    column: ReadColumn, flag: str | None, trained: str | None, shown: str | None
) -> tuple[np.ndarray, Form]:
    """Return the numbers and their form. `shown` is the mark that other cells agree on, if any."""
    readings, separator, form = column.cells.numbers, column.table.separator, column.form or {}
    written = ~column.typed
    mark = trained_mark(column, trained)
    if column.form is None:
        mark = mark or readings.vote or shown or trained
    mark = flag or mark
    is_mixed = len(needed_marks(column)) == 2 if column.form is None else "mixed" in form
    if mark and (flag or not is_mixed):
        source = f"--decimal {flag}" if flag else f"the training file's decimal mark {quoted(mark)}"
        column.refuse(
            readings.against(mark) & written,
            f"which contradicts {source}. Correct it, or give this file's mark with --decimal.",
        )
    mark = mark or shown
    if mark is None and (readings.ambiguous & written).any():
        column.refuse(doubtful_cells(column), UNSETTLED)
        mark = "."
    values = np.where(written, readings.under(mark or "."), readings.under("."))
    if not mark or not (flag or (written & readings.readable).any()):
        return values, {}
    mixed = {"mixed": "yes"} if is_mixed else {}
    return values, {"decimal": mark, "separator": separator or "", **mixed}


def _categories(cells: Cells, blanks: frozenset[str]) -> pd.Categorical:
    lower = cells.values.str.lower()
    values = cells.values.mask(lower.isin(("true", "false")), lower)
    names = canonical_names(values.mask(values.isin(blanks)))
    return pd.Categorical(names, categories=pd.Index(natural_order(names), dtype="str"))

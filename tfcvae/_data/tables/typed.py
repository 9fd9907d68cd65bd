"""Convert columns whose kinds are known, settling what their cells leave ambiguous.

Training learns each column's form from the file: its decimal mark, date order, unit and spellings
of a missing cell. Later files are held to that form, so no row's values depend on another row.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tfcvae._data.missing import MISSING
from tfcvae._data.names import canonical_names, counted, natural_order, quoted
from tfcvae._data.notices import Notices
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.cells import CLOCKS, LARGEST, Cells, Readings
from tfcvae._data.tables.grid import RawTable
from tfcvae._data.tables.strays import check_strays, place
from tfcvae._errors import InputError

Form = dict[str, str]
# These change what the digits stand for, so a bare number can't be taken to have them.
_SCALES = ("%", *CLOCKS)


@dataclass(frozen=True)
class SoFar:
    """What the earlier batches of a file showed."""

    notices: Notices = field(default_factory=Notices)
    # Of each column that had no unit: its unit here, and under "" a bare number's place.
    units: dict[str, dict[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class _Column:
    """`form` is None in training, and for a run that remembers none: then the file may tell."""

    name: str
    cells: Cells
    table: RawTable
    form: Form | None
    lenient: bool
    so_far: SoFar

    def place(self, mask: np.ndarray) -> str:
        return place(self.name, self.cells, mask, self.table)

    def refuse(self, mask: np.ndarray, why: str) -> None:
        if mask.any():
            raise InputError(f"{self.place(mask)}, {why}")

    @property
    def typed(self) -> np.ndarray:
        """The true numbers, which no convention or unit applies to. A workbook's come spelled."""
        return self.cells.typed | self.cells.plain if self.table.is_workbook else self.cells.typed


def typed_frame(
    table: RawTable,
    cells: Mapping[str, Cells],
    kinds: Mapping[str, str],
    options: DataOptions,
    trained: DataOptions,
    so_far: SoFar,
) -> tuple[pd.DataFrame, DataOptions]:
    """The typed columns, and `options` with the conventions and forms that the file showed.

    A flag in `options` decides first, and then `trained`. Cells that contradict it are refused.
    """
    known = getattr(trained, "forms", {})  # Release 0.1's pickles have none.
    lenient = options.numeric + trained.numeric
    columns = {n: _Column(n, cells[n], table, known.get(n), n in lenient, so_far) for n in kinds}
    cast = {n: _cast(columns[n], options.decimal) for n in kinds if kinds[n] == "number"}
    numbers = [name for name in cast if cast[name] is None]
    dates = [name for name in kinds if kinds[name] == "date"]
    strays = {name: _strays(columns[name]) for name in numbers}
    refused = {name: strays[name] & (name not in lenient) for name in numbers}
    refused |= {name: ~cells[name].blank & ~cells[name].dates.readable for name in dates}
    check_strays(table, cells, kinds, refused)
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
        if kinds[name] == "number":
            values, form = _numbers(column, options.decimal, trained.decimal, shown.decimal)
            form |= _unit(column, ~strays[name])
            values = _without(column, values, strays[name])
        elif kinds[name] == "date":
            values, form = _dates(column, options.date_order, trained.date_order, shown.date_order)
        elif kinds[name] == "category":
            form = column.form or {"missing": " ".join(sorted(blanks))}
            values = _categories(column.cells, MISSING.union(form["missing"].split()))
        else:
            texts = column.cells.values
            values, form = texts.mask(texts.isin(MISSING), "").array, {}
        frame[name], forms[name] = values[column.cells.codes], form
    return pd.DataFrame(frame), replace(shown, forms=forms)


def _cast(column: _Column, flag: str | None) -> np.ndarray | None:
    """A shortcut for the rows of a column of bare numbers, where no check could object."""
    if column.form is None:
        return None
    if not column.cells.stored:
        is_bare = column.form.get("unit") == "" or "" in column.so_far.units.get(column.name, ())
        mark = flag or _trained_mark(column, None)
        if not is_bare or mark == "," or (mark is None and column.table.separator == ";"):
            return None
    return column.cells.cast()


def _agreed(readings: list[Readings]) -> str | None:
    votes = {reading.vote for reading in readings} - {None}
    return votes.pop() if len(votes) == 1 else None


def _strays(column: _Column) -> np.ndarray:
    cells = column.cells
    # Beyond float32 under either mark, or no number at all.
    wrong = ~cells.blank & ~(np.abs(cells.numbers.under(".")) <= LARGEST)
    if column.form is None:
        return wrong | (cells.worded & (cells.units != cells.unit))
    if column.lenient:
        return wrong | (cells.worded & (cells.units != column.form.get("unit")))
    if "unit" not in column.form and cells.worded.any():
        # With no unit to go by, "12 kg" is a number, but "12k" and "12o" aren't.
        return wrong | (cells.worded & ~cells.values.str.contains(" ").to_numpy(bool))
    return wrong


def _without(column: _Column, values: np.ndarray, strays: np.ndarray) -> np.ndarray:
    if strays.any():
        found = f"{column.place(strays)}, which is not a finite number."
        column.so_far.notices.count(
            ("strays", column.name),
            column.cells.rows(strays),
            lambda total: f"{found} Counting {counted(total, 'such cell')} as missing.",
        )
    return np.where(strays, np.nan, values)


def _unit(column: _Column, numbers: np.ndarray) -> Form:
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


def _unit_so_far(column: _Column, written: np.ndarray, unit: str) -> str:
    """The unit of an earlier batch, or else this one's, which their bare numbers must suit."""
    places, cells = column.so_far.units.setdefault(column.name, {}), column.cells
    if (bare := written & (cells.units == "") & (cells.numbers.under(".") != 0)).any():
        places.setdefault("", column.place(bare))
    if unit := next(filter(None, places), unit):
        places.setdefault(unit, "")
    if unit in _SCALES and "" in places:
        raise _other_unit(column, places[""], "", unit)
    return unit


def _other_unit(column: _Column, place: str, own: str, unit: str) -> InputError:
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


def _trained_mark(column: _Column, of_file: str | None) -> str | None:
    form = column.form or {}
    mark = of_file if column.form is None else form.get("decimal")
    # Spreadsheets switch to semicolons where decimals have commas, so a point may not carry over.
    switched = column.table.separator == ";" and form.get("separator") != ";"
    return None if mark == "." and switched else mark


def _numbers(
    column: _Column, flag: str | None, trained: str | None, shown: str | None
) -> tuple[np.ndarray, Form]:
    readings, separator, form = column.cells.numbers, column.table.separator, column.form or {}
    written = ~column.typed
    needed = [mark for mark, other in (".,", ",.") if (readings.against(other) & written).any()]
    mark = _trained_mark(column, trained)
    if column.form is None:
        mark = mark or readings.vote or shown or trained
    mark = flag or mark
    is_mixed = len(needed) == 2 if column.form is None else "mixed" in form
    if mark and (flag or not is_mixed):
        source = f"--decimal {flag}" if flag else f"the training file's decimal mark {quoted(mark)}"
        column.refuse(
            readings.against(mark) & written,
            f"which contradicts {source}. Correct it, or give this file's mark with --decimal.",
        )
    if mark is None and (doubtful := readings.ambiguous & written).any():
        commas = column.cells.values.str.contains(",").to_numpy(bool)
        column.refuse(
            doubtful & ((separator == ";") | (commas & (separator != ","))),
            "whose mark may be for decimals or for thousands. Say which is the decimal mark: "
            "--decimal . or --decimal ,",
        )
        mark = "."
    values = np.where(written, readings.under(mark or "."), readings.under("."))
    if not mark or not (flag or (written & readings.readable).any()):
        return values, {}
    mixed = {"mixed": "yes"} if is_mixed else {}
    return values, {"decimal": mark, "separator": separator or "", **mixed}


def _dates(
    column: _Column, flag: str | None, trained: str | None, shown: str | None
) -> tuple[np.ndarray, Form]:
    cells, readings = column.cells, column.cells.dates
    if column.form is None:
        order = flag or trained or readings.vote or shown
    else:
        order = flag or column.form.get("date_order")
    if order is None and readings.ambiguous.any():
        # Dates with dots have the day first.
        column.refuse(
            readings.ambiguous & ~cells.values.str.match(r"\d+\.").to_numpy(bool),
            "where the day or the month may come first. Say which: --date-order dmy or "
            "--date-order mdy",
        )
        order = "dmy" if column.form is None else None
    reading = "mdy" if order == "mdy" else "dmy"
    if order or column.form is None:
        source = "the training file's" if column.form or trained else "the column's others"
        column.refuse(
            readings.against(reading),
            f"which contradicts --date-order {flag}. Correct the cell or the flag."
            if flag
            else f"which is not a date like {source} ({reading}). Correct it, or give this file's "
            "order with --date-order.",
        )
    moments = readings.under(reading).astype("datetime64[s]")
    if (cells.short_years & readings.readable).any():
        days = np.sort(moments[cells.short_years & readings.readable].astype("datetime64[D]"))
        name = quoted(column.name)
        column.so_far.notices.gather(
            ("years", name),
            map(str, days[[0, -1]]),
            lambda ends: (
                f"Column {name} has two-digit years, taken to lie in 1969 to 2068: they read as "
                f"{ends[0]} to {ends[-1]}. If the century is wrong, write the years in full."
            ),
        )
    return moments, {"date_order": order} if order else {}


def _categories(cells: Cells, blanks: frozenset[str]) -> pd.Categorical:
    lower = cells.values.str.lower()
    values = cells.values.mask(lower.isin(("true", "false")), lower)
    names = canonical_names(values.mask(values.isin(blanks)))
    return pd.Categorical(names, categories=pd.Index(natural_order(names), dtype="str"))

"""Convert columns whose kinds are known, settling what their cells leave ambiguous."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tfcvae._data.missing import MISSING
from tfcvae._data.names import canonical_names, counted, natural_order, quoted
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.cells import Cells, Readings
from tfcvae._data.tables.grid import RawTable
from tfcvae._errors import InputError, notice


@dataclass(frozen=True)
class _Conventions:
    """How to read a cell that its own column leaves open; None where nothing tells."""

    decimal: str | None
    date_order: str | None
    lenient: tuple[str, ...]
    table: RawTable


def typed_frame(
    table: RawTable,
    cells: Mapping[str, Cells],
    kinds: Mapping[str, str],
    options: DataOptions,
    trained: DataOptions,
) -> tuple[pd.DataFrame, DataOptions]:
    """The typed columns, and `options` with the conventions that the file showed.

    A column's own cells decide first, then `options`, the other columns, and last `trained`.
    """
    numbers = [cells[name] for name in kinds if kinds[name] == "number"]
    dates = [cells[name] for name in kinds if kinds[name] == "date"]
    decimal = options.decimal or _agreed([column.numbers for column in numbers])
    order = options.date_order or _agreed([column.dates for column in dates])
    conventions = _Conventions(
        decimal or trained.decimal,
        order or trained.date_order,
        options.numeric + trained.numeric,
        table,
    )
    # "None" or "-" is a missing category only in a file that marks missing numbers so.
    blanks = MISSING.union(
        *(c.values[c.blank] for c in numbers + dates if not c.stored and c.blank.any())
    )
    columns = {}
    for name, kind in kinds.items():
        column = cells[name]
        if kind == "number":
            columns[name] = _numbers(name, column, conventions)[column.codes]
        elif kind == "date":
            columns[name] = _dates(name, column, conventions)[column.codes]
        elif kind == "category":
            columns[name] = _categories(column, blanks)
        else:
            columns[name] = column.values.mask(column.values.isin(MISSING), "").array[column.codes]
    return pd.DataFrame(columns), replace(options, decimal=decimal, date_order=order)


def _agreed(readings: list[Readings]) -> str | None:
    votes = {reading.vote for reading in readings} - {None}
    return votes.pop() if len(votes) == 1 else None


def _place(name: str, cells: Cells, mask: np.ndarray, table: RawTable) -> str:
    where, value = cells.first(mask)
    return f"Column {quoted(name)} has {quoted(value)} in {table.unit} {where}"


def _numbers(name: str, cells: Cells, conventions: _Conventions) -> np.ndarray:
    readings, table = cells.numbers, conventions.table
    mark = readings.vote or conventions.decimal
    if mark is None and readings.ambiguous.any():
        comma = "," in cells.first(readings.ambiguous)[1]
        if table.separator == ";" or (comma and table.separator != ","):
            raise InputError(
                f"{_place(name, cells, readings.ambiguous, table)}, whose mark may be for decimals "
                "or for thousands. Say which is the decimal mark: --decimal . or --decimal ,"
            )
    first, second = readings.values[mark or "."], readings.values["." if mark == "," else ","]
    values = np.where(np.isnan(first), second, first)
    wrong = ~cells.blank & ~(np.abs(values) <= np.finfo(np.float32).max)
    if wrong.any():
        found = f"{_place(name, cells, wrong, table)}, which is not a finite number"
        count = counted(cells.rows(wrong), "such cell")
        if name not in conventions.lenient:
            raise InputError(
                f"{found} ({count}). Correct it, or name the column in --numeric to count such "
                "cells as missing, or train with it in --categorical or --drop."
            )
        notice(f"{found}. Counting {count} as missing.")
    if cells.unit:
        notice(
            f"Reading column {quoted(name)} as numbers, without their unit {quoted(cells.unit)}."
        )
    return np.where(wrong, np.nan, values)


def _dates(name: str, cells: Cells, conventions: _Conventions) -> np.ndarray:
    readings, table = cells.dates, conventions.table
    order = readings.vote or conventions.date_order
    # Dates with dots have the day first.
    dotted = "." in cells.first(readings.ambiguous)[1][:3]
    if order is None and readings.ambiguous.any() and not dotted:
        raise InputError(
            f"{_place(name, cells, readings.ambiguous, table)}, where the day or the month may "
            "come first. Say which: --date-order dmy or --date-order mdy"
        )
    seconds = readings.values["mdy" if order == "mdy" else "dmy"]
    wrong = ~cells.blank & np.isnan(seconds)
    if wrong.any():
        raise InputError(
            f"{_place(name, cells, wrong, table)}, which is not a date like the column's others. "
            "Write it as YYYY-MM-DD or leave it empty, or train with the column in --drop."
        )
    return seconds.astype("datetime64[s]")


def _categories(cells: Cells, blanks: frozenset[str]) -> pd.Categorical:
    lower = cells.values.str.lower()
    values = cells.values.mask(lower.isin(("true", "false")), lower)
    names = canonical_names(values.mask(values.isin(blanks)))
    return pd.Categorical(names, categories=pd.Index(natural_order(names), dtype="str"))[
        cells.codes
    ]

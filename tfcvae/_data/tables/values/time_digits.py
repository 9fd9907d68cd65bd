"""Find dates that look like numbers, such as 09.2023 and 27012023, in `--time`'s column.

Ordered as numbers, they would put the future among the training rows. So they are rewritten as
dates where their form is certain, and refused where it isn't.
"""

import numpy as np
import pandas as pd

from tfcvae._data.tables.grid import RawTable
from tfcvae._data.tables.values.cells import Cells
from tfcvae._data.tables.values.strays import place
from tfcvae._errors import InputError

_YEAR = r"(?:19|20)\d\d"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"
_MONTH = r"(?:0[1-9]|1[0-2])"
# A column has a form if this share of its rows has it. The other rows are then refused as strays.
_MOST = 0.9
# Pairs of digits that need a longer span than this are taken for something other than years.
_MOST_YEARS = 40
_REMEDY = "Write each as YYYY-MM-DD or YYYY-MM, or as a number that rises with time."


def with_dates_spelled(name: str, cells: Cells, table: RawTable, order: str | None) -> pd.Series:
    """Return the column with its dates written as `Cells` reads them. `order` is `--date-order`."""
    if cells.stored == "date" or cells.blank.all():
        return cells.column
    texts = cells.values.str.replace(r"^(\d+)\.0$", r"\1", regex=True)[~cells.blank]
    rows = pd.Series(np.bincount(cells.codes))[texts.index]
    for rewrite in (_months, _days):
        dates = rewrite(texts)
        if rows[dates.notna()].sum() >= _MOST * rows.sum():
            return _column(cells, dates)
    found = place(name, cells, ~cells.blank, table)
    if (dates := _short_days(texts, order, found)) is not None:
        return _column(cells, dates)
    if _is_misordered(texts):
        raise InputError(
            f"{found}. Its cells seem to give a year and a part of it, and as numbers they would "
            f"be out of order. {_REMEDY}"
        )
    return cells.column


def _column(cells: Cells, dates: pd.Series) -> pd.Series:
    distinct = dates.reindex(cells.values.index).fillna(cells.values)
    return pd.Series(distinct.array[cells.codes], cells.column.index, name=cells.column.name)


def _padded(texts: pd.Series) -> pd.Series:
    """Restore the leading zero that a program drops when it takes 04012022 for a number."""
    return texts.mask(texts.str.len() % 2 == 1, "0" + texts)


def _with_year_restored(texts: pd.Series) -> pd.Series:
    """Restore the last zero that a program drops when it takes 01.2020 for a number."""
    return texts.mask(texts.str.fullmatch(r"\d\d?[.,](19|20)\d"), texts + "0")


def _months(texts: pd.Series) -> pd.Series:
    """Rewrite each month and year, such as 09.2023, 9/2023 or 092023, as YYYY-MM."""
    fields = _with_year_restored(texts).str.extract(rf"^(0?[1-9]|1[0-2])([.,/ -]?)({_YEAR})$")
    dates = fields[2] + "-" + fields[0].str.zfill(2)
    # Day counts from 21900 to 22099 would all pass for Februaries.
    is_count = fields[0].nunique() == 1 < fields[2].nunique() and not fields[1].fillna("").any()
    return dates.mask(np.full(len(dates), is_count))


def _days(texts: pd.Series) -> pd.Series:
    """Add slashes and colons to each date with its year last, such as 27012023 or 012720231345."""
    clock = r"(?:([01]\d|2[0-3])([0-5]\d)([0-5]\d)?)?"
    fields = _padded(texts).str.extract(rf"^({_DAY})({_DAY})({_YEAR}){clock}$")
    time = " " + fields[3] + ":" + fields[4] + ":" + fields[5].fillna("00")
    return fields[0] + "/" + fields[1] + "/" + fields[2] + time.fillna("")


def _short_days(texts: pd.Series, order: str | None, found: str) -> pd.Series | None:
    """Rewrite dates of six digits, such as 270123. Only `order` says where the year is."""
    is_serial = texts.str.fullmatch(r"[34]\d{4}").all()  # A spreadsheet counts days so.
    if is_serial or texts.str.fullmatch(_YEAR + _MONTH).all():
        return None
    forms = {
        "dmy": rf"{_DAY}{_MONTH}\d\d",
        "mdy": rf"{_MONTH}{_DAY}\d\d",
        "ymd": rf"\d\d{_MONTH}{_DAY}",
    }
    texts = _padded(texts)
    fitting = [each for each, form in forms.items() if texts.str.fullmatch(form).all()]
    if order in fitting:
        return texts.str.replace(r"(\d\d)(\d\d)(\d\d)", r"\1/\2/\3", regex=True)
    if {"dmy", "mdy"} & set(fitting) and _years_are_misordered(texts):
        flags = " or ".join(f"--date-order {each}" for each in fitting)
        raise InputError(
            f"{found}, which may be a date with its year last, and --time needs its order. Pass "
            f"{flags}. Or write each as YYYY-MM-DD."
        )
    return None


def _is_misordered(texts: pd.Series) -> bool:
    """Detect a year with a month, week or quarter, in a form whose numbers don't rise with time."""
    # In 37.2023 the week comes first.
    fields = _with_year_restored(texts).str.extract(rf"^(\d\d?)[.,]({_YEAR})$")
    if fields[1].notna().all():
        return bool(fields[1].nunique() > 1)
    # As numbers, 2023.10 is 2023.1, and 20231 comes before 202212.
    fields = texts.str.extract(rf"^{_YEAR}([.,]?)([1-9]\d?)$")
    if fields[1].notna().all() and fields[1].str.len().nunique() > 1:
        seen = set(fields[1].astype(int))
        return max(seen) <= 12 or {1, 10} <= seen or not fields[0].any()
    # In 09.23 and 0923 the month comes first.
    fields = texts.str.extract(r"^(0?[1-9]|1[0-2])[.,]?(\d\d)$")
    months = fields[0].notna().all() and (fields[0].nunique() == 12 or texts.str.match("0").any())
    return bool(months) and _years_are_misordered(fields[0].str.zfill(2) + fields[1])


def _years_are_misordered(digits: pd.Series) -> bool:
    """Return whether the last two digits could be years that sorting the numbers would shuffle."""
    years = digits.sort_values().str[-2:].astype(int).to_numpy()
    distinct = np.unique(years)
    span = 100 - np.diff(distinct, append=distinct[0] + 100).max()
    return bool(span <= _MOST_YEARS and (np.diff(years) < 0).any())

"""Convert a column of dates, settling the order of day and month, and the century."""

import re

import numpy as np

from tfcvae._data.names import name_words, quoted
from tfcvae._data.tables.values.centuries import is_torn, window_for_new_rows, years_of
from tfcvae._data.tables.values.read_column import Form, ReadColumn

_DATE_NAME = re.compile(
    r"\b(\w*date|datum|fecha|datetime|timestamp|dob|dt|birthday)\b"
    r"|\b(opened|closed|created|updated|modified|joined|issued|started|ended|signed|hired|born"
    r"|birth|due|expiry|expires|maturity|start|end)( at| on)?$"
)
_AMOUNT_NAME = re.compile(r"\b(days|since|to|amount|amt|balance|total|count|sum|price|value)\b")
# A spreadsheet counts these days since 1900 for the years 1927 and 2099.
_SERIALS = (10_000, 73_000)


def read_dates(
    column: ReadColumn, flag: str | None, trained: str | None, shown: str | None
) -> tuple[np.ndarray, Form]:
    """Return the dates and their form.

    The order of day and month comes from the `flag`, or else the training file, or else the other
    columns.
    """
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
    form = {"date_order": order} if order else {}
    return moments, form | {"latest_year": str(_checked_window(column, moments))}


def _checked_window(column: ReadColumn, moments: np.ndarray) -> int:
    """Tell how two-digit years were read, and return the latest year for later files."""
    cells, latest = column.cells, column.cells.latest_year
    short = cells.short_years & ~np.isnat(moments)
    if short.any():
        if cells.has_default_window and is_torn(years := years_of(moments[short]), latest):
            column.refuse(
                short & (moments < np.datetime64(str(years[0] + 1))),
                f"which would lie in {years[0]}, beside dates in {years[-1]}. Give the latest year "
                f"that two digits may stand for, as in --latest-year {latest + 40} for dates that "
                f"run into the future, or --latest-year {latest - 10} for the births of adults.",
            )
        days, name = np.sort(moments[short].astype("datetime64[D]")), quoted(column.name)
        column.so_far.notices.gather(
            ("years", name),
            map(str, days[[0, -1]]),
            lambda ends: (
                f"Column {name} has two-digit years, taken to lie in {latest - 99} to {latest}: "
                f"they read as {ends[0]} to {ends[-1]}. If the century is wrong, pass "
                "--latest-year."
            ),
        )
    return window_for_new_rows(years_of(moments), latest) if cells.has_default_window else latest


def tell_of_serials(column: ReadColumn, numbers: np.ndarray) -> None:
    """Give a notice if a column's name suggests that its numbers are a spreadsheet's dates."""
    words, present = name_words(column.name), numbers[np.isfinite(numbers)]
    if not len(present) or not _DATE_NAME.search(words) or _AMOUNT_NAME.search(words):
        return
    low, middle, high = np.quantile(present, [0.1, 0.5, 0.9], method="lower")
    if _SERIALS[0] <= middle and low > 0 and high <= _SERIALS[1]:
        day = np.datetime64("1899-12-30") + int(middle)
        column.so_far.notices.once(
            f"Reading column {quoted(column.name)} as numbers, though they may be dates that lost "
            f"their format: in a spreadsheet, {middle:.0f} is {day}. If so, format the column as "
            "dates and save the file again, or write them as YYYY-MM-DD. If not, --numeric says so."
        )

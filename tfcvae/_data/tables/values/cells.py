"""Find a column's distinct cells, and what they say when read as numbers or as dates.

Some cells can be read in two ways (1,234 and 01/02/2024). Their readings are kept side by side, and
no reading depends on another cell.
"""

import datetime
import re
import warnings
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tfcvae._data.tables.values.centuries import this_year
from tfcvae._data.tables.values.missing import MISSING, MISSING_NUMBER

_PLAIN = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_AMBIGUOUS = r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}"
_GROUPED = r"[+-]?[1-9][0-9]{{0,2}}(({0}[0-9]{{2}})*{0}[0-9]{{3}}|({0}[0-9]{{3}})+)({1}[0-9]*)?"
_CURRENCY = r" ?(R\$|US\$|\p{Sc}|\b(USD|EUR|GBP|CHF)\b) ?"
_SYMBOLS = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£"}
_WITH_WORD = r"^([-−+]?[\d.,'’\p{Zs}]*\d)\p{Zs}?(°?\pL[^\d\s]{0,9}|°)$"
_CLOCK = r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?"
# These stand as the units of clock times. The first may be hours or minutes.
CLOCKS = ("0:00", "0:00:00")
_TYPED = "\ufdd0"  # This noncharacter keeps the number 1.5 apart from the text "1.5".
_HOUR = datetime.timedelta(hours=1)  # Clock times and durations are read in hours.
LARGEST = float(np.finfo(np.float32).max)
_MISSING = pa.array(sorted(MISSING), pa.large_string())
_BLANKS = pa.array(sorted(MISSING_NUMBER), pa.large_string())
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(st|nd|rd|th|\.)?"
_TIME = r"(,?[ t]+\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d(:?\d\d)?)?)?"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-\d\d"
_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
_WORDED = (
    rf"([a-z]{{3,9}},? )?"  # A weekday may come first.
    rf"({_DAY}[ /-]?{_MONTH},?[ /-]?(\d\d|\d{{4}})|{_MONTH}[ -]({_DAY},?[ -])?\d{{4}})"
)
_SHORT_YEAR = rf"(?i)^(\d\d?[-/.]\d\d?[-/.]|(?:[a-z]{{3,9}},? )?{_DAY}[ /-]?{_MONTH},?[ /-]?)"
_ZONED = (
    r"^[\w ,./-]{0,20}\d[\w,]{0,3}[ T]\d\d?:\d\d(?::[\d.]+)?(?: ?[AaPp][Mm])? "
    r"([A-Z]{3,5}(?:[+-][\d:]+)?|[ECMP]T|[A-Z]\w+/[\w/]+)(?: \d{4})?$"
)


@dataclass(frozen=True)
class Readings:
    """This holds each distinct cell's value under two conventions, with NaN where it has none."""

    values: dict[str, np.ndarray]

    @cached_property
    def readable(self) -> np.ndarray:
        first, second = self.values.values()
        return ~np.isnan(first) | ~np.isnan(second)

    @cached_property
    def ambiguous(self) -> np.ndarray:
        first, second = self.values.values()
        return (first < second) | (first > second)

    def against(self, convention: str) -> np.ndarray:
        """Return the cells that only the other convention can read."""
        return self.readable & np.isnan(self.values[convention])

    def under(self, convention: str) -> np.ndarray:
        """Return each cell's value under a convention, or else under the other one."""
        return np.where(
            self.against(convention), np.fmax(*self.values.values()), self.values[convention]
        )

    @cached_property
    def vote(self) -> str | None:
        """Return the convention that more cells need."""
        one, other = self.values
        lead = int(self.against(other).sum()) - int(self.against(one).sum())
        return one if lead > 0 else other if lead < 0 else None


class Cells:
    """This holds a column as `codes` into its distinct `values`. An empty cell is the empty string.

    A two-digit year lies in the hundred years that end with `latest_year`, by default this year.
    """

    def __init__(
        self, column: pd.Series, *, year_first: bool = False, latest_year: int | None = None
    ) -> None:
        if column.dtype.kind == "m":
            column = column / _HOUR
        self.column, self._year_first = column, year_first
        self.latest_year, self.has_default_window = latest_year or this_year(), not latest_year
        self.stored = {"i": "number", "u": "number", "f": "number", "M": "date"}.get(
            column.dtype.kind
        )

    @cached_property
    def _factors(self) -> tuple[np.ndarray, pd.Index]:
        column = self.column
        if column.dtype == object:
            column = column.map(_tagged, na_action="ignore")
        return pd.factorize(column, use_na_sentinel=False)

    @property
    def codes(self) -> np.ndarray:
        return self._factors[0]

    @property
    def _distinct(self) -> pd.Index:
        return self._factors[1]

    def cast(self) -> np.ndarray | None:
        """Return each row's number, if all are missing, or finite and plainly spelled."""
        if self.stored == "number":
            values = self.column.to_numpy(np.float64, na_value=np.nan)
            return None if (np.abs(values) > LARGEST).any() else values
        if not isinstance(self.column.dtype, pd.StringDtype):
            return None
        texts = pa.array(self.column)
        try:
            numbers = pc.cast(pc.if_else(pc.is_in(texts, _MISSING), None, texts), pa.float64())
        except pa.ArrowInvalid:
            return None
        values = numbers.to_numpy(zero_copy_only=False)
        return (
            values
            if (np.abs(values) <= LARGEST).sum() + numbers.null_count == len(values)
            else None
        )

    @cached_property
    def _texts(self) -> pd.Series:
        distinct = pd.Series(self._distinct)
        if not isinstance(distinct.dtype, pd.StringDtype):
            spell = str if self.stored == "number" else _tagged
            distinct = distinct.astype(object).map(spell, na_action="ignore")
        return distinct.astype("str").fillna("")

    @cached_property
    def values(self) -> pd.Series:
        strings = pc.utf8_normalize(pa.array(self._texts.str.removeprefix(_TYPED)), "NFC")
        return pd.Series(pd.array(pc.utf8_trim_whitespace(strings), "str"))

    @cached_property
    def typed(self) -> np.ndarray:
        """Return which values came as numbers, not as text."""
        if self.stored:
            return np.full(len(self._distinct), self.stored == "number")
        return self._texts.str.startswith(_TYPED).to_numpy(bool)

    @cached_property
    def plain(self) -> np.ndarray:
        """Return which values are spelled as `cell_text` spells a number."""
        return _matching(self.values, _PLAIN) & ~_matching(self.values, _AMBIGUOUS)

    @cached_property
    def blank(self) -> np.ndarray:
        """Return which values would be missing among numbers or dates."""
        if self.stored:
            return np.asarray(pd.isna(self._distinct))
        return np.asarray(pc.is_in(pc.utf8_lower(pa.array(self.values)), _BLANKS), bool)

    @cached_property
    def _quantities(self) -> tuple[Readings, np.ndarray]:
        none = np.full(len(self._distinct), "", object)
        if self.stored == "number":
            stored = pd.Series(self._distinct).to_numpy(np.float64, na_value=np.nan)
            return Readings({".": stored, ",": stored}), none
        point, units = _floats(self.values), none
        comma = np.where(self.values.str.contains(".", regex=False) & ~self.typed, np.nan, point)
        grouped = _matching(self.values, _AMBIGUOUS) & ~self.typed
        comma[grouped] = np.round(point[grouped] * 1_000)
        # Most cells are plain, and need none of the slower steps.
        if (rest := np.isnan(point) & ~self.blank).any():
            point = point.copy()
            point[rest], comma[rest], units[rest] = _numbers(self.values[rest])
        return Readings({".": point, ",": comma}), units

    @property
    def numbers(self) -> Readings:
        """Return the cells as numbers, without their `units`."""
        return self._quantities[0]

    @property
    def units(self) -> np.ndarray:
        """Return each number's unit, if any: "%", a currency, a word ("kg") or one of `CLOCKS`."""
        return self._quantities[1]

    @cached_property
    def worded(self) -> np.ndarray:
        """Return which units are words.

        Such a cell may as well be a code or a slip, as "12o" is.
        """
        signs = _matching(pd.Series(self.units, dtype="str"), f"|%|{'|'.join(CLOCKS)}|{_CURRENCY}")
        return ~signs

    @cached_property
    def unit(self) -> str:
        """Return the commonest of `units`. A word counts only if most numbers have it."""
        if not self.units.any():
            return ""
        rows = pd.Series(np.bincount(self.codes), self.units)
        tally = rows.groupby(level=0, sort=False).sum().drop("", errors="ignore")
        words = tally.index.isin(self.units[self.worded])
        tally = tally[~words | (2 * tally > self.rows(self.numbers.readable))]
        return str(tally.idxmax()) if len(tally) else ""

    @cached_property
    def overflowed(self) -> np.ndarray:
        """Return which values are ###, which a spreadsheet may save for a narrow cell."""
        return _matching(self.values, "#{3,}")

    @cached_property
    def zones(self) -> pd.Series:
        """Return the name of each time's zone, as in "09:00 EST", or else an empty string."""
        return _found(self.values, _ZONED)

    @cached_property
    def short_years(self) -> np.ndarray:
        if self.stored:
            return np.zeros(len(self._distinct), bool)
        return _matching(self.values, rf"{_SHORT_YEAR}\d\d?\b.*")

    @cached_property
    def dates(self) -> Readings:
        """Return the cells as seconds since 1970, in UTC."""
        if self.stored == "date":
            stored = _seconds(pd.to_datetime(pd.Series(self._distinct), utc=True))
            return Readings({"dmy": stored, "mdy": stored})
        return _dates(self.values, self._year_first, self.latest_year)

    def rows(self, mask: np.ndarray) -> int:
        """Count the rows that hold the values under a mask."""
        return int(mask[self.codes].sum())

    def first(self, mask: np.ndarray) -> tuple[int, str]:
        """Return the place and text of the first row that holds a value under a mask."""
        row = int(mask[self.codes].argmax())
        return self.column.index[row], self.values[self.codes[row]]


def cell_text(value: object) -> str:
    """Spell a typed cell as a string that can be read in only one way."""
    if (
        isinstance(value, datetime.datetime)
        and value.time() == datetime.time()
        and not value.tzinfo
    ):
        value = value.date()
    if isinstance(value, datetime.timedelta):
        value = value / _HOUR
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    text = "" if value is None else str(value)
    # Otherwise the point in 1.234 could be taken for a thousands mark.
    ambiguous = isinstance(value, float) and re.fullmatch(_AMBIGUOUS, text)
    return text + "0" if ambiguous else text


def _tagged(value: object) -> str:
    typed = isinstance(value, Real | Decimal | datetime.timedelta) and not isinstance(value, bool)
    return _TYPED * typed + cell_text(value)


def _found(values: pd.Series, pattern: str) -> pd.Series:
    """Return the first group of the pattern's first match, or else an empty string."""
    return _replaced(values, rf"(?s)^.*?(?:{pattern}).*$|^.*$", r"\1")


def _replaced(values: pd.Series, pattern: str, replacement: str) -> pd.Series:
    replaced = pc.replace_substring_regex(pa.array(values), pattern, replacement)
    return pd.Series(pd.array(replaced, "str"), index=values.index)


def _matching(values: pd.Series, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(pa.array(values), f"(?i)^({pattern})$"), bool)


def _floats(values: pd.Series) -> np.ndarray:
    readable = _matching(values, rf"{_PLAIN}|[+-]?inf(inity)?")
    return np.asarray(pc.cast(pc.if_else(readable, pa.array(values), "nan"), pa.float64()))


def _numbers(values: pd.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the values under a decimal point, those under a decimal comma, and the units."""
    worded = _matching(values, _WITH_WORD)
    units = _replaced(values, _WITH_WORD, r"\2").where(worded, _found(values, _CURRENCY))
    clock = _matching(values, _CLOCK)
    parts = values[clock].str.extract(_CLOCK).astype(np.float64)
    units[clock] = np.where(parts[2].isna(), *CLOCKS)
    values = _replaced(values, _WITH_WORD, r"\1")
    percent = values.str.endswith("%").to_numpy(bool)
    for pattern, replacement in (
        (r"^'|^=\"|\"$", ""),  # Spreadsheets mark a number as text in these ways.
        (r"\p{Zs}", " "),
        (r" $", ""),
        (r"[−–]", "-"),
        (rf"{_CURRENCY}| ?%$", ""),
        (r"^\((.*)\)$|^([0-9.,]+)-$", r"-\1\2"),  # Accountants write negative numbers so.
    ):
        values = _replaced(values, pattern, replacement)
    readings = []
    for mark, decimal, thousands in ((".", r"\.", "[, '’]"), (",", ",", "[. '’]")):
        grouped = _matching(values, _GROUPED.format(thousands, decimal))
        bare = values.where(~grouped, _replaced(values, thousands, ""))
        if mark == ",":
            bare = _replaced(_replaced(bare, r"\.", "_"), ",", ".")
        readings.append(_floats(bare.where(~percent, bare + "e-2")).copy())
        readings[-1][clock] = parts[0] + parts[1] / 60 + parts[2].fillna(0) / 3_600
    point, comma = readings
    units = units.replace(_SYMBOLS).mask(percent, "%").mask(np.isnan(point) & np.isnan(comma), "")
    return point, comma, units.to_numpy(object)


def _dates(values: pd.Series, year_first: bool, latest_year: int) -> Readings:
    values = _replaced(_replaced(values, r"\p{Zs}+", " "), r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
    # pandas parses a whole column at its finest cell's precision, which narrows the years.
    values = _replaced(values, r"(:\d\d:\d\d)[.,]\d+", r"\1")
    short = _matching(values, f"({_YEAR_LAST}){_TIME}")
    if year_first:
        short &= _matching(values, r"\d\d[-/.]\d\d?[-/.]\d\d?\b.*")
        values = _replaced(values, r"^(\d\d)[-/.](\d\d?)[-/.](\d\d?)\b", r"\3-\2-\1")
    century, last = divmod(latest_year, 100)
    recent = "|".join(f"{year:02d}" for year in range(last + 1))
    values = _replaced(values, rf"{_SHORT_YEAR}({recent})\b", rf"\1{century}\4")
    values = _replaced(values, rf"{_SHORT_YEAR}(\d\d)\b", rf"\1{century - 1}\4")
    either = _parsed(values.where(_matching(values, f"({_YEAR_FIRST}|{_WORDED}){_TIME}")))
    readings = {}
    for order, iso in (("dmy", r"\3-\2-\1"), ("mdy", r"\3-\2-\1" if year_first else r"\3-\1-\2")):
        readings[order] = either.copy()
        readings[order][short] = _parsed(_replaced(values[short], r"^(\d+)\D(\d+)\D(\d+)", iso))
    return Readings(readings)


def _parsed(values: pd.Series) -> np.ndarray:
    """Parse dates whose year comes first or whose month is a word."""
    values = _replaced(values, r"^(\d{4})[/.](\d+)[/.]", r"\1-\2-")
    seconds = _seconds(pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True))
    # The general parser is slow, and would swap a month over 12 with the day.
    rest = np.isnan(seconds) & values.notna().to_numpy()
    rest &= ~_matching(values.fillna(""), r"\d{4}-(1[3-9]|[2-9]\d)\b.*")
    with warnings.catch_warnings(action="ignore"):
        moments = pd.to_datetime(
            values[rest], format="mixed", errors="coerce", utc=True, dayfirst=False
        )
    seconds[rest] = _seconds(moments)
    return seconds


def _seconds(moments: pd.Series) -> np.ndarray:
    naive = moments.dt.tz_localize(None).to_numpy("datetime64[s]")
    return (naive - np.datetime64(0, "s")) / np.timedelta64(1, "s")

"""Parse strings as numbers or as dates.

Some can be read in two ways (1,234 and 01/02/2024). Their readings are kept side by side, and no
reading depends on another cell.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

PLAIN = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
AMBIGUOUS = r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}"
_GROUPED = r"[+-]?[1-9][0-9]{{0,2}}(({0}[0-9]{{2}})*{0}[0-9]{{3}}|({0}[0-9]{{3}})+)({1}[0-9]*)?"
CURRENCY = r" ?(R\$|US\$|\p{Sc}|\b(USD|EUR|GBP|CHF)\b) ?"
_SYMBOLS = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£"}
_WITH_WORD = r"^([-−+]?[\d.,'’\p{Zs}]*\d)\p{Zs}?(°?\pL[^\d\s]{0,9}|°)$"
_CLOCK = r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?"
# These stand as the units of clock times. The first may be hours or minutes.
CLOCKS = ("0:00", "0:00:00")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(st|nd|rd|th|\.)?"
_TIME = r"(,?[ t]+\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d(:?\d\d)?)?)?"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-\d\d"
_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
_WORDED = (
    rf"([a-z]{{3,9}},? )?"  # A weekday may come first.
    rf"({_DAY}[ /-]?{_MONTH},?[ /-]?(\d\d|\d{{4}})|{_MONTH}[ -]({_DAY},?[ -])?\d{{4}})"
)
SHORT_YEAR = rf"(?i)^(\d\d?[-/.]\d\d?[-/.]|(?:[a-z]{{3,9}},? )?{_DAY}[ /-]?{_MONTH},?[ /-]?)"
ZONED = (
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


def first_match(values: pd.Series, pattern: str) -> pd.Series:
    """Return the first group of the pattern's first match, or else an empty string."""
    return _replaced(values, rf"(?s)^.*?(?:{pattern}).*$|^.*$", r"\1")


def _replaced(values: pd.Series, pattern: str, replacement: str) -> pd.Series:
    replaced = pc.replace_substring_regex(pa.array(values), pattern, replacement)
    return pd.Series(pd.array(replaced, "str"), index=values.index)


def matching(values: pd.Series, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(pa.array(values), f"(?i)^({pattern})$"), bool)


def parse_floats(values: pd.Series) -> np.ndarray:
    readable = matching(values, rf"{PLAIN}|[+-]?inf(inity)?")
    return np.asarray(pc.cast(pc.if_else(readable, pa.array(values), "nan"), pa.float64()))


def parse_numbers(values: pd.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the values under a decimal point, those under a decimal comma, and the units."""
    worded = matching(values, _WITH_WORD)
    units = _replaced(values, _WITH_WORD, r"\2").where(worded, first_match(values, CURRENCY))
    clock = matching(values, _CLOCK)
    fields = values[clock].str.extract(_CLOCK).astype(np.float64)
    units[clock] = np.where(fields[2].isna(), *CLOCKS)
    values = _replaced(values, _WITH_WORD, r"\1")
    percent = values.str.endswith("%").to_numpy(bool)
    for pattern, replacement in (
        (r"^'|^=\"|\"$", ""),  # Spreadsheets mark a number as text in these ways.
        (r"\p{Zs}", " "),
        (r" $", ""),
        (r"[−–]", "-"),
        (rf"{CURRENCY}| ?%$", ""),
        (r"^\((.*)\)$|^([0-9.,]+)-$", r"-\1\2"),  # Accountants write negative numbers so.
    ):
        values = _replaced(values, pattern, replacement)
    readings = []
    for mark, decimal, thousands in ((".", r"\.", "[, '’]"), (",", ",", "[. '’]")):
        grouped = matching(values, _GROUPED.format(thousands, decimal))
        bare = values.where(~grouped, _replaced(values, thousands, ""))
        if mark == ",":
            bare = _replaced(_replaced(bare, r"\.", "_"), ",", ".")
        readings.append(parse_floats(bare.where(~percent, bare + "e-2")).copy())
        readings[-1][clock] = fields[0] + fields[1] / 60 + fields[2].fillna(0) / 3_600
    point, comma = readings
    units = units.replace(_SYMBOLS).mask(percent, "%").mask(np.isnan(point) & np.isnan(comma), "")
    return point, comma, units.to_numpy(object)


def parse_dates(values: pd.Series, year_first: bool, latest_year: int) -> Readings:
    if not matching(values, r"(?s).*\d.*").any():  # Most columns of categories stop here.
        return Readings({order: np.full(len(values), np.nan) for order in ("dmy", "mdy")})
    values = _replaced(_replaced(values, r"\p{Zs}+", " "), r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
    # pandas parses a whole column at its finest cell's precision, which narrows the years.
    values = _replaced(values, r"(:\d\d:\d\d)[.,]\d+", r"\1")
    short = matching(values, f"({_YEAR_LAST}){_TIME}")
    if year_first:
        short &= matching(values, r"\d\d[-/.]\d\d?[-/.]\d\d?\b.*")
        values = _replaced(values, r"^(\d\d)[-/.](\d\d?)[-/.](\d\d?)\b", r"\3-\2-\1")
    century, last = divmod(latest_year, 100)
    recent = "|".join(f"{year:02d}" for year in range(last + 1))
    values = _replaced(values, rf"{SHORT_YEAR}({recent})\b", rf"\1{century}\4")
    values = _replaced(values, rf"{SHORT_YEAR}(\d\d)\b", rf"\1{century - 1}\4")
    either = _parsed(values.where(matching(values, f"({_YEAR_FIRST}|{_WORDED}){_TIME}")))
    readings = {}
    for order, iso in (("dmy", r"\3-\2-\1"), ("mdy", r"\3-\2-\1" if year_first else r"\3-\1-\2")):
        readings[order] = either.copy()
        readings[order][short] = _parsed(_replaced(values[short], r"^(\d+)\D(\d+)\D(\d+)", iso))
    return Readings(readings)


def _parsed(values: pd.Series) -> np.ndarray:
    """Parse dates whose year comes first or whose month is a word."""
    values = _replaced(values, r"^(\d{4})[/.](\d+)[/.]", r"\1-\2-")
    seconds = as_seconds(pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True))
    # The general parser is slow, and would swap a month over 12 with the day.
    rest = np.isnan(seconds) & values.notna().to_numpy()
    rest &= ~matching(values.fillna(""), r"\d{4}-(1[3-9]|[2-9]\d)\b.*")
    with warnings.catch_warnings(action="ignore"):
        moments = pd.to_datetime(
            values[rest], format="mixed", errors="coerce", utc=True, dayfirst=False
        )
    seconds[rest] = as_seconds(moments)
    return seconds


def as_seconds(moments: pd.Series) -> np.ndarray:
    naive = moments.dt.tz_localize(None).to_numpy("datetime64[s]")
    return (naive - np.datetime64(0, "s")) / np.timedelta64(1, "s")

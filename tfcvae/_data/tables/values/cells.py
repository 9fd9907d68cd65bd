"""Find a column's distinct cells, and what they say when read as numbers or as dates."""

import datetime
import re
from decimal import Decimal
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tfcvae._data.tables.values.centuries import this_year
from tfcvae._data.tables.values.missing import MISSING, MISSING_NUMBER
from tfcvae._data.tables.values.parsing import (
    AMBIGUOUS,
    CLOCKS,
    CURRENCY,
    PLAIN,
    SHORT_YEAR,
    ZONED,
    Readings,
    as_seconds,
    first_match,
    matching,
    parse_dates,
    parse_floats,
    parse_numbers,
)

_TYPED = "\ufdd0"  # This noncharacter keeps the number 1.5 apart from the text "1.5".
_MAY_BE_A_NUMBER = r"(?s).*([0-9]|inf).*"
_HOUR = datetime.timedelta(hours=1)  # Clock times and durations are read in hours.
LARGEST = float(np.finfo(np.float32).max)
_MISSING = pa.array(sorted(MISSING), pa.large_string())
_BLANKS = pa.array(sorted(MISSING_NUMBER), pa.large_string())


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
        return matching(self.values, PLAIN) & ~matching(self.values, AMBIGUOUS)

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
        point, units = parse_floats(self.values), none
        comma = np.where(self.values.str.contains(".", regex=False) & ~self.typed, np.nan, point)
        grouped = matching(self.values, AMBIGUOUS) & ~self.typed
        comma[grouped] = np.round(point[grouped] * 1_000)
        # Most cells are plain numbers or plain words, and need none of the slower steps.
        if (rest := np.isnan(point) & matching(self.values, _MAY_BE_A_NUMBER) & ~self.blank).any():
            point = point.copy()
            point[rest], comma[rest], units[rest] = parse_numbers(self.values[rest])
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
        signs = matching(pd.Series(self.units, dtype="str"), f"|%|{'|'.join(CLOCKS)}|{CURRENCY}")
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
        return matching(self.values, "#{3,}")

    @cached_property
    def zones(self) -> pd.Series:
        """Return the name of each time's zone, as in "09:00 EST", or else an empty string."""
        return first_match(self.values, ZONED)

    @cached_property
    def short_years(self) -> np.ndarray:
        if self.stored:
            return np.zeros(len(self._distinct), bool)
        return matching(self.values, rf"{SHORT_YEAR}\d\d?\b.*")

    @cached_property
    def dates(self) -> Readings:
        """Return the cells as seconds since 1970, in UTC."""
        if self.stored == "date":
            stored = as_seconds(pd.to_datetime(pd.Series(self._distinct), utc=True))
            return Readings({"dmy": stored, "mdy": stored})
        return parse_dates(self.values, self._year_first, self.latest_year)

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
    ambiguous = isinstance(value, float) and re.fullmatch(AMBIGUOUS, text)
    return text + "0" if ambiguous else text


def _tagged(value: object) -> str:
    typed = isinstance(value, Real | Decimal | datetime.timedelta) and not isinstance(value, bool)
    return _TYPED * typed + cell_text(value)

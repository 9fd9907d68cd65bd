"""Read a column of numbers in SQL, whether the database holds it as numbers or as text.

A bare CAST won't do: SQLite reads "$1,234" as 0 and "5%" as 5, and other databases raise an error.
They share no regular expressions either, so the spelling is checked by trimming it.
"""

from collections.abc import Iterator

import numpy as np

from tfcvae._data.tables.values.missing import MISSING_NUMBER
from tfcvae._export.formula import Input
from tfcvae._export.sql.syntax import DIGITS, Expressions, case, cell, cell_text, number, strings

UNREADABLE = "1e99"  # stands for a cell that is no number or date, and lies beyond float32
_LARGEST = float(np.finfo(np.float32).max)
# Within these limits no cast overflows. Past the exponent, float32 holds only 0 or nothing.
_MOST_CHARACTERS, _LARGEST_EXPONENT = 60, 110


def read_number(at: int, given: Input) -> Iterator[Expressions]:
    """The steps from the cell to `x`, which is the number, NULL if missing, or `UNREADABLE`."""
    raw, text, exponent = f"cell{at}", f"text{at}", f"exponent{at}"
    yield [f"{cell(given.name)} AS {raw}", lower_case_text(at, given)]
    yield [raw, f"{_exponent(text, given)} AS {exponent}"]
    value = case(
        f"WHEN {exponent} > {_LARGEST_EXPONENT} THEN {UNREADABLE}",
        f"WHEN {exponent} < -{_LARGEST_EXPONENT} THEN 0e0",
        # The cell itself is cast, since SQLite's text of a number has only 15 digits.
        f"WHEN {exponent} IS NOT NULL THEN CAST({raw} AS DOUBLE PRECISION)",
    )
    yield [f"{value} AS x{at}"]


def lower_case_text(at: int, given: Input) -> str:
    return f"LOWER(COALESCE({cell_text(given.name)}, '')) AS text{at}"


def is_missing(text: str) -> str:
    return f"{text} IN {strings(sorted(MISSING_NUMBER))}"


def is_unreadable(at: int) -> str:
    """`predict` too refuses a number that float32 can't hold."""
    return f"ABS(x{at}) > {number(_LARGEST)}"


def _exponent(text: str, given: Input) -> str:
    """The number after the "e", or 0. It is NULL for a missing cell, and 999 for other text."""
    tail = f"LTRIM(LTRIM({text}, '+-'), '.{DIGITS}')"
    faults = [
        f"LTRIM(SUBSTR(LTRIM({text}, '+-.') || 'x', 1, 1), '{DIGITS}') <> ''",  # no first digit
        f"SUBSTR({text}, 2, 1) IN ('+', '-')",
        f"LENGTH({text}) > LENGTH(REPLACE({text}, '.', '')) + 1",
        f"LENGTH({text}) > {_MOST_CHARACTERS}",
    ]
    if given.has_thousands_points:
        decimals = f"LTRIM({text}, '+-{DIGITS}')"
        faults.append(f"(LENGTH({decimals}) = 4 AND RTRIM({decimals}, '{DIGITS}') = '.')")
    marks = f"RTRIM({tail}, '{DIGITS}')"
    return case(
        f"WHEN {is_missing(text)} THEN NULL",
        "WHEN " + "\n      OR ".join(faults) + " THEN 999",
        f"WHEN {tail} = '' THEN 0",
        f"WHEN {marks} IN ('e', 'e+', 'e-') AND RTRIM({text}, 'e+-') = {text}",
        f"  AND LENGTH({tail}) < 9 THEN CAST(SUBSTR({tail}, 2) AS INTEGER)",
        "ELSE 999",
    )


def as_float32(at: int, origin: float) -> Expressions:
    """The step that subtracts `origin` and rounds as the model does. SQLite has no float32."""
    value = f"(x{at} - {number(origin)})" if origin else f"x{at}"
    # The smallest float32 numbers are multiples of 2⁻¹⁴⁹, as every float64 near this one is.
    coarse = number(1.5 * 2.0**-97)
    # Veltkamp's splitting keeps the first 24 of a number's 53 bits.
    scaled = f"{value} * {number(2**29 + 1)}"
    rounded = case(
        f"WHEN ABS({value}) < {number(2.0**-126)} THEN ({value} + {coarse}) - {coarse}",
        f"ELSE {scaled} - ({scaled} - {value})",
    )
    return [f"{rounded} AS x{at}"]

"""Read a column of ISO 8601 dates in SQL by arithmetic, since databases share no date functions."""

from collections.abc import Iterator
from functools import reduce

from tfcvae._export.formula import Input
from tfcvae._export.sql.numbers import UNREADABLE, is_missing, lower_case_text
from tfcvae._export.sql.syntax import DIGITS, Expressions, case, strings

# A shape is a text with 0 for each digit. These two also fill in the fields that a cell leaves out.
_MOMENT, _ZONE = "0000-00-00 00:00:00", "+000000"
_MOMENT_SHAPES = (_MOMENT[:10], _MOMENT[:16], _MOMENT)
_ZONE_SHAPES = ("", *(sign + tail for sign in "+-" for tail in ("00", "0000", "00:00", "00:00:00")))
# Where each field starts in the two together, and how many digits it has.
_FIELDS = {
    "year": (1, 4),
    "month": (6, 2),
    "day": (9, 2),
    "hours": (12, 2),
    "minutes": (15, 2),
    "seconds": (18, 2),
    "zone_hours": (21, 2),
    "zone_minutes": (23, 2),
    "zone_seconds": (25, 2),
}


def read_date(at: int, given: Input) -> Iterator[Expressions]:
    """The steps from the cell to `x`, which is days since 1970, NULL or `UNREADABLE`."""
    text, moment, zone, stamp = (f"{word}{at}" for word in ("text", "moment", "zone", "stamp"))
    yield [lower_case_text(at, given)]
    after_clock = f"LTRIM(SUBSTR({text}, 12), '{DIGITS}:.')"
    before = f"REPLACE(SUBSTR({text}, 1, LENGTH({text}) - LENGTH({after_clock})), 't', ' ')"
    yield [
        case(f"WHEN {is_missing(text)} THEN NULL", f"ELSE {before}") + f" AS {moment}",
        f"CASE {after_clock} WHEN 'z' THEN '' ELSE {after_clock} END AS {zone}",
    ]
    yield [f"{_stamp(moment, zone)} AS {stamp}"]
    yield [f"{_days(stamp)} AS x{at}"]


def _stamp(moment: str, zone: str) -> str:
    """A text with every field in its place. A cell of another shape gets the month 0."""
    offset = f"REPLACE({zone}, ':', '')"
    return case(
        f"WHEN {moment} IS NULL THEN NULL",
        f"WHEN ({_shape(moment)} IN {strings(_MOMENT_SHAPES)}",
        f"    OR RTRIM({_shape(moment)}, '0') = '{_MOMENT}.')",
        f"  AND {_shape(zone)} IN {strings(_ZONE_SHAPES)}",
        f"THEN SUBSTR({moment}, 1, {len(_MOMENT)}) || SUBSTR('{_MOMENT}', LENGTH({moment}) + 1)",
        f"  || {offset} || SUBSTR('{_ZONE}', LENGTH({offset}) + 1)",
        f"ELSE '{_MOMENT}{_ZONE}'",
    )


def _shape(text: str) -> str:
    return reduce(lambda inner, digit: f"REPLACE({inner}, '{digit}', '0')", DIGITS[1:], text)


def _days(stamp: str) -> str:
    year, month, day, hours, minutes, seconds, zone_hours, zone_minutes, zone_seconds = (
        f"CAST(SUBSTR({stamp}, {start}, {size}) AS INTEGER)" for start, size in _FIELDS.values()
    )
    is_leap = f"MOD({year}, 4) = 0 AND (MOD({year}, 100) <> 0 OR MOD({year}, 400) = 0)"
    last_day = (
        f"CASE WHEN {month} IN (4, 6, 9, 11) THEN 30 WHEN {month} <> 2 THEN 31\n"
        f"        WHEN {is_leap} THEN 29 ELSE 28 END"
    )
    faults = (
        f"{month} NOT BETWEEN 1 AND 12",
        f"{day} NOT BETWEEN 1 AND {last_day}",
        f"{hours} > 23 OR {minutes} > 59 OR {seconds} > 59",
        f"{zone_hours} > 23 OR {zone_minutes} > 59 OR {zone_seconds} > 59",
    )
    # Years that start in March put the leap day last.
    years = f"({year} - CASE WHEN {month} <= 2 THEN 1 ELSE 0 END)"
    sign = f"CAST(SUBSTR({stamp}, {len(_MOMENT) + 1}, 1) || '1' AS INTEGER)"
    return case(
        "WHEN " + "\n      OR ".join(faults) + f" THEN {UNREADABLE}",
        f"ELSE CAST(FLOOR(365.25e0 * {years})",
        f"  - FLOOR({years} / 100e0)",
        f"  + FLOOR({years} / 400e0)",
        f"  + FLOOR((153 * MOD({month} + 9, 12) + 2) / 5e0) + {day} - 719469",
        f"  + (3600 * {hours} + 60 * {minutes} + {seconds}",
        f"    - {sign} * (3600 * {zone_hours}",
        f"      + 60 * {zone_minutes} + {zone_seconds})) / 86400e0 AS DOUBLE PRECISION)",
    )

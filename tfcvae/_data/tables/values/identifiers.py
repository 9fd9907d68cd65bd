"""Tell digits that name something, such as a policy or a region, from digits that measure it."""

import re

import numpy as np

from tfcvae._data.names import name_words
from tfcvae._data.tables.values.cells import Cells

# This matches "id" as a word of its own, as in "customer_id", "PassengerId" and "ID no", but not
# "acid" or "ID (mm)".
ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|guid)([ _.]?(no\.?|nr|number))?|id[ _][a-z_ ]+)|.*[a-z](Id|ID)"
)
# These might also name a measurement, such as "lipid" or "NO", so their values must agree.
_COUNTER_NAME = re.compile(r"column 1|#|index|idx|key|n[or]\.?|s\.? ?no\.?|row|.*id", re.IGNORECASE)
_NUMBERED = (
    "serial|record|case|row|sample|order|invoice|account|acct|customer|cust|patient|employee"
    "|ticket|part|policy|loan|contract|claim|member|membership|client|card|application|agreement"
    "|transaction|receipt|booking|reference|document|tracking|licen[cs]e|passport|registration"
    "|student|phone|telephone|mobile|security"
)
# The remaining patterns are for a name's `name_words`.
_SERIAL_NAME = re.compile(
    rf"(.* )?({_NUMBERED}) ?(no|nr|nbr|num(ber)?|code|key|ref|names?|#)|ssn|msisdn|imei"
)
# "Number" may also end the name of a measurement, as in "atomic number".
_ANY_NUMBER_NAME = re.compile(r".+ (no|nr|nbr|number|ref|reference|#)")
_TIME_NAME = re.compile(r"\b(age|year|yr|month|mnth|week|day|hour|hr|minute|second)s?\b")
_CODE_NAME = re.compile(r"(code|\bcd|\bid|\bno|\bnr|type|class|group|region|district|department)$")


def is_code(name: str, cells: Cells, numbers: np.ndarray) -> bool:
    """Detect codes: digits with leading zeros (007), masks (204xx), or a stray letter (C50001)."""
    if cells.stored:
        return False
    if _has_lettered_cells(name, cells):
        return True
    values = cells.values[numbers]
    if not values.str.fullmatch(r"\d+[A-Za-z]*").all():
        return False
    if values.str.match(r"0\d{3}|0\d+[A-Za-z]|\d+[xX]{2}").any():
        return True
    # Programs also pad hours, months and other short measurements to a fixed width.
    words = name_words(name)
    padded = len(values) > 31 and values.str.len().nunique() == 1
    measured = _TIME_NAME.search(words) or padded
    return bool(values.str.match(r"0\d").any() and (_CODE_NAME.search(words) or not measured))


def _has_lettered_cells(name: str, cells: Cells) -> bool:
    """Detect long numbers of one width, some with an added letter, as on a cancelled invoice."""
    values = cells.values[~cells.blank]
    plain = values.str.fullmatch(r"\d+")
    if plain.all() or not plain.any():
        return False
    if ID_NAME.fullmatch(name) or _SERIAL_NAME.fullmatch(name_words(name)):
        return bool(values.str.fullmatch(r"[\w/# -]+").all())
    widths = values[plain].str.len().unique()
    lettered = rf"[A-Z]{{1,2}}-?\d{{{widths[0]}}}|\d{{{widths[0]}}}[A-Z]"
    return (
        len(widths) == 1 and widths[0] >= 5 and bool(values[~plain].str.fullmatch(lettered).all())
    )


def is_reference(name: str, cells: Cells) -> bool:
    """Detect long digits under a name such as "policy number". They may repeat, or be absent."""
    words = name_words(name)
    is_known = _SERIAL_NAME.fullmatch(words)
    if not is_known and not _ANY_NUMBER_NAME.fullmatch(words):
        return False
    values = cells.values[~cells.blank].str.removesuffix(".0")
    # A spreadsheet may have given them thousands marks.
    if not values.str.fullmatch(r"[\w/# -]+|\d{1,3}([.,]\d{3})+").all():
        return False
    digits = values.str.count(r"\d")
    # A short "order number" may well count a customer's orders.
    return bool(digits.median() >= 4 if is_known else digits.min() == digits.max() >= 7)


def is_whole(cells: Cells) -> bool:
    numbers = cells.numbers.values["."][~cells.blank]
    return bool(np.isfinite(numbers).all() and (numbers == np.floor(numbers)).all())


def is_serial(name: str, cells: Cells) -> bool:
    numbers = cells.numbers.values["."]  # If all differ, they are in the order of the rows.
    count = len(cells.codes)
    if len(numbers) < count or cells.blank.any() or not is_whole(cells) or count < 2:
        return False
    counting = bool((np.diff(numbers) == 1).all())
    if _SERIAL_NAME.fullmatch(name_words(name)):
        return counting or count >= 20
    if _COUNTER_NAME.fullmatch(name):
        # By the birthday bound, measurements this close together would have had a tie.
        crowded = count**2 > 20 * np.ptp(numbers)
        return counting or bool(crowded or (count >= 30 and (np.diff(numbers) > 0).all()))
    # A short run such as the years 1990 to 2020, or doses 1 to 12, may well be a measurement.
    return counting and count >= (50 if numbers[0] in (0, 1) else 500)

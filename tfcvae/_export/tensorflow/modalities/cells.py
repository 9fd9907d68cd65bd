"""Strings as numbers, dates and slots, in TensorFlow ops. `cells` is (columns, batch)."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial

import numpy as np
import tensorflow as tf

from tfcvae._data.tables.values.iso_dates import ISO_DATE, LEAP_DAY, PAST_MONTHS_END
from tfcvae._data.tables.values.missing import MISSING_NUMBER

_BLANK = f"(?i){'|'.join(map(re.escape, sorted(MISSING_NUMBER)))}"


def stripped(strings: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(strings, r"^[\s\p{Z}]+|[\s\p{Z}]+$", "")


def parse_numbers(cells: tf.Tensor, names: Sequence[str]) -> tf.Tensor:
    """float64, or NaN for a missing cell. Anything else that isn't a number fails the request."""
    cells = stripped(cells)
    is_blank = tf.strings.regex_full_match(cells, _BLANK)
    numbers = tf.strings.to_number(tf.where(is_blank, "nan", cells), tf.float64)
    is_huge = tf.abs(numbers) > np.float64(np.finfo(np.float32).max)
    with _refusing(is_huge, cells, names, "finite numbers that float32 can hold"):
        return tf.identity(numbers)


def parse_days(cells: tf.Tensor, names: Sequence[str]) -> tf.Tensor:
    """float64 days since 1970 from ISO 8601, or NaN for a missing cell."""
    cells = stripped(cells)
    is_blank = tf.strings.regex_full_match(cells, _BLANK)
    cells = tf.where(is_blank, "1970-01-01", cells)
    matches = partial(tf.strings.regex_full_match, cells)
    is_date = matches(ISO_DATE) & (~matches(PAST_MONTHS_END) | matches(LEAP_DAY))
    with _refusing(~is_date, cells, names, "dates such as 2024-01-31 or 2024-01-31T09:30:00"):
        spaced = tf.strings.regex_replace(cells, ISO_DATE, r"\1 \2 \3 0\4 0\5 0\6 \71 \8")
    # The zone's sign has become ±1, and its digits become three fields.
    zone = r" (\d\d)?:?(\d\d)?:?(\d\d)?$"
    spaced = tf.strings.regex_replace(spaced, zone, r" 0\1 0\2 0\3", replace_global=False)
    fields = tf.strings.split(tf.reshape(spaced, [-1]), " ").values
    fields = tf.reshape(tf.strings.to_number(fields, tf.int64), [len(names), -1, 10])
    year, month, day, *clock = tf.unstack(fields, axis=2)
    # Years that start in March put the leap day last.
    year, month = year - tf.cast(month <= 2, tf.int64), (month + 9) % 12
    leap_days = year // 4 - year // 100 + year // 400
    days = 365 * year + leap_days + (153 * month + 2) // 5 + day - 719_469
    hours, minutes, seconds, sign, zone_hours, zone_minutes, zone_seconds = clock
    ahead = sign * (3600 * zone_hours + 60 * zone_minutes + zone_seconds)
    seconds += 86_400 * days + 3600 * hours + 60 * minutes - ahead
    return tf.where(is_blank, np.float64("nan"), tf.cast(seconds, tf.float64) / 86_400)


def _refusing(
    is_wrong: tf.Tensor, cells: tf.Tensor, names: Sequence[str], wanted: str
) -> AbstractContextManager[None]:
    """Ops in this context wait for a check, which names the first column with a wrong cell."""
    first = tf.argmax(tf.cast(tf.reduce_any(is_wrong, axis=1), tf.int32))
    message = tf.gather([f"{name} takes {wanted}, not" for name in names], first)
    wrong = tf.boolean_mask(tf.gather(cells, first), tf.gather(is_wrong, first))
    return tf.control_dependencies([tf.Assert(~tf.reduce_any(is_wrong), [message, wrong])])


def hash_table(slots: Mapping[str, int]) -> tf.lookup.StaticHashTable:
    """TensorFlow can't compose accents, so each key also stands in its decomposed form."""
    slots = {unicodedata.normalize("NFD", key): slot for key, slot in slots.items()} | dict(slots)
    values = tf.constant(list(slots.values()), tf.int64)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(list(slots), values), -1)

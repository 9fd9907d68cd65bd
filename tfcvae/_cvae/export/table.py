"""A schema's preprocessing as TensorFlow ops: the twin of `Schema.transform`, for serving."""

import math
import unicodedata
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import tensorflow as tf

from tfcvae._data import CategoryColumn, DateColumn, NumberColumn, Schema, TextColumn
from tfcvae._data.columns import CLIP, PERIODS
from tfcvae._data.missing import MISSING, MISSING_NUMBER
from tfcvae._data.words import NOT_WORD

_ISO_DATE = (
    r"(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
    r"(?:[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)?"
    r"(?:Z|([+-])([01]\d|2[0-3]):?([0-5]\d))?)?"
)
# The days that their month lacks, and the years that have a 29 February.
_NO_SUCH_DAY = r"\d{4}-(02-(29|3)|(0[469]|11)-31).*"
_LEAP_DAY = r"(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29.*"


def _stripped(strings: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(strings, r"^[\s\p{Z}]+|[\s\p{Z}]+$", "")


def _is_blank(strings: tf.Tensor) -> tf.Tensor:
    blanks = sorted({"", *(spelling.lower() for spelling in (*MISSING, *MISSING_NUMBER))})
    return tf.reduce_any(tf.strings.lower(strings, "utf-8")[:, None] == blanks, axis=1)


def parse_numbers(strings: tf.Tensor) -> tf.Tensor:
    """float64, or NaN for a missing cell. Anything else that isn't a number fails the request."""
    strings = _stripped(strings)
    return tf.strings.to_number(tf.where(_is_blank(strings), "nan", strings), tf.float64)


def parse_days(strings: tf.Tensor, name: str) -> tf.Tensor:
    """float64 days since 1970 from ISO 8601, or NaN for a missing cell."""
    strings = _stripped(strings)
    is_blank = _is_blank(strings)
    strings = tf.where(is_blank, "1970-01-01", strings)
    matches = partial(tf.strings.regex_full_match, strings)
    is_date = matches(_ISO_DATE) & (~matches(_NO_SUCH_DAY) | matches(_LEAP_DAY))
    wanted = f"{name} takes dates such as 2024-01-31 or 2024-01-31T09:30:00, not"
    with tf.control_dependencies([tf.Assert(tf.reduce_all(is_date), [wanted, strings[~is_date]])]):
        spaced = tf.strings.regex_replace(strings, _ISO_DATE, r"\1 \2 \3 0\4 0\5 0\6 \70\8 \70\9")
    fields = tf.strings.to_number(tf.strings.split(spaced, " ").values, tf.int64)
    year, month, day, *clock = tf.unstack(tf.reshape(fields, [-1, 8]), axis=1)
    # Years that start in March put the leap day last.
    year, month = year - tf.cast(month <= 2, tf.int64), (month + 9) % 12
    leap_days = year // 4 - year // 100 + year // 400
    days = 365 * year + leap_days + (153 * month + 2) // 5 + day - 719_469
    hours, minutes, seconds, zone_hours, zone_minutes = clock
    seconds += 86_400 * days + 3600 * (hours - zone_hours) + 60 * (minutes - zone_minutes)
    return tf.where(is_blank, np.float64("nan"), tf.cast(seconds, tf.float64) / 86_400)


def _number(column: NumberColumn, values: tf.Tensor) -> tf.Tensor:
    values = tf.cast(tf.cast(values, tf.float64) - np.float64(column.origin), tf.float32)[:, None]
    is_missing, (mean, edges) = ~tf.math.is_finite(values), column.from_origin
    filled = tf.where(is_missing, np.float32(column.median - column.origin), values)
    standard = tf.clip_by_value((filled - mean) / column.scale, -CLIP, CLIP)
    ramps = tf.clip_by_value((filled - edges[:-1]) / np.diff(edges), 0, 1)
    flags = [tf.cast(is_missing, tf.float32)] * column.has_missing
    return tf.concat([standard, *flags, ramps], axis=1)


def _date(column: DateColumn, strings: tf.Tensor) -> tf.Tensor:
    days = parse_days(strings, column.input)
    filled = tf.where(tf.math.is_nan(days), np.float64(column.median), days)[:, None]
    angles = [filled * np.float64(2 * math.pi / PERIODS[cycle]) for cycle in column.cycles]
    waves = [tf.cast(wave(angle), tf.float32) for angle in angles for wave in (tf.sin, tf.cos)]
    return tf.concat([_number(column, days), *waves], axis=1)


def _table(slots: Mapping[str, int]) -> tf.lookup.StaticHashTable:
    """TensorFlow can't compose accents, so each key also stands in its decomposed form."""
    slots = {unicodedata.normalize("NFD", key): slot for key, slot in slots.items()} | dict(slots)
    values = tf.constant(list(slots.values()), tf.int64)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(list(slots), values), -1)


def _category(
    column: CategoryColumn, table: tf.lookup.StaticHashTable, cells: tf.Tensor
) -> tf.Tensor:
    names = tf.strings.regex_replace(_stripped(cells), r"^(-?\d{1,15})\.0*$", r"\1")
    return tf.one_hot(table.lookup(names), column.stop - column.start)


def _text(column: TextColumn, table: tf.lookup.StaticHashTable, texts: tf.Tensor) -> tf.Tensor:
    # Unicode's full lower case of İ has a second dot, and its last sigma is ς.
    lowered = tf.strings.lower(tf.strings.regex_replace(texts, "İ|I\u0307", "i"), "utf-8")
    spaced = tf.strings.regex_replace(tf.strings.regex_replace(lowered, "ς", "σ"), NOT_WORD, " ")
    words = tf.strings.split(spaced)
    places = tf.stack([words.value_rowids(), table.lookup(words.values)], axis=1)
    places = places[places[:, 1] >= 0]
    shape = [tf.shape(texts, tf.int64)[0], len(column.vocabulary)]
    counts = tf.scatter_nd(places, tf.ones_like(places[:, 0], tf.float32), shape)
    weights = tf.where(counts > 0, 1 + tf.math.log(tf.maximum(counts, 1)), 0)
    return tf.math.l2_normalize(weights * np.array(column.idf, np.float32), axis=1)


class Columns:
    """From a `[batch]` input for each of a schema's columns to the model's tensor."""

    def __init__(self, schema: Schema) -> None:
        self._columns = schema.columns
        self._is_text = schema.kind == "text"
        self.tables = {}
        for column in schema.columns:
            if isinstance(column, CategoryColumn):
                self.tables[column.name] = _table(column.lookup)
            elif isinstance(column, TextColumn):
                self.tables[column.name] = _table({w: i for i, w in enumerate(column.vocabulary)})

    def specs(self, *, all_strings: bool = False) -> list[tf.TensorSpec]:
        return [
            tf.TensorSpec(
                (None,),
                tf.float32 if column.kind == "number" and not all_strings else tf.string,
                "text" if self._is_text else column.input,
            )
            for column in self._columns
        ]

    def __call__(self, *inputs: tf.Tensor) -> tf.Tensor:
        parts = []
        for column, values in zip(self._columns, inputs, strict=True):
            if isinstance(column, DateColumn):
                parts.append(_date(column, values))
            elif isinstance(column, NumberColumn):
                is_string = values.dtype == tf.string
                parts.append(_number(column, parse_numbers(values) if is_string else values))
            else:
                encode: Callable[..., tf.Tensor] = _text if column.kind == "text" else _category
                parts.append(encode(column, self.tables[column.name], values))
        return tf.ensure_shape(tf.concat(parts, axis=1), (None, self._columns[-1].stop))


def standardised(schema: Schema, features: tf.Tensor) -> tf.Tensor:
    mean, scale = schema.moments
    return (tf.clip_by_value(features, *schema.limits) - mean) / scale

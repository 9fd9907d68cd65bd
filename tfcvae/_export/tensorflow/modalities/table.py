"""A table's columns as the model's tensor, in TensorFlow ops. It must equal `Schema.transform`.

The columns of a type form one (columns, batch) matrix, so a wider table takes no more ops.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import tensorflow as tf

from tfcvae._data import CategoryColumn, Column, DateColumn, NumberColumn, Schema, TextColumn
from tfcvae._data.schema.columns import CLIP, PERIODS, RANK_SCALE
from tfcvae._export.tensorflow.modalities.cells import (
    hash_table,
    parse_days,
    parse_numbers,
    stripped,
)
from tfcvae._export.tensorflow.modalities.text import ServedWords
from tfcvae._export.tensorflow.reasons import column_reasons
from tfcvae._export.tensorflow.serving import Entrance, Serving

# A slice of the model's tensor is some features' places, and their values as (features, batch).
Slice = tuple[Sequence[int], tf.Tensor]

# TensorFlow takes a float32 below the smallest normal one for 0, and NumPy doesn't. So numbers are
# held as float64 here. Such a subnormal float32 is a whole number of steps.
_SMALLEST_NORMAL, _SUBNORMAL_STEP = np.float64(2.0**-126), np.float64(2.0**-149)


def serving(schema: Schema) -> Serving:
    columns = ServedColumns(schema)
    entrances: dict[str, Entrance] = {
        "serving_default": (columns, columns.specs(numbers=tf.float32)),
        "serving_strings": (columns, columns.specs(numbers=tf.string)),
    }
    return Serving(entrances, columns.tables, reasons=partial(column_reasons, schema))


class ServedColumns:
    """It takes a `[batch]` input for each of a schema's columns, and gives the model's tensor."""

    def __init__(self, schema: Schema) -> None:
        self._columns = columns = schema.columns
        self._numbers = [each for each in columns if type(each) is NumberColumn]
        self._dates = [each for each in columns if isinstance(each, DateColumn)]
        self._categories = [each for each in columns if isinstance(each, CategoryColumn)]
        self._words = {each: ServedWords(each) for each in columns if isinstance(each, TextColumn)}
        self.tables = [words.table for words in self._words.values()]
        if self._categories:
            places = {
                f"{column.start}:{name}": column.start + slot
                for column in self._categories
                for name, slot in column.lookup.items()
            }
            self._places = hash_table(places)
            self.tables.append(self._places)

    def specs(self, *, numbers: tf.DType) -> list[tf.TensorSpec]:
        """A number whose values float32 would merge is taken as float64 instead."""
        types = {
            column.input: tf.float64 if column.origin and numbers == tf.float32 else numbers
            for column in self._numbers
        }
        names = (column.input for column in self._columns)
        return [tf.TensorSpec((None,), types.get(name, tf.string), name) for name in names]

    def __call__(self, *inputs: tf.Tensor) -> tf.Tensor:
        by_name = {column.input: each for column, each in zip(self._columns, inputs, strict=True)}
        places, features = zip(*self._slices(by_name), strict=True)
        order = np.argsort(np.concatenate(places))
        tensor = tf.transpose(tf.gather(tf.concat(features, axis=0), order))
        return tf.ensure_shape(tensor, (None, self._columns[-1].stop))

    def _slices(self, inputs: dict[str, tf.Tensor]) -> Iterator[Slice]:
        def stacked(columns: Sequence[Column]) -> tuple[tf.Tensor, list[str]]:
            names = [column.input for column in columns]
            return tf.stack([inputs[name] for name in names]), names

        for dtype in dict.fromkeys(inputs[column.input].dtype for column in self._numbers):
            alike = [column for column in self._numbers if inputs[column.input].dtype == dtype]
            cells, names = stacked(alike)
            if dtype != tf.float64:
                cells = parse_numbers(cells, names) if dtype == tf.string else _widened(cells)
            yield from _numbers(alike, cells)
        if self._dates:
            days = parse_days(*stacked(self._dates))
            yield from _numbers(self._dates, days)
            yield from _waves(self._dates, days)
        if self._categories:
            yield _one_hot(self._categories, self._places, stacked(self._categories)[0])
        for column, words in self._words.items():
            yield range(column.start, column.stop), tf.transpose(words(inputs[column.input]))


def _upright(values: Iterable[float | np.float32], dtype: type = np.float32) -> np.ndarray:
    """A constant for each row of a matrix."""
    return np.fromiter(values, dtype)[:, None]


def _widened(numbers: tf.Tensor) -> tf.Tensor:
    """The float32 `numbers` as float64. Subnormal ones are read from their bits."""
    bits = tf.bitcast(numbers, tf.int32)
    steps = tf.bitwise.bitwise_and(bits, 2**31 - 1)
    subnormal = tf.cast(tf.where(bits < 0, -steps, steps), tf.float64) * _SUBNORMAL_STEP
    return tf.where(steps < 2**23, subnormal, tf.cast(numbers, tf.float64))


def _rounded(numbers: tf.Tensor) -> tf.Tensor:
    """The nearest float32 to each of the float64 `numbers`, still as float64."""
    subnormal = tf.round(numbers / _SUBNORMAL_STEP) * _SUBNORMAL_STEP
    normal = tf.cast(tf.cast(numbers, tf.float32), tf.float64)
    return tf.where(tf.abs(numbers) < _SMALLEST_NORMAL, subnormal, normal)


def _numbers(columns: Sequence[NumberColumn], numbers: tf.Tensor) -> Iterator[Slice]:
    values = _rounded(numbers - _upright((c.origin for c in columns), np.float64))
    is_missing = ~tf.math.is_finite(values)
    medians = _upright(c.median - c.origin for c in columns).astype(np.float64)
    code = _codes(columns, values)
    filled = tf.where(is_missing | (code >= 0), medians, values)
    centred = tf.cast(filled, tf.float32) - _upright(c.from_origin[0] for c in columns)
    standard = centred / _upright(c.scale for c in columns)
    yield [c.start for c in columns], tf.clip_by_value(standard, -CLIP, CLIP)
    if rows := [i for i, c in enumerate(columns) if c.has_missing]:
        yield [columns[i].start + 1 for i in rows], tf.cast(tf.gather(is_missing, rows), tf.float32)
    if flags := [(i, at) for i, c in enumerate(columns) for at in range(len(c.codes))]:
        places = [columns[i].rank_index - len(columns[i].codes) + at for i, at in flags]
        owners, indices = np.array(flags, np.int32).T
        yield places, tf.cast(tf.gather(code, owners) == indices[:, None], tf.float32)
    if rows := [i for i, c in enumerate(columns) if len(c.edges) > 1 and not c.ranked]:
        yield _ramps([columns[i] for i in rows], tf.gather(filled, rows))
    if rows := [i for i, c in enumerate(columns) if c.ranked]:
        ranked = [columns[i] for i in rows]
        yield _ranks(ranked, *(tf.gather(each, rows) for each in (filled, is_missing, code)))


def _codes(columns: Sequence[NumberColumn], values: tf.Tensor) -> tf.Tensor:
    """Each cell's index among its column's special codes, or −1."""
    found = tf.fill(tf.shape(values), -1)
    for at in range(max(len(column.codes) for column in columns)):
        codes = _upright(c.codes[at] - c.origin if at < len(c.codes) else np.nan for c in columns)
        found = tf.where(values == codes.astype(np.float64), at, found)
    return found


def _ramps(columns: Sequence[NumberColumn], filled: tf.Tensor) -> Slice:
    edges = [column.from_origin[1].astype(np.float64) for column in columns]
    places = [c.rank_index + ramp for c in columns for ramp in range(len(c.edges) - 1)]
    owners = np.repeat(np.arange(len(columns)), [len(each) - 1 for each in edges])
    lows = np.concatenate([each[:-1] for each in edges])[:, None]
    widths = np.concatenate([np.diff(each) for each in edges])[:, None]
    risen = tf.clip_by_value((tf.gather(filled, owners) - lows) / widths, 0, 1)
    return places, tf.cast(risen, tf.float32)


def _ranks(
    columns: Sequence[NumberColumn], filled: tf.Tensor, is_missing: tf.Tensor, code: tf.Tensor
) -> Slice:
    """`np.interp` over each column's own edges, which are padded to one length."""
    counts = _upright((len(column.edges) for column in columns), np.int32)
    edges = np.full((len(columns), counts.max()), np.inf)
    widths = np.ones_like(edges)
    for row, column in enumerate(columns):
        own = column.from_origin[1].astype(np.float64)
        # A step is a bin so wide that no value gets any way across it.
        edges[row, : len(own)] = own
        widths[row, : len(own) - 1] = np.inf if column.stepped else np.diff(own)
    filled = tf.clip_by_value(filled, edges[:, :1], np.take_along_axis(edges, counts - 1, axis=1))
    bins = tf.raw_ops.UpperBound(sorted_inputs=edges, values=filled) - 1
    low, width = (tf.gather(each, bins, batch_dims=1) for each in (edges, widths))
    position = tf.cast(tf.cast(bins, tf.float64) + (filled - low) / width, tf.float32)
    has_missing = _upright((column.has_missing for column in columns), bool)
    position = tf.where(is_missing & has_missing, counts.astype(np.float32), position)
    position = tf.where(code >= 0, tf.cast(code + (counts + has_missing), tf.float32), position)
    return [column.rank_index for column in columns], position / RANK_SCALE


def _waves(columns: Sequence[DateColumn], days: tf.Tensor) -> Iterator[Slice]:
    filled = tf.where(tf.math.is_nan(days), _upright((c.median for c in columns), np.float64), days)
    owners = np.repeat(np.arange(len(columns)), [len(column.cycles) for column in columns])
    rates = (2 * math.pi / PERIODS[cycle] for column in columns for cycle in column.cycles)
    angles = tf.gather(filled, owners) * _upright(rates, np.float64)
    sines = [at for c in columns for at in range(c.stop - 2 * len(c.cycles), c.stop, 2)]
    yield sines, tf.cast(tf.sin(angles), tf.float32)
    yield [at + 1 for at in sines], tf.cast(tf.cos(angles), tf.float32)


def _one_hot(
    columns: Sequence[CategoryColumn], table: tf.lookup.StaticHashTable, cells: tf.Tensor
) -> Slice:
    """`table` has the place of each category, under its name behind its column's `start`."""
    names = tf.strings.regex_replace(stripped(cells), r"^(-?\d{1,15})\.0*$", r"\1")
    found = table.lookup(tf.constant([[f"{column.start}:"] for column in columns]) + names)
    places = [at for column in columns for at in range(column.start, column.stop)]
    owners = np.repeat(np.arange(len(columns)), [column.stop - column.start for column in columns])
    is_hot = tf.equal(tf.gather(found, owners), _upright(places, np.int64))
    return places, tf.cast(is_hot, tf.float32)

"""Cards as a Keras layer, whose totals must equal `Cards.totals`."""

from collections.abc import Mapping, Sequence
from typing import Self

import keras
import numpy as np
import tensorflow as tf

from tfcvae._keras.state import NamedState
from tfcvae._model.cards.base import Cards
from tfcvae._model.cards.comparison import LEFT, RIGHT
from tfcvae._model.cards.flat_tables import OF_A_TEXT, flat_tables

Tables = Mapping[str, tuple[str, Sequence[int]]]


class CardLayer(NamedState, keras.layers.Layer):
    """It adds up whichever of `flat_tables` it holds, which are non-trainable variables.

    `tables` gives the dtype and the shape of each. No sum is a float32 matrix product, which a GPU
    might round to TF32.
    """

    def __init__(self, tables: Tables, **kwargs: object) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        for name, (dtype, shape) in tables.items():
            self.add_state(name, np.zeros(shape, dtype))
        self.built = True

    @classmethod
    def holding(cls, tables: Mapping[str, np.ndarray]) -> Self:
        layer = cls({name: (each.dtype.name, each.shape) for name, each in tables.items()})
        for name, values in tables.items():
            getattr(layer, name).assign(values)
        return layer

    @classmethod
    def of(cls, cards: Cards) -> Self:
        return cls.holding(flat_tables(cards))

    def get_config(self) -> dict[str, object]:
        return {"tables": {each.name: [each.dtype, list(each.shape)] for each in self.weights}}

    def totals(self, flat: tf.Tensor) -> tf.Tensor:
        """(rows, features) → (rows, cards): each card's total."""
        if hasattr(self, "word_weights"):
            return _linear(flat, self.word_weights.value, self.bases.value)
        risen = (tf.gather(flat, self.feature.value, axis=1) - self.start) / self.width
        heights = tf.clip_by_value(risen, 0, 1) * self.height
        positions = _sums(heights, self.column.value, self.offset.shape[0]) + self.offset
        positions = tf.cast(positions, self.bases.dtype)
        total, cards = self.bases + tf.zeros_like(positions[:, :1]), self.bases.shape[0]
        if hasattr(self, "curves"):
            at = tf.gather(positions, self.curve_columns.value, axis=1)
            points = _interpolate(self.curves.value, self.curve_starts.value, at)
            total += _sums(points, self.curve_cards.value, cards)
        if hasattr(self, "grids"):
            total += _sums(self._of_pairs(positions), self.grid_cards.value, cards)
        return total + sum(self.of_texts(flat))

    def of_texts(self, flat: tf.Tensor) -> list[tf.Tensor]:
        """For each column of text, (rows, cards) points."""
        found: list[tf.Tensor] = []
        while hasattr(self, (prefix := f"text_{len(found)}_") + "weights"):
            features, weights, bases, sides, slopes, offsets = (
                getattr(self, prefix + name).value for name in OF_A_TEXT
            )
            totals = _linear(tf.gather(flat, features, axis=1), weights, bases)
            found.append(slopes * split_odds(totals, sides) + offsets)
        return found

    def _of_pairs(self, positions: tf.Tensor) -> tf.Tensor:
        fine = tf.gather(positions, self.side_columns.value, axis=1)
        coarse = _interpolate(self.sides.value, self.side_starts.value, fine)
        down, across = coarse[:, 0::2], coarse[:, 1::2]
        above = tf.floor(down)
        starts = self.grid_starts + tf.cast(above, tf.int64) * self.grid_widths
        upper = _interpolate(self.grids.value, starts, across)
        lower = _interpolate(self.grids.value, starts + self.grid_widths, across)
        return upper + (down - above) * (lower - upper)


def _linear(tf_idf: tf.Tensor, weights: tf.Tensor, bases: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.cast(tf_idf, weights.dtype) @ weights, tf.float32) + bases


def split_odds(totals: tf.Tensor, sides: tf.Tensor) -> tf.Tensor:
    left, right = (
        tf.reduce_max(tf.where(tf.equal(sides, side), totals[:, None], -np.inf), axis=2)
        for side in (LEFT, RIGHT)
    )
    return right - left


def _sums(values: tf.Tensor, groups: tf.Tensor, count: int) -> tf.Tensor:
    """(rows, n) → (rows, count): the sum of the values in each of `count` groups."""
    return tf.transpose(tf.math.unsorted_segment_sum(tf.transpose(values), groups, count))


def _interpolate(table: tf.Tensor, starts: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
    """Interpolate `table` at (rows, n) positions, which are counted from `starts`."""
    whole = tf.floor(positions)
    index = starts + tf.cast(whole, tf.int64)
    low, high = tf.gather(table, index), tf.gather(table, index + 1)
    return low + (positions - whole) * (high - low)

"""The scorecards as a Keras layer: the twin of `Cards.split_odds`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import keras
import numpy as np
import tensorflow as tf

from tfcvae._cvae.state import NamedState
from tfcvae._scorecard.axes import UNSEEN
from tfcvae._scorecard.cards import Cards
from tfcvae._scorecard.scorecards import Scorecards
from tfcvae._scorecard.vectors import VectorCards
from tfcvae._scorecard.words import LEFT, RIGHT, WordCards

Tables = Mapping[str, tuple[str, Sequence[int]]]
_OF_A_TEXT = ("features", "weights", "bases", "sides", "slopes", "offsets")


class CardLayer(NamedState, keras.layers.Layer):
    """Maps flat rows to each split's log odds. Its tables are non-trainable variables.

    `tables` gives the dtype and the shape of each. No sum is a float32 matrix product, which a GPU
    might round to TF32.
    """

    def __init__(self, tables: Tables, **kwargs: object) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        for name, (dtype, shape) in tables.items():
            self.add_state(name, np.zeros(shape, dtype))
        self.built = True

    def set_scorecards(self, scorecards: Cards) -> None:
        for name, values in _as_tables(scorecards).items():
            getattr(self, name).assign(values)

    def get_config(self) -> dict[str, object]:
        return {"tables": {each.name: [each.dtype, list(each.shape)] for each in self.weights}}


def layer_for(cards: Cards) -> CardLayer:
    """With room for them. `set_scorecards` fills it."""
    tables = {name: (each.dtype.name, each.shape) for name, each in _as_tables(cards).items()}
    return layer_from_config({"tables": tables})


def layer_from_config(config: Mapping[str, Tables]) -> CardLayer:
    tables = config["tables"]
    return WordCardLayer(tables) if "word_weights" in tables else ScorecardLayer(tables)


@keras.saving.register_keras_serializable(package="tfcvae")
class WordCardLayer(CardLayer):
    @property
    def count(self) -> int:
        return self.class_sides.shape[0]

    def totals(self, flat: tf.Tensor) -> tf.Tensor:
        """(rows, classes)"""
        return _totals(flat, self.word_weights.value, self.bases.value)

    def call(self, flat: tf.Tensor) -> tf.Tensor:
        return _split_odds(self.totals(flat), self.class_sides.value)


def _totals(tf_idf: tf.Tensor, weights: tf.Tensor, bases: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.cast(tf_idf, tf.float64) @ weights, tf.float32) + bases


def _split_odds(totals: tf.Tensor, sides: tf.Tensor) -> tf.Tensor:
    left, right = (
        tf.reduce_max(tf.where(tf.equal(sides, side), totals[:, None], -np.inf), axis=2)
        for side in (LEFT, RIGHT)
    )
    return right - left


@keras.saving.register_keras_serializable(package="tfcvae")
class ScorecardLayer(CardLayer):
    @property
    def count(self) -> int:
        return self.bases.shape[0]

    def call(self, flat: tf.Tensor) -> tf.Tensor:
        risen = (tf.gather(flat, self.feature.value, axis=1) - self.start) / self.width
        heights = tf.clip_by_value(risen, 0, 1) * self.height
        positions = _sums(heights, self.column.value, self.offset.shape[0]) + self.offset
        total = self.bases + tf.zeros_like(flat[:, :1])
        if hasattr(self, "curves"):
            at = tf.gather(positions, self.curve_columns.value, axis=1)
            points = _interpolate(self.curves.value, self.curve_starts.value, at)
            total += _sums(points, self.curve_cards.value, self.count)
        if hasattr(self, "grids"):
            total += _sums(self._of_pairs(positions), self.grid_cards.value, self.count)
        return total + sum(self.of_texts(flat))

    def of_texts(self, flat: tf.Tensor) -> list[tf.Tensor]:
        """For each column of text, (rows, cards) points."""
        found: list[tf.Tensor] = []
        while hasattr(self, (prefix := f"text_{len(found)}_") + "weights"):
            features, weights, bases, sides, slopes, offsets = (
                getattr(self, prefix + name).value for name in _OF_A_TEXT
            )
            totals = _totals(tf.gather(flat, features, axis=1), weights, bases)
            found.append(slopes * _split_odds(totals, sides) + offsets)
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


def _sums(values: tf.Tensor, groups: tf.Tensor, count: int) -> tf.Tensor:
    """(rows, n) → (rows, count)."""
    return tf.transpose(tf.math.unsorted_segment_sum(tf.transpose(values), groups, count))


def _interpolate(table: tf.Tensor, starts: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
    """Between the entries of `table`, counted from `starts`, at (rows, n) positions."""
    whole = tf.floor(positions)
    index = starts + tf.cast(whole, tf.int64)
    low, high = tf.gather(table, index), tf.gather(table, index + 1)
    return low + (positions - whole) * (high - low)


def _as_tables(scorecards: Cards) -> dict[str, np.ndarray]:
    """Integers are int64, since XLA can't reach int32 ones on a GPU."""
    if isinstance(scorecards, WordCards | VectorCards):
        by_class = {"bases": scorecards.bases, "class_sides": scorecards.sides}
        return {"word_weights": scorecards.weights.astype(float), **by_class}
    assert isinstance(scorecards, Scorecards)
    tables = {**asdict(scorecards.readout), "bases": [card.base for card in scorecards.cards]}
    terms = [(index, term) for index, card in enumerate(scorecards.cards) for term in card.terms]
    if curves := [(index, term) for index, term in terms if not term.sides]:
        tables["curve_cards"] = [index for index, _ in curves]
        tables["curve_columns"] = [term.columns[0] for _, term in curves]
        tables["curves"], tables["curve_starts"] = _joined([term.points for _, term in curves], 0)
    if pairs := [term for _, term in terms if term.sides]:
        sides = [side.table for term in pairs for side in term.sides]
        tables["grid_cards"] = [index for index, term in terms if term.sides]
        tables["side_columns"] = [column for term in pairs for column in term.columns]
        tables["sides"], tables["side_starts"] = _joined(sides, UNSEEN)
        tables["grids"], tables["grid_starts"] = _joined([term.points for term in pairs], 0)
        tables["grid_widths"] = [term.points.shape[1] + 2 for term in pairs]
    arrays = {name: np.asarray(values) for name, values in tables.items()}
    arrays = {k: v.astype("int64" if v.dtype.kind == "i" else "float32") for k, v in arrays.items()}
    for index, text in enumerate(scorecards.texts):
        words, features = text.words, text.start + np.arange(len(text.words.terms), dtype=np.int64)
        by_card = text.slopes.astype(np.float32), text.offsets.astype(np.float32)
        own = [features, words.weights.astype(float), words.bases, words.sides, *by_card]
        for name, each in zip(_OF_A_TEXT, own, strict=True):
            arrays[f"text_{index}_{name}"] = np.asarray(each)
    return arrays


def _joined(tables: Sequence[np.ndarray], unseen: float) -> tuple[np.ndarray, np.ndarray]:
    """The tables end to end, each in a border for unseen values, and where each one starts."""
    padded = [np.pad(table.astype(float), 1, constant_values=unseen) for table in tables]
    firsts = [np.ravel_multi_index((1,) * each.ndim, each.shape) for each in padded]
    starts = np.cumsum([0, *(each.size for each in padded[:-1])]) + firsts
    return np.concatenate([each.ravel() for each in padded]), starts

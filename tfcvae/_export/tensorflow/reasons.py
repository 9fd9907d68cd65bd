"""Each row's strongest reasons in TensorFlow ops. They must equal `Scorecards.reasons`."""

from dataclasses import replace
from typing import cast

import keras
import numpy as np
import tensorflow as tf

from tfcvae._data import Schema
from tfcvae._export.tensorflow.card_layer import CardLayer
from tfcvae._export.tensorflow.cards import ServedCards
from tfcvae._export.tensorflow.serving import Answer, Outputs, Tensors
from tfcvae._model.cards.base import FAVOURS
from tfcvae._model.cards.card import Card
from tfcvae._model.cards.columns import ColumnCards

COUNT = 4  # A lender's notice of adverse action gives four reasons.


def strongest(
    answer: Answer, points: tf.Tensor, names: np.ndarray, ranks_by: tf.Tensor | None = None
) -> Tensors:
    """`points` is (rows, names), with −∞ for what is no reason. Ranks left over get "" and 0.

    `names` has one row, or one for each class. `ranks_by` orders the reasons in place of `points`.
    """
    points, ranks_by = (
        tf.pad(each, [(0, 0), (0, COUNT)], constant_values=-np.inf)
        for each in (points, points if ranks_by is None else ranks_by)
    )
    keys, places = tf.math.top_k(ranks_by, COUNT)
    is_reason, first = tf.math.is_finite(keys), 0
    if len(names) > 1:
        first = names.shape[1] * tf.cast(answer.labels, tf.int32)[:, None]
    found = {
        "reasons": tf.gather([*names.flat, ""], tf.where(is_reason, first + places, names.size)),
        "reason_points": tf.where(is_reason, tf.gather(points, places, batch_dims=1), 0),
    }
    if answer.cards and answer.cards.is_by_class:
        found["rather_than"] = tf.gather(answer.tree.class_names, tf.argmin(answer.factors, axis=1))
    return found


def column_reasons(schema: Schema, served: ServedCards) -> tuple[Outputs, list[keras.Layer]]:
    reasons = ColumnReasons(schema, served)
    return reasons, [reasons.layer]


class ColumnReasons:
    """Its `layer` gives each term's points, as if the term were a card of its own."""

    def __init__(self, schema: Schema, served: ServedCards) -> None:
        self._served, self._cards = served, (cards := cast(ColumnCards, served.cards))
        texts, leaders = schema.reason_texts(cards.names)
        self._texts, self._leaders = (
            (texts, leaders) if schema.adverse else (texts[:1], leaders[:1])
        )
        self._terms = [(at, term) for at, card in enumerate(cards.cards) for term in card.terms]
        apart = tuple(Card(0.0, (term,)) for _, term in self._terms) or (Card(0.0, ()),)
        self.layer = CardLayer.of(replace(cards, cards=apart, texts=()))

    def __call__(self, answer: Answer) -> Tensors:
        """Only what favours the row's class is a reason."""
        points = self.by_column(answer)
        points = tf.where(tf.math.is_finite(points), points, 0)
        merged = [
            tf.transpose(tf.math.unsorted_segment_sum(tf.transpose(points), each, len(each)))
            for each in self._leaders
        ]
        points = merged[0]
        if len(merged) > 1:
            points = tf.gather(tf.stack(merged, axis=1), answer.labels, batch_dims=1)
        ranks_by = tf.where(points > FAVOURS, points - np.float32(self._cards.tie_breaks), -np.inf)
        return strongest(answer, points, self._texts, ranks_by)

    def by_size(self, answer: Answer) -> Tensors:
        """Rank an amount's reasons by their size, whether they raise it or lower it."""
        points = self.by_column(answer)
        sizes = tf.where(tf.math.is_finite(points), tf.abs(points), -np.inf)
        return strongest(answer, points, self._texts, sizes)

    def by_column(self, answer: Answer) -> tf.Tensor:
        """(rows, columns): points toward the row's class, or −∞ for a column that has no say."""
        columns, factors = len(self._cards.names), answer.factors
        points = tf.where(
            tf.abs(factors) @ np.float32(self._cards.importances > 0) > 0, 0.0, -np.inf
        )
        of_texts = self._served.layer.of_texts(answer.flat)
        for text, own in zip(self._cards.texts, of_texts, strict=True):
            points += tf.reduce_sum(own * factors, 1, True) * tf.one_hot(text.column, columns)
        if not self._terms:
            return points
        toward = tf.gather(factors, [card for card, _ in self._terms], axis=1)
        halves = tf.transpose(toward * self.layer.totals(answer.flat)) / 2
        # A pair's points are shared between its two columns, and a column gets both its halves.
        first, last = (
            tf.math.unsorted_segment_sum(halves, [t.columns[end] for _, t in self._terms], columns)
            for end in (0, -1)
        )
        return tf.transpose(first + last) + points

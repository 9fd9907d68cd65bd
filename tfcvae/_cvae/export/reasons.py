"""Each row's strongest reasons and their points, in TensorFlow ops: the twin of `exact_reasons`."""

import numpy as np
import tensorflow as tf

from tfcvae._cvae.encoders.scorecards import layer_for
from tfcvae._cvae.export.serving import Answer, Tensors
from tfcvae._data import Schema
from tfcvae._scorecard.card import Card
from tfcvae._scorecard.scorecards import Scorecards

COUNT = 4  # as many as a notice of adverse action gives


def strongest(points: tf.Tensor, names: list[str]) -> Tensors:
    """From (rows, names), with −∞ for what is no reason. Ranks left over get "" and 0."""
    padded = tf.pad(points, [(0, 0), (0, COUNT)], constant_values=-np.inf)
    weights, places = tf.math.top_k(padded, COUNT)
    is_reason = tf.math.is_finite(weights)
    return {
        "reasons": tf.gather([*names, ""], tf.where(is_reason, places, len(names))),
        "reason_points": tf.where(is_reason, weights, 0),
    }


class ColumnReasons:
    """An `Outputs`. Its `layer` gives each term's points, as a card of its own."""

    def __init__(self, scorecards: Scorecards, schema: Schema) -> None:
        self._cards, self._names = scorecards, [*map(schema.wording, scorecards.names)]
        self._terms = [
            (at, term) for at, card in enumerate(scorecards.cards) for term in card.terms
        ]
        apart = tuple(Card(0.0, (term,)) for _, term in self._terms) or (Card(0.0, ()),)
        self.layer = layer_for(each := Scorecards(scorecards.readout, scorecards.names, apart))
        self.layer.set_scorecards(each)

    def __call__(self, answer: Answer) -> Tensors:
        return strongest(self.by_column(answer), self._names)

    def by_column(self, answer: Answer) -> tf.Tensor:
        """(rows, columns): points toward the row's leaf, or −∞ for a column not on its path."""
        tree, columns = answer.tree, len(self._names)
        sides = np.zeros((len(self._cards.cards), len(tree.leaves)), np.float32)
        for split in self._cards.splits(tree):
            sides[tree.dim[split]] = (
                1.0 * tree.below[tree.right[split]] - tree.below[tree.left[split]]
            )
        unused = np.full((len(tree.leaves), columns), -np.inf, np.float32)
        for card, term in self._terms:
            unused[np.ix_(sides[card] != 0, term.columns)] = 0
        points, flat = 0.0, answer.model.flat(answer.x)
        layer = answer.model.scorecards
        of_texts = layer.of_texts(flat) if layer is not None and self._cards.texts else []
        for text, own in zip(self._cards.texts, of_texts, strict=True):
            unused[sides[text.importance > 0].any(axis=0), text.column] = 0
            total = tf.reduce_sum(own * tf.gather(sides.T, answer.position), axis=1, keepdims=True)
            points += total * tf.one_hot(text.column, columns)
        points += tf.gather(unused, answer.position)
        if not self._terms:
            return points
        toward = tf.gather(sides[[card for card, _ in self._terms]].T, answer.position)
        halves = tf.transpose(toward * self.layer(flat)) / 2
        # A pair's points are shared between its two columns, and a column gets both its halves.
        first, last = (
            tf.math.unsorted_segment_sum(halves, [t.columns[end] for _, t in self._terms], columns)
            for end in (0, -1)
        )
        return tf.transpose(first + last) + points

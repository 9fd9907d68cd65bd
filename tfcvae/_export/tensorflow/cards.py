"""A tree of cards in TensorFlow ops. It must answer as `Comparison` and `CardDecisions` do."""

import numpy as np
import tensorflow as tf

from tfcvae._export.tensorflow.card_layer import CardLayer
from tfcvae._model.cards.base import Cards
from tfcvae._model.cards.comparison import LEFT, RIGHT
from tfcvae._model.trees.axis import Tree


class ServedCards:
    """Throughout, `totals` is (batch, cards), and a leaf's position is among `tree.leaves`."""

    def __init__(self, cards: Cards) -> None:
        self.cards, self.layer = cards, CardLayer.of(cards)
        self.is_by_class = cards.comparison.is_by_class

    def probabilities_and_leaf(self, tree: Tree, totals: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        labels = tree.label[tree.leaves]
        logits = totals if self.is_by_class else totals * np.float32(self.cards.sides == RIGHT)
        by_leaf = tf.gather(logits, labels, axis=1)
        # Unlike `argmax`, `top_k` promises the first of several that tie.
        position = tf.cast(tf.math.top_k(by_leaf).indices[:, 0], tf.int64)
        values = tf.nn.softmax(logits)
        # A class that ties with the leaf's comes just after it, so that a client's argmax agrees.
        is_top = tf.gather(labels, position)[:, None] == np.arange(tree.num_classes)
        top = tf.reduce_max(values, axis=1, keepdims=True)
        probabilities = tf.where(is_top, top, tf.minimum(values, top * (1 - 1e-6)))
        if tree.cutoff:
            position = tf.cast(by_leaf[:, 1] - by_leaf[:, 0] > tree.points_needed(0), tf.int64)
        return probabilities, position

    def score(self, totals: tf.Tensor) -> dict[str, tf.Tensor]:
        """The output `score`, for a card with whole points."""
        if (scale := self.cards.score_scale) is None:
            return {}
        return {"score": tf.cast(tf.round(scale.offset + scale.factor * totals[:, 0]), tf.int64)}

    def toward(self, totals: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """(batch, cards): the factors of each row's reasons."""
        if not self.is_by_class:
            return tf.gather(np.float32(self.cards.sides.T), labels)
        own = tf.one_hot(labels, self.cards.count)
        return own - _strongest(totals, own == 0)

    def along_path(self, tree: Tree, totals: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
        """(batch, depth, cards): the factors at each split on a row's path, and 0 past its end."""
        splits = len(self.cards.sides)
        dims = np.full((len(tree.leaves), tree.depth), splits)
        for own, leaf in zip(dims, tree.leaves, strict=True):
            path = tree.path(leaf)[:-1]
            own[: len(path)] = np.minimum(tree.dim[path], splits)
        dims = tf.gather(dims, position)
        if not self.is_by_class:
            return tf.one_hot(dims, splits)
        sides = tf.gather(np.pad(self.cards.sides, [(0, 1), (0, 0)]), dims)
        right, left = (_strongest(totals[:, None], sides == side) for side in (RIGHT, LEFT))
        return (right - left) * tf.cast(dims < splits, tf.float32)[..., None]


def _strongest(totals: tf.Tensor, is_open: tf.Tensor) -> tf.Tensor:
    """Mark the largest total among those that are open, as one-hot along the last axis."""
    best = tf.math.top_k(tf.where(is_open, totals, -np.inf)).indices[..., 0]
    return tf.one_hot(best, totals.shape[-1])

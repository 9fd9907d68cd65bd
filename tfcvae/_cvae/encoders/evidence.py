"""Evidence maps turn a grid of features into the dimensions that the tree tests.

Each class has a map of how strongly each cell speaks for it. The class's total is a weighted sum of
those cells, so it is an exact sum over places. A split's value is the largest total on its right
less the largest on its left, as it is for cards.
"""

import math

import keras
import numpy as np
import tensorflow as tf

from tfcvae._keras.state import MAPS_VERSION, NamedState
from tfcvae._model.cards.comparison import LEFT, RIGHT, sides_of
from tfcvae._model.trees.axis import Tree

# This is the posterior's scale along a split. With it, a split's value is about its log odds.
SCALE = 1.6
_STRONGEST_SHARE, _GAIN = 0.05, 2.0
# The focus is stored in these units, so that it learns faster than a weight does.
_FOCUS_UNIT = 8.0
# A class is one of absence if its own total makes up less than this share of its lead.
_LEAST_OWN_SHARE = 0.3


class EvidenceMaps(NamedState, keras.layers.Layer):
    """This maps features (rows, height, width, channels) to points (rows, height, width, classes).

    A class's total is twice the mean of its map's strongest cells, or, once the maps are *broad*,
    of all cells. That suits whole objects, but elsewhere makes the background the evidence.

    A learned *focus* fades cells by their distance from the middle, since a crop's subject is often
    there and its neighbours at the edges.
    """

    def __init__(self, num_classes: int, seed: int, **kwargs: object) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        initializer = keras.initializers.VarianceScaling(0.25, seed=seed)
        self.maps = keras.layers.Dense(
            num_classes, kernel_initializer=initializer, dtype="float32", name="maps"
        )
        self.add_state("raw_focus", np.zeros((), np.float32), trainable=True, since=MAPS_VERSION)
        self.raw_focus.constraint = tf.nn.relu
        self.add_state("is_broad", np.zeros((), np.float32), since=MAPS_VERSION)
        sides = np.zeros((num_classes - 1, num_classes), np.float32)
        self.add_state("sides", sides, since=MAPS_VERSION)
        self.add_state("absences", np.zeros(num_classes, np.float32), since=MAPS_VERSION)

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.grid = tuple(input_shape[1:3])
        self.maps.build(input_shape)

    def call(self, features: tf.Tensor) -> tf.Tensor:
        cells, classes = math.prod(self.grid), self.maps.units
        logits = self.maps(tf.reshape(features, [-1, features.shape[-1]]))
        # Otherwise all classes' maps could rise together, at a place that favours none of them.
        logits -= tf.reduce_mean(logits, axis=1, keepdims=True)
        maps = tf.reshape(tf.nn.softplus(logits), [-1, cells, classes]) * self._fading()
        strongest = _strongest(tf.stop_gradient(maps), max(1, round(_STRONGEST_SHARE * cells)))
        # This blends points. LiteRT's converter gets a blend of the two kinds of weights wrong.
        points = (1 - self.is_broad.value) * (strongest * maps) + self.is_broad.value / cells * maps
        return tf.reshape(_GAIN * points, [-1, *self.grid, classes])

    def _fading(self) -> tf.Tensor:
        """Return each cell's factor, (cells, 1), which is 1 in the middle."""
        down, across = (np.linspace(-1, 1, 2 * side + 1)[1::2] ** 2 for side in self.grid)
        squared = np.float32(down[:, None] + across).reshape(-1, 1)
        return tf.exp(-_FOCUS_UNIT * self.raw_focus.value * squared)

    def split_values(self, points: tf.Tensor) -> tf.Tensor:
        """Return (rows, splits). No total is below 0, so a 0 stands for a class on neither side."""
        totals = tf.reduce_sum(points, axis=(1, 2))[:, None]
        right, left = (
            tf.reduce_max(totals * tf.cast(self.sides.value == side, tf.float32), axis=2)
            for side in (RIGHT, LEFT)
        )
        return right - left

    def set_tree(self, tree: Tree) -> None:
        self.sides.assign(np.float32(sides_of(tree)))

    def find_absences(self, totals: np.ndarray, labels: np.ndarray) -> None:
        """Mark the classes, such as "healthy", that win only because the others' totals are low.

        Such a class's own map means nothing. `totals` (rows, classes) are those of labelled images.
        """
        absences = np.zeros(totals.shape[1], np.float32)
        for label in np.unique(labels):
            if (is_own := labels == label).all():
                continue
            own, rival = totals[:, label], np.delete(totals, label, axis=1).max(axis=1)
            rise, fall = (each[is_own].mean() - each[~is_own].mean() for each in (own, -rival))
            absences[label] = rise < _LEAST_OWN_SHARE * (rise + fall)
        self.absences.assign(absences)


def _strongest(maps: tf.Tensor, count: int) -> tf.Tensor:
    """Return weights that average each map's `count` strongest cells. Tied cells share a place."""
    best = tf.math.top_k(tf.transpose(maps, [0, 2, 1]), count).values
    least = tf.transpose(best[:, :, -1:], [0, 2, 1])
    above, tied = tf.cast(maps > least, tf.float32), tf.cast(maps == least, tf.float32)
    left, sharing = (tf.reduce_sum(each, axis=1, keepdims=True) for each in (above, tied))
    return (above + tied * (count - left) / tf.maximum(sharing, 1)) / count

"""Class totals turn the features of a user's encoder into the dimensions that the tree tests.

A split that is one plane must part whole groups of classes, which takes a deeper encoder than a
softmax does. So each class gets a total, as under a softmax, and a split tests the log odds of the
classes on its right against those on its left. The tree's probabilities are then nearly the softmax
of the totals, and the encoder has the task that it would have under a softmax head.

Each refit solves that softmax regression on a sample, for a correction to the totals. Predictions
use the correction, and gradient steps don't.
"""

import keras
import numpy as np
import tensorflow as tf

from tfcvae._keras.state import MAPS_VERSION, NamedState
from tfcvae._model.cards.comparison import LEFT, RIGHT, sides_of
from tfcvae._model.trees.axis import Tree

_FAR_BELOW = -1e9


class ShiftedDense(NamedState, keras.layers.Layer):
    """This is a dense layer plus a refit's correction, which gradient steps don't see."""

    def __init__(self, units: int, initializer: keras.Initializer) -> None:
        super().__init__(dtype="float32")
        self.units = units
        self.trained = keras.layers.Dense(units, kernel_initializer=initializer, dtype="float32")

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.trained.build(input_shape)
        for name in ("kernel", "bias"):
            zeros = np.zeros(getattr(self.trained, name).shape, np.float32)
            self.add_state(f"{name}_shift", zeros, since=MAPS_VERSION)

    def set_shift(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        self.kernel_shift.assign(np.float32(kernel))
        self.bias_shift.assign(np.float32(bias))

    def call(self, features: tf.Tensor, training: bool = False) -> tf.Tensor:
        if training:
            return self.trained(features)
        kernel = self.trained.kernel.value + self.kernel_shift.value
        return features @ kernel + (self.trained.bias.value + self.bias_shift.value)


class ClassTotals(NamedState, keras.layers.Layer):
    """This maps features (rows, features) to the splits' values (rows, classes - 1).

    A value is the mean of a unit Gaussian whose mass above 0 is the right side's probability.
    """

    def __init__(self, num_classes: int, seed: int, **kwargs: object) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.weighing = ShiftedDense(num_classes, keras.initializers.GlorotUniform(seed=seed))
        sides = np.zeros((num_classes - 1, num_classes), np.float32)
        self.add_state("sides", sides, since=MAPS_VERSION)

    def build(self, input_shape: tuple[int | None, int]) -> None:
        self.weighing.build(input_shape)

    def call(self, features: tf.Tensor, training: bool = False) -> tf.Tensor:
        totals = self.weighing(features, training=training)[:, None]
        right, left = (
            tf.reduce_logsumexp(totals + tf.where(self.sides.value == side, 0.0, _FAR_BELOW), 2)
            for side in (RIGHT, LEFT)
        )
        # This is close to Φ⁻¹(sigmoid(s)), which LiteRT can't compute.
        return (right - left) / 1.6 * tf.math.rsqrt(tf.sqrt(1 + tf.square(right - left) / 30))

    @property
    def in_use(self) -> tf.Tensor:
        """Return 1 for each split that compares totals, or 0. All are 0 until `set_tree`."""
        return tf.reduce_max(self.sides.value, axis=1)

    def set_tree(self, tree: Tree) -> None:
        """Follow a tree that has one leaf for each class, and one dimension for each split."""
        self.sides.assign(np.float32(sides_of(tree)))

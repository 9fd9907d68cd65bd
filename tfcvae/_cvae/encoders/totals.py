"""Class totals turn the features of a user's encoder into the dimensions that the tree tests.

A split that is one plane must part whole groups of classes, which takes a deeper encoder than a
softmax does. So each class gets a total, as under a softmax, and a split tests the log odds of the
classes on its right against those on its left. The tree's probabilities are then nearly the softmax
of the totals, and the encoder has the task that it would have under a softmax head.
"""

import keras
import numpy as np
import tensorflow as tf

from tfcvae._keras.state import NamedState
from tfcvae._model.cards.comparison import LEFT, RIGHT, sides_of
from tfcvae._model.trees.axis import Tree

_FIRST_FORMAT = 3
_FAR_BELOW = -1e9


class ClassTotals(NamedState, keras.layers.Layer):
    """This maps features (rows, features) to the splits' values (rows, classes - 1).

    A value is the mean of a unit Gaussian whose mass above 0 is the right side's probability.
    """

    def __init__(self, num_classes: int, seed: int, **kwargs: object) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        initializer = keras.initializers.GlorotUniform(seed=seed)
        self.weighing = keras.layers.Dense(
            num_classes, kernel_initializer=initializer, dtype="float32", name="weighing"
        )
        sides = np.zeros((num_classes - 1, num_classes), np.float32)
        self.add_state("sides", sides, since=_FIRST_FORMAT)

    def build(self, input_shape: tuple[int | None, int]) -> None:
        self.weighing.build(input_shape)
        for name, like in (
            ("kernel_shift", self.weighing.kernel),
            ("bias_shift", self.weighing.bias),
        ):
            self.add_state(name, np.zeros(like.shape, np.float32), since=_FIRST_FORMAT)

    def set_shift(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        """Add a refit's correction to the totals. Gradient steps don't see it."""
        self.kernel_shift.assign(kernel)
        self.bias_shift.assign(bias)

    def call(self, features: tf.Tensor, training: bool = False) -> tf.Tensor:
        totals = self.weighing(features)
        if not training:
            totals += features @ self.kernel_shift.value + self.bias_shift.value
        totals = totals[:, None]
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

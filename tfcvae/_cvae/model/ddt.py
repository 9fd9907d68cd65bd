"""The differentiable decision tree (DDT) integrates the posterior over each leaf's box."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf
from sklearn.tree import DecisionTreeClassifier

from tfcvae._cvae.model.gaussians import interval_log_mass
from tfcvae._errors import InputError
from tfcvae._keras.state import NamedState
from tfcvae._model.trees.axis import NONE, Tree

# This stands for log 0, which would make gradients NaN.
_LOG_ZERO = -1e30
_TREE_FIELDS = ("left", "right", "dim", "threshold", "value", "counts")


@keras.saving.register_keras_serializable(package="tfcvae")
class DDT(NamedState, keras.layers.Layer):
    """This layer maps a diagonal Gaussian, `(mean, scale)`, to a tree's class probabilities.

    The tree lives in non-trainable variables padded to `max_leaves` (by default one a class), so
    `set_tree` reaches a compiled step with no retrace. It starts as one undecided leaf.
    """

    def __init__(
        self, num_classes: int, *, max_leaves: int | None = None, **kwargs: object
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.num_classes = num_classes
        self.max_leaves = num_classes if max_leaves is None else max_leaves
        if min(self.num_classes, self.max_leaves) < 2:
            raise InputError(
                f"A tree needs at least 2 classes and 2 leaves; got num_classes={num_classes} "
                f"and max_leaves={self.max_leaves}."
            )
        self.latent_dim: int | None = None
        for name, value in _as_arrays(Tree.single_leaf(num_classes), self.max_leaves).items():
            self.add_state(name, value)

    def build(self, input_shape: tf.TensorShape | Sequence[tf.TensorShape]) -> None:
        is_pair = isinstance(input_shape[0], list | tuple | tf.TensorShape)
        self.latent_dim = (input_shape[0] if is_pair else input_shape)[-1]
        with tf.init_scope():
            self._check_fits(self.tree)

    def call(
        self, inputs: tf.Tensor | Sequence[tf.Tensor], scale: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Return each class y's `P(y) = Σ_leaf P(leaf) · P(y | leaf)`, as (rows, classes).

        `P(leaf)` is the Gaussian's mass in the leaf's box.
        """
        mean, scale = inputs if scale is None else (inputs, scale)
        return tf.exp(self.leaf_log_mass(mean, scale)) @ self.leaf_value.value

    def compute_output_shape(self, *_: object, **__: object) -> tuple[None, int]:
        return (None, self.num_classes)

    def get_config(self) -> dict[str, object]:
        own = {"num_classes": self.num_classes, "max_leaves": self.max_leaves}
        return {**super().get_config(), **own}

    @property
    def tree(self) -> Tree:
        nodes = 2 * np.count_nonzero(self.left.numpy() != NONE) + 1
        return Tree(*(getattr(self, field).numpy()[:nodes] for field in _TREE_FIELDS))

    def set_tree(self, tree: Tree | DecisionTreeClassifier) -> None:
        """Hold `tree`: another layer's, or a fitted scikit-learn `DecisionTreeClassifier`."""
        if not isinstance(tree, Tree):
            if not np.isin(tree.classes_, np.arange(self.num_classes)).all():
                raise InputError(f"The tree's labels must be 0 to {self.num_classes - 1}.")
            tree = Tree.from_sklearn(tree, self.num_classes)
        self._check_fits(tree)
        for name, value in _as_arrays(tree, self.max_leaves).items():
            getattr(self, name).assign(value)

    def _check_fits(self, tree: Tree) -> None:
        if tree.num_classes != self.num_classes or len(tree.leaves) > self.max_leaves:
            raise InputError(
                f"The tree has {tree.num_classes} classes and {len(tree.leaves)} leaves, but this "
                f"layer has num_classes={self.num_classes} and max_leaves={self.max_leaves}."
            )
        if self.latent_dim is not None and tree.dim.max() >= self.latent_dim:
            raise InputError(
                f"The tree tests dimension {tree.dim.max()}, but codes have {self.latent_dim}."
            )

    def side_log_mass(self, mean: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
        """Return the log mass of each node's side, along its parent's dimension, (rows, nodes)."""
        mean, scale = (tf.gather(each, self.side_dim.value, axis=1) for each in (mean, scale))
        return interval_log_mass(mean, scale, self.side_lower.value, self.side_upper.value)

    def leaf_log_mass(self, mean: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
        """Return `log P(leaf)`, the sum of the log masses of its box's sides, (rows, leaves)."""
        in_box = self.side_log_mass(mean, scale) @ self.box_sides.value
        return tf.where(self.leaf_node.value == NONE, _LOG_ZERO, in_box)

    def label_log_prob(self, mean: tf.Tensor, scale: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """Return each row's `log P(label)`, with a useful gradient even far from the leaf."""
        value = tf.gather(tf.transpose(self.leaf_value.value), labels)
        # A class that no leaf holds gets a constant, so its rows don't move the encoder.
        is_held = tf.reduce_any(value > 0, axis=1)
        log_value = tf.where(value > 0, tf.math.log(value), _LOG_ZERO)
        total = tf.reduce_logsumexp(self.leaf_log_mass(mean, scale) + log_value, axis=1)
        return tf.where(is_held, total, np.log(1e-7))

    def route(self, codes: tf.Tensor) -> tf.Tensor:
        """Return the position, among the leaves, of the one whose box holds each code, (rows,)."""
        values = tf.gather(codes, self.side_dim.value, axis=1)
        outside = (values <= self.side_lower.value) | (values > self.side_upper.value)
        # Padding comes last, so the first box with no side missed is a real one.
        return tf.argmin(tf.cast(outside, tf.float32) @ self.box_sides.value, axis=1)

    def classify(self, codes: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.argmax(self.leaf_value.value, axis=1), self.route(codes))


def _as_arrays(tree: Tree, max_leaves: int) -> dict[str, np.ndarray]:
    """Return the layer's variables. Integers are int64, since XLA can't reach int32 on a GPU."""
    side_dim, lower, upper = tree.sides

    def padded(array: np.ndarray, fill: float, *shape: int) -> np.ndarray:
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        extra = [(0, size - now) for size, now in zip(shape, array.shape, strict=True)]
        return np.pad(array, extra, constant_values=fill)

    nodes, classes = 2 * max_leaves - 1, tree.num_classes
    return {
        "left": padded(tree.left, NONE, nodes),
        "right": padded(tree.right, NONE, nodes),
        "dim": padded(tree.dim, NONE, nodes),
        "threshold": padded(tree.threshold, 0, nodes),
        "value": padded(tree.value, 0, nodes, classes),
        "counts": padded(tree.counts, 0, nodes, classes),
        "side_dim": padded(np.maximum(side_dim, 0), 0, nodes),
        "side_lower": padded(lower, -np.inf, nodes),
        "side_upper": padded(upper, np.inf, nodes),
        "box_sides": padded(tree.box_sides, 0, nodes, max_leaves),
        "leaf_path": padded(tree.below.T, 0, max_leaves, nodes),
        "leaf_node": padded(tree.leaves, NONE, max_leaves),
        "leaf_value": padded(tree.value[tree.leaves], 0, max_leaves, classes),
    }

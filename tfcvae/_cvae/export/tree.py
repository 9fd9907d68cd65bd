"""The tree as constants, for serving: it reads only the tested dimensions, with no gradient."""

from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf

from tfcvae._tree.axis import Tree

if TYPE_CHECKING:
    from tfcvae._cvae.model.core import BaseCVAE


def integral_and_leaf(model: "BaseCVAE", tree: Tree, x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """What `DDT.call` and `DDT.route` give for scaled input."""
    paths = [tree.dim[tree.path(leaf)[:-1]] for leaf in tree.leaves]
    if not len(tree.splits) or any(len(set(dims)) < len(dims) for dims in paths):
        mean, scale = model.posterior(x)  # A box has two sides along one dimension.
        return model.ddt(mean, scale), model.ddt.route(mean)
    mean, scale = model.posterior(x, dims=tree.dim[tree.splits])
    beyond = mean - tree.threshold[tree.splits]
    # (2 * splits, leaves): whether the leaf lies on each left side, and then on each right one.
    sides = np.float32(tree.below[np.r_[tree.left[tree.splits], tree.right[tree.splits]]])
    distance = beyond / (scale * np.float32(np.sqrt(2)))
    masses = tf.math.erfc(tf.concat([distance, -distance], axis=1)) / 2
    in_leaves = tf.exp(tf.math.log(tf.maximum(masses, 1e-37)) @ sides)
    missed = tf.cast(tf.concat([beyond > 0, beyond <= 0], axis=1), tf.float32)
    return in_leaves @ np.float32(tree.value[tree.leaves]), tf.argmin(missed @ sides, axis=1)

"""The tree as constants, for serving: it reads only the tested dimensions, with no gradient."""

from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf

from tfcvae._model.trees.axis import Tree

if TYPE_CHECKING:
    from tfcvae._cvae.model.core import BaseCVAE


def probabilities_and_leaf(
    model: "BaseCVAE", tree: Tree, x: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """This must equal `Head.probabilities` and `Head.leaves`. A leaf is given by its position."""
    integral, wrong_turns = _integral_and_wrong_turns(model, tree, x)
    labels, position = tree.label[tree.leaves], tf.argmin(wrong_turns, axis=1)
    probabilities = model.calibrated(integral, tf.gather(labels, position))
    if cutoff := tree.cutoff:
        is_open = tf.equal(cutoff.is_passed(probabilities)[:, None], labels == cutoff.positive)
        position = tf.argmin(tf.where(is_open, wrong_turns, np.inf), axis=1)
    return probabilities, position


def _integral_and_wrong_turns(
    model: "BaseCVAE", tree: Tree, x: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Return what `DDT.call` and `Tree.wrong_turns` give for scaled input."""
    paths, dims = [tree.dim[tree.path(leaf)[:-1]] for leaf in tree.leaves], tree.dim[tree.splits]
    threshold, turns = tree.threshold[tree.splits], np.float32(tree.turns)
    if not len(dims) or any(len(set(each)) < len(each) for each in paths):
        mean, scale = model.posterior(x)  # A box has two sides along one dimension.
        integral, beyond = model.ddt(mean, scale), tf.gather(mean, dims, axis=1) - threshold
    else:
        mean, scale = model.posterior(x, dims=dims)
        beyond = mean - threshold
        distance = beyond / (scale * np.float32(np.sqrt(2)))
        masses = tf.math.erfc(tf.concat([distance, -distance], axis=1)) / 2
        in_leaves = tf.exp(tf.math.log(tf.maximum(masses, 1e-37)) @ turns)
        integral = in_leaves @ np.float32(tree.value[tree.leaves])
    return integral, tf.cast(tf.concat([beyond > 0, beyond <= 0], axis=1), tf.float32) @ turns

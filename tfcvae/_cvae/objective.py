"""The terms of the loss, for each row of a batch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import tensorflow as tf

from tfcvae._cvae.augmentation import warp
from tfcvae._cvae.ddt import DDT
from tfcvae._cvae.gaussians import draw, kl_to_prior
from tfcvae._cvae.noise import Stream, uniform

if TYPE_CHECKING:
    from tfcvae._cvae.model import CVAE

# One row in this many is decoded a second time for the swap loss.
SWAP_EVERY = 4


@dataclass(frozen=True)
class Terms:
    """Each is (rows,)."""

    reconstruction: tf.Tensor
    kl: tf.Tensor
    tree_loss: tf.Tensor
    drift: tf.Tensor


def total_loss(
    terms: Terms, *, gamma: tf.Tensor, lam: tf.Tensor, reconstruction_weight: float
) -> tf.Tensor:
    """Equation 4: the negative of Equation 3's bound, plus `γ · tree loss + λ · drift`."""
    negative_elbo = reconstruction_weight * terms.reconstruction + terms.kl
    return negative_elbo + gamma * terms.tree_loss + lam * terms.drift


def drift(mean: tf.Tensor) -> tf.Tensor:
    """`‖μ‖²`, which keeps the class means from wandering off."""
    return tf.reduce_sum(tf.square(mean), axis=1)


def tree_loss(log_probability: tf.Tensor, kind: str) -> tf.Tensor:
    """The paper's expected error `1 − P(y)`, or the log loss `−log P(y)`."""
    return -log_probability if kind == "log" else -tf.math.expm1(log_probability)


def forward(
    model: "CVAE", x: tf.Tensor, labels: tf.Tensor, keys: tf.Tensor, *, training: bool
) -> tuple[Terms, tf.Tensor, tf.Tensor]:
    """The terms, the class probabilities, and the swap loss's share (rows,) of the loss."""
    x = model.scaled(x)
    if training and (model.warp or model.flip):
        x = warp(x, keys, strength=model.warp, flip=model.flip)
    mean, scale = model.posterior(x, keys=keys if training else None)
    probabilities = tf.stop_gradient(model.probabilities(mean, scale))
    codes = draw(mean, scale, uniform(keys, Stream.CODE, model.latent_dim))
    if training and model.swap_weight:
        outputs, swap = _decode_with_swaps(model, codes)
    else:
        outputs, swap = model.decoder_outputs(codes, training=training), tf.zeros_like(mean[:, 0])

    is_labelled = labels >= 0
    labels = tf.maximum(labels, 0)
    # An unlabelled row is drawn to the class means in proportion to the tree's probabilities.
    membership = tf.where(
        is_labelled[:, None], tf.one_hot(labels, model.num_classes), probabilities
    )
    misfit = tree_loss(model.ddt.label_log_prob(mean, scale, labels), model.tree_loss)
    terms = Terms(
        reconstruction=-model.likelihood.log_prob(model.flat(x), outputs),
        kl=kl_to_prior(mean, scale, membership @ model.class_means.value),
        tree_loss=tf.where(is_labelled, misfit, 0.0),
        drift=drift(mean),
    )
    return terms, probabilities, model.swap_weight * swap


def _decode_with_swaps(model: "CVAE", codes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Decode `codes`, and find the swap loss, which makes the decoder obey the tree's dimensions.

    Some rows take those dimensions from the next row, and are decoded and encoded again. They
    should then go where the tree sends the row that gave them.
    """
    rows = tf.shape(codes)[0]
    takers = tf.range(0, rows, SWAP_EVERY)
    own, given = (tf.gather(tf.stop_gradient(codes), (takers + i) % rows) for i in (0, 1))
    sides = _sides_to_take(model.ddt, own, given, only_parting=takers % (2 * SWAP_EVERY) > 0)
    is_taken = sides @ tf.one_hot(model.ddt.side_dim.value, model.latent_dim) > 0
    swapped = tf.where(is_taken, given, own)
    outputs = model.decoder_outputs(tf.concat([codes, swapped], axis=0), training=True)
    loss = _swap_loss(model, outputs[rows:], sides)
    return outputs[:rows], SWAP_EVERY * tf.scatter_nd(takers[:, None], loss, [rows])


def _sides_to_take(
    ddt: DDT, own: tf.Tensor, given: tf.Tensor, only_parting: tf.Tensor
) -> tf.Tensor:
    """(rows, nodes): the giver's whole path, or only its side of the split where the two part.

    The second kind teaches each split's dimension to work alone, as it must in a traversal.
    """
    own_path, given_path = (tf.gather(ddt.leaf_path.value, ddt.route(z)) for z in (own, given))
    nodes = own_path.shape[1]
    parting = tf.one_hot(tf.argmax(given_path - own_path, axis=1), nodes)
    is_root = tf.one_hot(0, nodes)
    return tf.where(only_parting[:, None], parting, given_path) * (1 - is_root)


def _swap_loss(model: "CVAE", outputs: tf.Tensor, sides: tf.Tensor) -> tf.Tensor:
    """The log loss of the re-encoded `outputs` for `sides`. Its gradient skips the encoder."""
    detached = tf.stop_gradient(outputs)
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(detached)
        mean, scale = model.posterior(model.expected_input(detached))
        loss = -tf.reduce_sum(sides * model.ddt.side_log_mass(mean, scale), axis=1)
    slope = tf.stop_gradient(tape.gradient(loss, detached))
    return tf.stop_gradient(loss) + tf.reduce_sum(slope * (outputs - detached), axis=1)

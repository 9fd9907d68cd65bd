"""Compute the C+VAE's loss for each row of a batch. Equation numbers are the paper's.

An input x has the label y. The encoder gives the posterior q(z|x), a Gaussian over the code z with
the mean μ, and the decoder gives the likelihood p(x|z). The loss has four terms:

  - The reconstruction is −log p(x|z), for one z drawn from the posterior.
  - The KL term is the posterior's divergence from the prior N(m_y, I), where m_y is the class's
  mean.
  - The tree loss, with the weight γ (`gamma`), falls as P(y) rises. P(y) is the tree's probability
  of the label, integrated over the posterior.
  - The drift, with the weight λ (`lam`), is ‖μ‖².

The first two add up to the negative of the evidence lower bound (ELBO).
"""

import math
from dataclasses import dataclass

import tensorflow as tf

from tfcvae._cvae.model.augmentation import distort
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._cvae.model.ddt import DDT
from tfcvae._cvae.model.gaussians import draw, kl_to_prior
from tfcvae._cvae.model.noise import Stream, uniform

# One row in this many is decoded a second time for the swap loss.
SWAP_EVERY = 4


@dataclass(frozen=True)
class Terms:
    """These are the terms of the loss, each (rows,)."""

    reconstruction: tf.Tensor
    kl: tf.Tensor
    tree_loss: tf.Tensor
    drift: tf.Tensor


def total_loss(
    terms: Terms, *, gamma: tf.Tensor, lam: tf.Tensor, reconstruction_weight: float
) -> tf.Tensor:
    """Return Equation 4: the negative of Equation 3's bound, plus `γ · tree loss + λ · drift`."""
    negative_elbo = reconstruction_weight * terms.reconstruction + terms.kl
    return negative_elbo + gamma * terms.tree_loss + lam * terms.drift


def drift(mean: tf.Tensor) -> tf.Tensor:
    """Return `‖μ‖²`, which keeps the class means from wandering off."""
    return tf.reduce_sum(tf.square(mean), axis=1)


def tree_loss(log_probability: tf.Tensor, kind: str) -> tf.Tensor:
    """Return the paper's expected error `1 − P(y)`, the log loss `−log P(y)`, or its robust form.

    The log loss grows with the square of a mistake's margin, and the robust one in proportion.
    """
    if kind == "robust":
        return 2 * (tf.sqrt(1 - log_probability) - 1)
    return -log_probability if kind == "log" else -tf.math.expm1(log_probability)


def forward(
    model: BaseCVAE,
    x: tf.Tensor,
    labels: tf.Tensor,
    keys: tf.Tensor,
    pseudo_labels: tf.Tensor | None = None,
    *,
    training: bool,
) -> tuple[Terms, tf.Tensor, tf.Tensor]:
    """Return the loss's terms, the class probabilities, and each row's weighted swap loss.

    `pseudo_labels` (rows, 2) holds the class and the kind that each row is trained toward, or -1.
    """
    x = model.scaled(x)
    if training and model.distorts:
        x = distort(x, keys, shift=model.shift, warp=model.warp, flip=model.flip, turn=model.turn)
    mean, scale = model.posterior(x, keys=keys if training else None)
    probabilities = tf.stop_gradient(model.probabilities(mean, scale))
    codes = draw(mean, scale, uniform(keys, Stream.CODE, model.latent_dim))
    if training and model.swap_weight:
        outputs, swap = _decode_with_swaps(model, codes)
    else:
        outputs, swap = model.decoder_outputs(codes, training=training), tf.zeros_like(mean[:, 0])
    if not model.reconstruction_weight:  # This spares the decoder's backward pass.
        outputs = tf.stop_gradient(outputs)

    labels, kinds = (
        (labels, -tf.ones_like(labels))
        if pseudo_labels is None
        else tf.unstack(pseudo_labels, 2, 1)
    )
    is_labelled, label = labels >= 0, tf.maximum(labels, 0)
    # An unlabelled row is drawn to the class means in proportion to the tree's probabilities.
    membership = tf.where(is_labelled[:, None], tf.one_hot(label, model.num_classes), probabilities)
    kl = kl_to_prior(mean, scale, membership @ model.class_means.value)
    log_probability = model.ddt.label_log_prob(mean, scale, label)
    if model.ddt.max_leaves > model.num_classes:
        kinds_kl, in_kind = _of_kinds(model, mean, scale, labels, kinds)
        kl = tf.where(tf.reduce_any(model.kind_shares.value > 0), kinds_kl, kl)
        log_probability = tf.where(kinds >= 0, in_kind, log_probability)
    terms = Terms(
        reconstruction=-model.likelihood.log_prob(model.flat(x), outputs),
        kl=kl,
        tree_loss=tf.where(is_labelled, tree_loss(log_probability, model.tree_loss), 0.0),
        drift=drift(mean),
    )
    return terms, probabilities, model.swap_weight * swap


def _of_kinds(
    model: BaseCVAE, mean: tf.Tensor, scale: tf.Tensor, labels: tf.Tensor, kinds: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the KL term where each leaf has its own Gaussian, and `log P(the row's leaf)`.

    A row with no kind takes the likeliest leaf of its class. Naming that leaf costs nats too.
    """
    in_leaves = model.ddt.leaf_log_mass(mean, scale)
    holds = tf.gather(tf.transpose(model.ddt.leaf_value.value), tf.maximum(labels, 0)) > 0
    likeliest = tf.argmax(tf.where(holds | (labels[:, None] < 0), in_leaves, -math.inf), axis=1)
    kind = tf.one_hot(tf.where(kinds >= 0, kinds, likeliest), model.ddt.max_leaves)
    naming = -tf.math.log(tf.reduce_sum(kind * model.kind_shares.value, axis=1) + 1e-30)
    kl = kl_to_prior(mean, scale, kind @ model.kind_means.value) + naming
    return kl, tf.reduce_sum(kind * in_leaves, axis=1)


def _decode_with_swaps(model: BaseCVAE, codes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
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
    """Mark the sides that each row takes from its giver, (rows, nodes).

    A row takes the giver's whole path, or with `only_parting` just its side of the split where
    their paths separate. The latter teaches each split's dimension to work alone, as it must in a
    traversal.
    """
    own_path, given_path = (tf.gather(ddt.leaf_path.value, ddt.route(z)) for z in (own, given))
    nodes = own_path.shape[1]
    parting = tf.one_hot(tf.argmax(given_path - own_path, axis=1), nodes)
    is_root = tf.one_hot(0, nodes)
    return tf.where(only_parting[:, None], parting, given_path) * (1 - is_root)


def _swap_loss(model: BaseCVAE, outputs: tf.Tensor, sides: tf.Tensor) -> tf.Tensor:
    """Return the log loss of the re-encoded `outputs` for `sides`. It doesn't train the encoder."""
    detached = tf.stop_gradient(outputs)
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(detached)
        mean, scale = model.posterior(model.expected_input(detached))
        loss = -tf.reduce_sum(sides * model.ddt.side_log_mass(mean, scale), axis=1)
    slope = tf.stop_gradient(tape.gradient(loss, detached))
    return tf.stop_gradient(loss) + tf.reduce_sum(slope * (outputs - detached), axis=1)

"""Estimate how likely a fitted model finds its inputs, by a bound or by importance sampling.

`objective` defines the symbols.
"""

import numpy as np
import tensorflow as tf

from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._cvae.model.gaussians import draw, log_density, mixture_log_density
from tfcvae._cvae.model.noise import Stream, row_keys, uniform
from tfcvae._cvae.model.objective import forward


def elbo(model: BaseCVAE, x: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> tf.Tensor:
    """Return the paper's lower bound (Equation 3), from one sampled code a row."""
    keys = row_keys(model.seed, 0, rows)
    terms, _, _ = forward(model, tf.constant(x), tf.constant(labels), keys, training=False)
    return -terms.reconstruction - terms.kl


def importance_weighted(
    model: BaseCVAE, x: np.ndarray, labels: np.ndarray, rows: np.ndarray, samples: int
) -> tf.Tensor:
    """Return `log mean_k p(x | z_k) p(z_k) / q(z_k | x)`, over codes z_k drawn from the posterior.

    The prior p(z) is the label's, or the whole mixture for a row with no label.
    """
    mean, scale = model.posterior(model.scaled(x))
    mixture = model.mixture
    shares = mixture.shares_given(labels)

    def log_weight(*batches: tf.Tensor) -> tf.Tensor:
        x, mean, scale, means, shares, rows, step = batches
        noise = uniform(row_keys(model.seed, step[0], rows), Stream.CODE, model.latent_dim)
        codes = draw(mean, scale, noise)
        return (
            model.likelihood.log_prob(model.flat(model.scaled(x)), model.decoder_outputs(codes))
            + mixture_log_density(codes, means, shares)
            - log_density(codes, mean, scale)
        )

    steps = np.arange(samples)[:, None]
    given = x, mean, scale, mixture.means, shares, rows
    log_weights = [model.as_graph(log_weight, *given, step) for step in steps]
    return tf.reduce_logsumexp(log_weights, axis=0) - np.log(samples)

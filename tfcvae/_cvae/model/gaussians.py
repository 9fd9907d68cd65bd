"""Compute with the posterior and the prior, through TensorFlow Probability.

Codes z are (..., latent_dim). q(z|x) is the posterior for an input x, and the prior of a class y is
N(m_y, I). Φ is the standard normal distribution function, and φ its density.
"""

import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from tfcvae._model.generator import MOST_LOG_ODDS

Normal = tfp.distributions.Normal


def draw(mean: tf.Tensor, scale: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
    """Draw a reparameterised sample of the posterior, from uniform noise."""
    return Normal(mean, scale).quantile(uniform)


def kl_to_prior(mean: tf.Tensor, scale: tf.Tensor, prior_mean: tf.Tensor) -> tf.Tensor:
    """Return each row's `KL(q(z|x) ‖ N(m_y, I))`, as in the paper's Equation 3."""
    return tf.reduce_sum(Normal(mean, scale).kl_divergence(Normal(prior_mean, 1.0)), axis=-1)


def log_density(codes: tf.Tensor, mean: tf.Tensor, scale: tf.Tensor | float) -> tf.Tensor:
    return tf.reduce_sum(Normal(mean, scale).log_prob(codes), axis=-1)


def mixture_log_density(codes: tf.Tensor, means: tf.Tensor, shares: tf.Tensor) -> tf.Tensor:
    """Return `log Σ_y π_y N(z | m_y, I)`, the paper's Equation 1.

    The classes' `shares` π are (classes,) or (rows, classes).
    """
    return tf.reduce_logsumexp(log_density(codes[:, None], means, 1.0) + tf.math.log(shares), -1)


def interval_log_mass(
    mean: tf.Tensor, scale: tf.Tensor, lower: tf.Tensor, upper: tf.Tensor
) -> tf.Tensor:
    """Return `log(Φ((upper − mean) / scale) − Φ((lower − mean) / scale))`.

    It is exact far into both tails. Bounds may be infinite. They are masked going in and coming
    out, or gradients would be NaN.
    """
    has_lower, has_upper = lower > -np.inf, upper < np.inf
    a = (tf.where(has_lower, lower, 0.0) - mean) / scale
    b = (tf.where(has_upper, upper, 0.0) - mean) / scale
    # Φ loses its precision in the upper tail, so an interval there is mirrored into the lower.
    mirrored = has_lower & (~has_upper | (a + b > 0))
    ends = tf.stack([tf.where(mirrored, -a, b), tf.where(mirrored, -b, a)])
    log_near, log_far = tf.unstack(_log_cdf(ends))
    beyond = tf.math.log(-tf.math.expm1(tf.minimum(log_far - log_near, -1e-7)))
    one_sided = tf.where(has_lower | has_upper, log_near, 0.0)
    return one_sided + tf.where(has_lower & has_upper, beyond, 0.0)


def probit_of_odds(log_odds: tf.Tensor) -> tf.Tensor:
    """Return `Φ⁻¹(sigmoid(s))` for the log odds s, by Newton's method in the lower tail.

    Under XLA, `tf.math.ndtri` is off by 0.03 at `s = 15`, and infinite at 20.
    """
    lower = -tf.minimum(tf.abs(log_odds), MOST_LOG_ODDS)
    # From -12.5 up, float32 holds Φ itself, which is far quicker to trace than TFP's log of it.
    z = tf.maximum(lower / 1.6 / (1 + tf.square(lower) / 45) ** 0.25, -12.5)
    target = tf.math.log_sigmoid(lower)
    for _ in range(4):
        mass = tf.math.erfc(z / -math.sqrt(2)) / 2
        density = tf.exp(-tf.square(z) / 2) / math.sqrt(2 * math.pi)
        z -= (tf.math.log(mass) - target) * (mass / density)
    return tf.sign(log_odds) * tf.maximum(-z, 1e-12)


@tf.custom_gradient
def _log_cdf(z: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    """Return `log Φ(z)`, with `φ/Φ` as its slope. XLA is slow to compile TFP's piecewise one."""
    value = Normal(0.0, 1.0).log_cdf(z)

    def backward(upstream: tf.Tensor) -> tf.Tensor:
        # Far out, the two logs cancel in float32, and the ratio's series takes over.
        ratio = tf.exp(Normal(0.0, 1.0).log_prob(z) - value)
        return upstream * tf.where(z < -20, -z - 1 / z, ratio)

    return value, backward

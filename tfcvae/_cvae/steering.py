"""Find codes that decode to something near given images, and yet belong to other classes."""

from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf

from tfcvae._cvae.probing import Probe

_STEPS, _RATE = 40, 0.25
_MOMENTA = (0.8, 0.95)
# Against the likelihood. More makes images more typical of the target, and farther from the input.
_PRIOR_WEIGHT = 12.0
_SIDE_WEIGHT = 50.0


def steer(
    probe: Probe,
    x: np.ndarray,
    detail: np.ndarray,
    start: np.ndarray,
    centres: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
) -> np.ndarray:
    """The likeliest code for each flat image under a unit Gaussian prior at its centre, by Adam.

    Dimensions that have a bound stay at the centre. The decoded image, plus `detail`, is encoded
    again, and its code is drawn to between `lower` and `upper`, which are (rows, latent_dim).
    """
    is_free = np.isinf(lower) & np.isinf(upper)
    codes = np.where(is_free, start, centres)
    given = [tf.constant(part, tf.float32) for part in (x, detail, centres, lower, upper)]
    first, second = np.zeros_like(codes), np.zeros_like(codes)
    for step in range(1, _STEPS + 1):
        slope = _slope_function(probe)(codes, *given).numpy() * is_free
        first += (1 - _MOMENTA[0]) * (slope - first)
        second += (1 - _MOMENTA[1]) * (slope**2 - second)
        mean, square = first / (1 - _MOMENTA[0] ** step), second / (1 - _MOMENTA[1] ** step)
        codes = codes - _RATE * (1 - (step - 1) / _STEPS) * mean / (np.sqrt(square) + 1e-8)
    return codes


@lru_cache(maxsize=2)
def _slope_function(probe: Probe) -> Any:
    model, code = probe.model, tf.TensorSpec([None, probe.model.latent_dim])

    def slope(
        codes: tf.Tensor,
        x: tf.Tensor,
        detail: tf.Tensor,
        centres: tf.Tensor,
        lower: tf.Tensor,
        upper: tf.Tensor,
    ) -> tf.Tensor:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(codes)
            outputs = model.decoder_outputs(codes)
            image = tf.clip_by_value(model.likelihood.mean(outputs) + detail, 0, 1)
            again, _ = model.posterior(tf.reshape(image, [-1, *probe.shape]))
            outside = tf.nn.relu(lower - again) + tf.nn.relu(again - upper)
            penalties = _PRIOR_WEIGHT * tf.square(codes - centres) / 2 + _SIDE_WEIGHT * outside
            loss = tf.reduce_sum(penalties, axis=1) - model.likelihood.log_prob(x - detail, outputs)
        return tape.gradient(loss, codes)

    pixels = tf.TensorSpec([None, probe.size])
    signature = [code, pixels, pixels, code, code, code]
    return tf.function(slope, input_signature=signature, autograph=False)

"""Find codes that decode to something near given images, and yet belong to other classes."""

from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf

from tfcvae._cvae.probing import Probe

_STEPS, _RATE, _MOMENTUM = 20, 0.3, 0.6
# Against the squared length of a code's offset, in its leaf's standard deviations.
_NEARNESS_WEIGHT, _SIDE_WEIGHT = 4.0, 30.0


def steer(
    probe: Probe,
    x: np.ndarray,
    detail: np.ndarray,
    centres: np.ndarray,
    spreads: np.ndarray,
    box: np.ndarray,
) -> np.ndarray:
    """For each flat image, the offset from its centre that decodes nearest to it.

    The decoded image, plus `detail`, is encoded again, and its code is drawn into `box`, which is
    (2, rows, latent_dim). Dimensions that the box bounds stay at the centre. The others go no
    farther than real codes with these `spreads` do: beyond that, a decoder draws textures that
    only its own encoder takes for the class.
    """
    spreads = spreads * np.isinf(box).all(axis=0)
    variances = np.square(spreads, dtype=float)
    # The root of the number of dimensions that really vary.
    radius = variances.sum(axis=1, keepdims=True) / _lengths(variances)
    given = [tf.constant(part, tf.float32) for part in (x, detail, centres, spreads, *box)]
    offsets, heading = np.zeros((2, *centres.shape), np.float32)
    for step in range(_STEPS):
        slope = _slope_function(probe)(offsets, *given).numpy()
        heading += (1 - _MOMENTUM) * (slope - heading)
        offsets -= _RATE * (1 - step / _STEPS) * radius * heading / _lengths(heading)
        offsets *= np.minimum(1, radius / _lengths(offsets))
    return spreads * offsets


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12


@lru_cache(maxsize=2)
def _slope_function(probe: Probe) -> Any:
    model, code = probe.model, tf.TensorSpec([None, probe.model.latent_dim])

    def slope(offsets: tf.Tensor, *given: tf.Tensor) -> tf.Tensor:
        x, detail, centres, spreads, lower, upper = given
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(offsets)
            drawn = model.likelihood.mean(model.decoder_outputs(centres + spreads * offsets))
            image = tf.clip_by_value(drawn + detail, 0, 1)
            again, _ = model.posterior(tf.reshape(image, [-1, *probe.shape]))
            outside = tf.nn.relu(lower - again) + tf.nn.relu(again - upper)
            loss = _NEARNESS_WEIGHT * tf.reduce_sum(tf.square(drawn + detail - x))
            loss += tf.reduce_sum(tf.square(offsets) + _SIDE_WEIGHT * outside)
        return tape.gradient(loss, offsets)

    pixels = tf.TensorSpec([None, probe.size])
    signature = [code, pixels, pixels, code, code, code, code]
    return tf.function(slope, input_signature=signature, autograph=False)

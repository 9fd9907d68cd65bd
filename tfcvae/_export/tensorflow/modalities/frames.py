"""Black, blank and blurred frames, in TensorFlow ops: the twin of `frame_quality.py`."""

from collections.abc import Callable

import tensorflow as tf

from tfcvae._data import Schema
from tfcvae._data.images.frame_quality import JUST_UNUSUAL
from tfcvae._export.tensorflow.serving import Entered

LEAST_NOVELTY = "least_novelty"


def judged(schema: Schema, then: Callable[[tf.Tensor], Entered]) -> Callable[[tf.Tensor], Entered]:
    """`then`, with each frame's least novelty among its extras."""

    def entered(images: tf.Tensor) -> Entered:
        found = then(images)
        x, extras = found if isinstance(found, tuple) else (found, {})
        return x, {**extras, LEAST_NOVELTY: _least_novelty(images, schema.least_detail)}

    return entered if schema.least_detail else then


def _least_novelty(images: tf.Tensor, floors: tuple[float, ...]) -> tf.Tensor:
    grey = tf.reduce_mean(tf.cast(images, tf.float32), axis=3)
    around = grey[:, 1:-1, :-2] + grey[:, 1:-1, 2:] + grey[:, :-2, 1:-1] + grey[:, 2:, 1:-1]
    eighth = tf.square(tf.square(tf.square(around - 4 * grey[:, 1:-1, 1:-1])))
    contrast = tf.math.reduce_std(grey, axis=(1, 2))
    sharpness = tf.reduce_mean(eighth, axis=(1, 2)) ** 0.125 / (contrast + 1)
    left = tf.minimum(contrast / floors[0], sharpness / floors[1])
    return tf.where(left < 1, 1 - (1 - JUST_UNUSUAL) * left, 0)

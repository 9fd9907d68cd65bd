"""Distort images slightly and at random, in ops that XLA compiles on every device."""

import numpy as np
import tensorflow as tf

from tfcvae._cvae.model.noise import Stream, uniform


def distort(
    images: tf.Tensor, keys: tf.Tensor, *, shift: float, warp: float, flip: bool, turn: bool = False
) -> tf.Tensor:
    """Move each image by whole pixels, warp, mirror and turn it. The edge continues outward.

    A warp adds up to `warp` to each entry of the identity map, so it stretches, shears and turns.
    Only a warp interpolates, which blurs fine texture a little.
    """
    height, width = images.shape[1:3]
    draws = 2 * uniform(keys, Stream.WARP, 7) - 1
    size = np.array([height, width], np.float32)
    middle = (size - 1) / 2
    linear = tf.eye(2) + warp * tf.reshape(draws[:, :4], [-1, 2, 2])
    if flip:
        linear *= tf.stack([tf.ones_like(draws[:, 6]), tf.sign(draws[:, 6])], axis=1)[:, None]
    if turn:
        quarters = tf.floor(4 * uniform(keys, Stream.TURN, 1))[:, 0] * (np.pi / 2)
        cos, sin = tf.round(tf.cos(quarters)), tf.round(tf.sin(quarters))
        linear @= tf.reshape(tf.stack([cos, -sin, sin, cos], axis=1), [-1, 2, 2])
    offset = middle + tf.round(draws[:, 4:6] * (np.round(shift * size) + 0.499))
    ys, xs = np.indices((height, width), np.float32).reshape(2, -1) - middle[:, None]
    y, x = (
        tf.clip_by_value(
            linear[:, axis, :1] * ys + linear[:, axis, 1:] * xs + offset[:, axis, None], 0, last
        )
        for axis, last in enumerate(size - 1)
    )
    read = _interpolated if warp else _pixels_at
    return tf.reshape(read(images, y, x), tf.shape(images))


def _pixels_at(images: tf.Tensor, y: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    """Return (batch, pixels, channels), for whole coordinates of shape (batch, pixels)."""
    rows, (height, width) = tf.shape(images)[0], images.shape[1:3]
    places = tf.cast(y * width + x, tf.int32) + height * width * tf.range(rows)[:, None]
    return tf.gather(tf.reshape(images, [rows * height * width, -1]), places)


def _interpolated(images: tf.Tensor, y: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    def between(low: tf.Tensor, high: tf.Tensor, at: tf.Tensor) -> tf.Tensor:
        return low + (high - low) * (at - tf.floor(at))[..., None]

    left, right = tf.floor(x), tf.math.ceil(x)
    above, below = (
        between(_pixels_at(images, row, left), _pixels_at(images, row, right), x)
        for row in (tf.floor(y), tf.math.ceil(y))
    )
    return between(above, below, y)

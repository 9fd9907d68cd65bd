"""Small random warps of images, in ops that XLA compiles on every device."""

import tensorflow as tf

from tfcvae._cvae.noise import Stream, uniform


def warp(images: tf.Tensor, keys: tf.Tensor, *, strength: float, flip: bool) -> tf.Tensor:
    """Shift and stretch each image by up to `strength` of its size, and mirror half if `flip`.

    Each axis is resampled by a matrix product, which is far cheaper than a gather a pixel.
    """
    draws = 2 * uniform(keys, Stream.WARP, 5) - 1
    shift, stretch = strength * draws[:, :2], 1 + strength * draws[:, 2:4]
    mirror = tf.sign(draws[:, 4]) if flip else 1.0
    rows = _resampling(images.shape[1], shift[:, 0], stretch[:, 0])
    columns = _resampling(images.shape[2], shift[:, 1], stretch[:, 1] * mirror)
    planes = tf.reshape(images, [tf.shape(images)[0], *images.shape[1:3], -1])
    planes = tf.einsum("bih,bhwc->biwc", rows, planes)
    return tf.reshape(tf.einsum("bjw,biwc->bijc", columns, planes), tf.shape(images))


def _resampling(size: int, shift: tf.Tensor, stretch: tf.Tensor) -> tf.Tensor:
    """(batch, size, size) linear interpolation weights; the edge pixel continues outward."""
    pixels, middle = tf.range(size, dtype=tf.float32), (size - 1) / 2
    source = (pixels - middle) * stretch[:, None] + middle + size * shift[:, None]
    source = tf.clip_by_value(source, 0, size - 1)
    return tf.nn.relu(1 - tf.abs(source[:, :, None] - pixels))

"""Image files as the model's pixels, in TensorFlow ops: the twin of `_data/pictures.py`."""

import tensorflow as tf


def decoded_images(shape: tuple[int, ...], files: tf.Tensor) -> tf.Tensor:
    """PNG or JPEG files of any size, as uint8 images of `shape`."""

    def decode(file: tf.Tensor) -> tf.Tensor:
        pixels = tf.cond(
            tf.io.is_jpeg(file),
            lambda: tf.io.decode_jpeg(file, 3, dct_method="INTEGER_ACCURATE"),
            lambda: _on_white(tf.io.decode_png(file, 4)),
        )
        pixels = tf.cast(pixels, tf.float32)
        if shape[2:] != (3,):
            pixels = tf.round(tf.tensordot(pixels, [[0.299], [0.587], [0.114]], 1))
        resized = tf.image.resize(
            tf.ensure_shape(pixels, (None, None, None)), shape[:2], antialias=True
        )
        return tf.reshape(tf.saturate_cast(tf.floor(resized + 0.5), tf.uint8), shape)

    return tf.map_fn(decode, files, fn_output_signature=tf.TensorSpec(shape, tf.uint8))


def _on_white(pixels: tf.Tensor) -> tf.Tensor:
    colour, alpha = tf.split(tf.cast(pixels, tf.float32), [3, 1], axis=2)
    return tf.cast(tf.round(255 - (255 - colour) * alpha / 255), tf.uint8)

"""Freeze a tensor function as a LiteRT graph, which runs without TensorFlow."""

from collections.abc import Callable

import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tfcvae._files import without_standard_error


def converted(function: Callable[[tf.Tensor], tf.Tensor], width: int) -> bytes:
    """`function` maps float32 rows of `width` numbers to other rows."""
    graph = tf.function(function, autograph=False).get_concrete_function(
        tf.TensorSpec((None, width))
    )
    with without_standard_error():  # The converter advises a slower way, through a SavedModel.
        frozen = convert_variables_to_constants_v2(graph)
        return tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert()

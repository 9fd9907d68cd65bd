"""Arrays, served in their own units."""

from functools import partial

import tensorflow as tf

from tfcvae._data.schema.modalities.arrays import ArraySchema
from tfcvae._export.tensorflow.reasons import column_reasons
from tfcvae._export.tensorflow.serving import Serving


def serving(schema: ArraySchema) -> Serving:
    mean, scale = schema.moments
    return Serving(
        {"serving_default": (partial(standardised, schema), _specs(schema.shape))},
        decode=lambda expected: {"features": expected * scale + mean},
        reasons=partial(column_reasons, schema),
    )


def bare(shape: tuple[int, ...]) -> Serving:
    return Serving({"serving_default": (tf.identity, _specs(shape))})


def standardised(schema: ArraySchema, features: tf.Tensor) -> tf.Tensor:
    mean, scale = schema.moments
    return (tf.clip_by_value(features, *schema.limits) - mean) / scale


def _specs(shape: tuple[int, ...]) -> list[tf.TensorSpec]:
    return [tf.TensorSpec((None, *shape), tf.float32, "features")]

"""Call an encoder with the input that it expects, and put its output in the form that we read."""

import math
from dataclasses import dataclass
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tfcvae._errors import InputError

_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class EncoderInput:
    """The encoder takes `x * scale + offset` in `shape`, where x is the model's scaled input.

    `scale` and `offset` have one entry, or one for each channel. `shape` is None where it is the
    model's own.
    """

    scale: tuple[float, ...] = (1.0,)
    offset: tuple[float, ...] = (0.0,)
    shape: tuple[int, ...] | None = None

    @classmethod
    def of_range(cls, value_range: tuple[float, float]) -> Self:
        low, high = value_range
        return cls((high - low,), (low,))

    @classmethod
    def of_imagenet(cls) -> Self:
        mean, deviation = np.array(_IMAGENET_MEAN), np.array(_IMAGENET_DEVIATION)
        return cls(tuple((1 / deviation).tolist()), tuple((-mean / deviation).tolist()))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        given: dict[str, Any] = {name: each and tuple(each) for name, each in config.items()}
        return cls(**given)

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        if self.shape is not None and self.shape != tuple(x.shape[1:]):
            x = _conformed(x, self.shape)
        if (self.scale, self.offset) == ((1.0,), (0.0,)):
            return x
        return x * np.array(self.scale, np.float32) + np.array(self.offset, np.float32)


def _conformed(images: tf.Tensor, shape: tuple[int, ...]) -> tf.Tensor:
    """Give images another size, or the other of grey and colour."""
    images = tf.reshape(images, [-1, *images.shape[1:3], math.prod(images.shape[3:])])
    if tuple(images.shape[1:3]) != shape[:2]:
        images = tf.image.resize(images, shape[:2])
    if images.shape[3] != math.prod(shape[2:]):
        is_grey = images.shape[3] == 1
        images = tf.tile(images, [1, 1, 1, 3]) if is_grey else tf.image.rgb_to_grayscale(images)
    return tf.reshape(images, [-1, *shape])


def is_from_keras_hub(network: object) -> bool:
    return type(network).__module__.partition(".")[0] == "keras_hub"


def features_of(encoder: keras.Layer, x: tf.Tensor, *, training: bool = False) -> tf.Tensor:
    """Call the encoder on a tensor, which may be symbolic.

    Some of KerasHub's backbones take a dict of one input. Its vision transformers give a row of
    tokens, whose last ones are the image's patches. Those are returned as a grid.
    """
    declared = getattr(encoder, "input", None) if is_from_keras_hub(encoder) else None
    given = dict.fromkeys(declared, x) if isinstance(declared, dict) else x
    (features,) = keras.tree.flatten(encoder(given, training=training))
    if declared is None or len(features.shape) != 3 or len(x.shape) != 4:
        return features
    (height, width), (tokens, channels) = x.shape[1:3], features.shape[1:]
    patch = math.ceil(math.sqrt(height * width / tokens))
    rows, columns = height // patch, width // patch
    return keras.ops.reshape(features[:, -rows * columns :], (-1, rows, columns, channels))


def output_shape(network: keras.Layer, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape that `network` gives for a row of `shape`, building it if need be."""
    try:
        return tuple(features_of(network, keras.Input(shape)).shape[1:])
    except (ValueError, AttributeError) as error:
        raise InputError(
            f"The network {network.name!r} must map rows of shape {shape} to one tensor: {error}"
        ) from error

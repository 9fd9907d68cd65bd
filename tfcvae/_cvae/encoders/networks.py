"""Build the named encoders and decoders.

A saved model records a network by its name, so a name's layers never change: add a new name.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import keras
import numpy as np
from keras import layers

from tfcvae._cvae.encoders.fused import FusedBatchNormalization
from tfcvae._cvae.encoders.local import LocalEncoder
from tfcvae._errors import InputError


@dataclass(frozen=True)
class LayerFactory:
    """The factory makes the layers of one model, each with a seed of its own."""

    shape: tuple[int, ...]  # the shape of one input
    num_outputs: int  # how many numbers the likelihood needs from the decoder
    width: int
    policy: keras.DTypePolicy
    seeds: np.random.Generator
    flips: bool = False  # whether training mirrors the images

    def layer(self, kind: type, *args: object, **kwargs: object) -> keras.Layer:
        return kind(*args, dtype=self.policy, **kwargs)

    def weighted(self, kind: type, *args: object, **kwargs: object) -> keras.Layer:
        initializer = keras.initializers.GlorotUniform(seed=int(self.seeds.integers(2**31)))
        return self.layer(kind, *args, kernel_initializer=initializer, **kwargs)

    def convolution(self, filters: int, strides: int = 1, side: int = 3) -> list[keras.Layer]:
        return [
            self.weighted(layers.Conv2D, filters, side, strides, "same", use_bias=False),
            self.layer(FusedBatchNormalization, momentum=0.9),
            self.layer(layers.ReLU),
        ]

    @property
    def image_shape(self) -> tuple[int, int, int]:
        if len(self.shape) not in (2, 3):
            raise InputError(
                f"Convolutional networks need images, but each input has shape {self.shape}. "
                "Use the dense networks."
            )
        return self.shape[0], self.shape[1], math.prod(self.shape[2:])


def _hidden(make: LayerFactory, depth: int) -> list[keras.Layer]:
    return [make.weighted(layers.Dense, make.width, "gelu") for _ in range(depth)]


def dense_encoder(make: LayerFactory, depth: int) -> list[keras.Layer]:
    return [make.layer(layers.Flatten), *_hidden(make, depth)]


def dense_decoder(make: LayerFactory, depth: int) -> list[keras.Layer]:
    return [*_hidden(make, depth), make.weighted(layers.Dense, make.num_outputs)]


def _halvings(make: LayerFactory, side: int) -> int:
    """Return how often the image is halved before its longer side is at most `side`."""
    return max(1, math.ceil(math.log2(max(make.image_shape[:2]) / side)))


def conv_encoder(make: LayerFactory) -> list[keras.Layer]:
    """Stack strided convolutions with batch normalisation, down to about 4 by 4.

    The dense layer is normalised too. Its thousands of positive inputs otherwise let Adam's first
    steps throw the codes far from the prior, where a short run leaves them.
    """
    stack = [make.layer(layers.Reshape, make.image_shape)]
    stages = _halvings(make, 4)
    for stage in range(stages):
        filters = max(16, 128 >> (stages - 1 - stage))
        stack += make.convolution(filters, strides=2)
        if stage in (stages - 3, stages - 2):
            stack += make.convolution(filters)
    stack += [make.layer(layers.Flatten), make.weighted(layers.Dense, make.width)]
    return [*stack, make.layer(layers.LayerNormalization), make.layer(layers.Activation, "gelu")]


def deep_encoder(make: LayerFactory) -> list[keras.Layer]:
    """Convolve and pool down to about 8 by 8, then twice more at that size.

    Pooling comes before normalisation, which then has a quarter of the numbers to handle.
    """
    stack = [make.layer(layers.Reshape, make.image_shape)]
    stages = _halvings(make, 8)
    for stage in range(stages):
        filters = max(32, 64 >> (stages - 1 - stage))
        convolution, *rest = make.convolution(filters, side=3 if stage else 5)
        stack += [convolution, make.layer(layers.MaxPool2D, padding="same"), *rest]
    stack += [*make.convolution(64), *make.convolution(128)]
    stack.append(make.layer(layers.MaxPool2D, padding="same"))
    return [*stack, make.layer(layers.Flatten), *_hidden(make, 1)]


def conv_decoder(make: LayerFactory) -> list[keras.Layer]:
    """Stack transposed convolutions from about 8 by 8, and crop to the image's size."""
    height, width, channels = make.image_shape
    stages = _halvings(make, 8)
    small = (math.ceil(height / 2**stages), math.ceil(width / 2**stages), 32)
    stack = [
        *_hidden(make, 1),
        make.weighted(layers.Dense, math.prod(small), "relu"),
        make.layer(layers.Reshape, small),
    ]
    for stage in range(1, stages):
        filters = 32 if stage == 1 and stages > 2 else 16
        stack.append(
            make.weighted(layers.Conv2DTranspose, filters, 4, 2, "same", activation="relu")
        )
    spare = ((0, small[0] * 2**stages - height), (0, small[1] * 2**stages - width))
    last = make.weighted(layers.Conv2DTranspose, channels, 4, 2, "same")
    return [*stack, last, make.layer(layers.Cropping2D, spare)]


def local_encoder(make: LayerFactory) -> list[keras.Layer]:
    return [LocalEncoder(make.image_shape, make.seeds, flips=make.flips, dtype=make.policy)]


def light_decoder(make: LayerFactory) -> list[keras.Layer]:
    """Decode a picture of about 8 by 8, and enlarge it smoothly. It costs next to nothing."""
    height, width, channels = make.image_shape
    factor = 2 ** _halvings(make, 8)
    small = (math.ceil(height / factor), math.ceil(width / factor), channels)
    return [
        *_hidden(make, 1),
        make.weighted(layers.Dense, math.prod(small)),
        make.layer(layers.Reshape, small),
        make.layer(layers.UpSampling2D, factor, interpolation="bilinear"),
        make.layer(layers.Cropping2D, ((0, -height % factor), (0, -width % factor))),
    ]


Stack = Callable[[LayerFactory], list[keras.Layer]]
NETWORKS: dict[str, tuple[Stack, Stack]] = {
    # These are the paper's networks.
    "dense": (partial(dense_encoder, depth=2), partial(dense_decoder, depth=2)),
    # A split is one plane, and needs a third layer to separate whole groups of classes.
    "dense3": (partial(dense_encoder, depth=3), partial(dense_decoder, depth=2)),
    "shallow": (partial(dense_encoder, depth=1), partial(dense_decoder, depth=1)),
    "conv": (conv_encoder, conv_decoder),
    "deep": (deep_encoder, conv_decoder),
    "maps": (local_encoder, light_decoder),
}

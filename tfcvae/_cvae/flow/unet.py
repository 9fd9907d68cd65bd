"""The flow's network is a small U-Net, whose blocks the time and the condition scale and shift."""

import math

import keras
import numpy as np
import tensorflow as tf

from tfcvae._cvae.encoders.convolution import MatrixConvolution

_WIDTHS = (32, 64, 96)  # of the levels, each at half the resolution of the one before
_CONTEXT = 64
# The first level's grid has at most this many cells a side, so that the cost stays level.
_LONGEST_GRID = 40


def stride_for(shape: tuple[int, ...]) -> int:
    """Return the side of the patch of pixels that a cell of the first level stands for."""
    return max(2, math.ceil(max(shape[:2]) / _LONGEST_GRID))


class ResidualBlock(keras.layers.Layer):
    def __init__(self, width: int, seeds: list[int]) -> None:
        super().__init__()
        self.first = MatrixConvolution(width, 3, seed=seeds[0], use_bias=False)
        self.second = MatrixConvolution(width, 3, seed=0, gain=0, use_bias=False)
        self.modulation = MatrixConvolution(2 * width, 1, seed=seeds[1], gain=0.1)

    def call(self, h: tf.Tensor, context: tf.Tensor) -> tf.Tensor:
        scale, shift = tf.split(self.modulation(context), 2, axis=3)
        return h + self.second(_silu(self.first(h) * (1 + scale) + shift))


class UNet(keras.layers.Layer):
    """This maps inputs (rows, height, width, ·) and a vector a row to `channels` a pixel.

    It also gives two gains a row, by which the caller can add its inputs to the result.
    """

    def __init__(self, shape: tuple[int, int, int], seed: int) -> None:
        super().__init__()
        self.shape, self.stride = shape, stride_for(shape)
        seeds = iter(np.random.default_rng(seed).integers(2**31, size=64).tolist())

        def layer(
            filters: int, side: int = 1, stride: int = 1, gain: float = 1
        ) -> MatrixConvolution:
            return MatrixConvolution(filters, side, seed=next(seeds), stride=stride, gain=gain)

        def block(width: int) -> ResidualBlock:
            return ResidualBlock(width, [next(seeds), next(seeds)])

        self.context = [layer(_CONTEXT, gain=2), layer(_CONTEXT, gain=2)]
        self.stem = layer(_WIDTHS[0], 2 * self.stride, stride=self.stride)
        self.down_blocks = [block(width) for width in _WIDTHS[:-1]]
        self.downs = [layer(width, 2, stride=2) for width in _WIDTHS[1:]]
        self.overview = layer(_CONTEXT)
        self.middle = [block(_WIDTHS[-1]), block(_WIDTHS[-1])]
        self.ups = [layer(4 * width, gain=0.5) for width in _WIDTHS[-2::-1]]
        self.up_blocks = [block(width) for width in _WIDTHS[-2::-1]]
        self.pixels = layer(self.stride**2 * shape[2], 3, gain=0)
        self.gains = layer(2, gain=0)

    def call(self, inputs: tf.Tensor, vector: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        context = tf.reshape(vector, [-1, 1, 1, vector.shape[1]])
        for layer in self.context:
            context = _silu(layer(context))
        (height, width), coarsest = self.shape[:2], self.stride * 2 ** len(self.downs)
        spare = [(0, 0), (0, -height % coarsest), (0, -width % coarsest), (0, 0)]
        h, skips = self.stem(tf.pad(inputs, spare)), []
        for block, down in zip(self.down_blocks, self.downs, strict=True):
            skips.append(h := block(h, context))
            h = down(h)
        h = self.middle[0](h, context)
        # From here on, every place knows something of the whole image.
        context += self.overview(tf.reduce_mean(h, axis=(1, 2), keepdims=True))
        h = self.middle[1](h, context)
        for block, up in zip(self.up_blocks, self.ups, strict=True):
            h = block(tf.nn.depth_to_space(up(h), 2) + skips.pop(), context)
        pixels = tf.nn.depth_to_space(self.pixels(h), self.stride)
        return pixels[:, :height, :width], self.gains(context)


def _silu(x: tf.Tensor) -> tf.Tensor:
    return x * tf.sigmoid(x)

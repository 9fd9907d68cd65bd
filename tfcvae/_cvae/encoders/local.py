"""The encoder "maps": a grid of features, in which each cell sees only a patch of the image.

It has five convolutions, of which the first works on whitened patches and two are residual. Where
training mirrors images, a prediction averages the features of an image and of its mirror image.
"""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from tfcvae._cvae.encoders.convolution import MatrixConvolution
from tfcvae._cvae.encoders.fused import FusedBatchNormalization

# These are the filters of the first layer, of the three in the middle, and of the last.
_FILTERS = (24, 48, 96)
# Images with fewer pixels than this leave time for up to twice the filters.
_FULL_PIXELS = 56 * 56
# Images are halved until their longer side is at most this, so that the cost stays level.
_LONGEST_SIDE = 80
_PATCHES = 20_000
# Whitening doesn't amplify directions with less than this share of the mean variance.
_LEAST_VARIANCE = 0.05


class WhitenedConvolution(MatrixConvolution):
    """This convolves patches whose pixels are decorrelated, by ZCA whitening.

    In raw pixels, brightness outweighs texture many times over, and texture is learned slowly.
    Taking away each image's mean would help too, but would let every cell see the whole image.
    """

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        super().build(input_shape)
        size = self.kernel.shape[0]
        self.whitening = self.add_weight(
            (size, size), "identity", trainable=False, autocast=False, name="whitening"
        )

    def matrix(self) -> tf.Tensor:
        return self.whitening.value @ tf.cast(self.kernel, tf.float32)

    def adapt(self, images: np.ndarray) -> None:
        windows = sliding_window_view(images, (self.side, self.side), axis=(1, 2))
        places = np.random.default_rng(0).integers(windows.shape[:3], size=(_PATCHES, 3))
        patches = np.moveaxis(windows[*places.T], 1, -1).reshape(_PATCHES, -1)
        variances, directions = np.linalg.eigh(np.cov(patches.T))
        floor = _LEAST_VARIANCE * variances.mean() + 1e-8
        self.whitening.assign(np.float32(directions / np.sqrt(variances + floor) @ directions.T))


class Stage(keras.Model):
    """This is a convolution without padding, with batch normalisation and a ReLU.

    A residual one starts by passing on the middle of what it sees. So a cell first learns to answer
    to what lies under it, and its evidence doesn't settle beside a scratch.
    """

    def __init__(
        self,
        filters: int,
        side: int,
        stride: int,
        seed: int,
        *,
        dtype: keras.DTypePolicy,
        kind: type[MatrixConvolution] = MatrixConvolution,
        is_residual: bool = False,
    ) -> None:
        super().__init__(dtype=dtype)
        self.is_residual = is_residual
        self.convolution = kind(
            filters, side, seed=seed, stride=stride, padding="VALID", use_bias=False, dtype=dtype
        )
        self.normalisation = FusedBatchNormalization(
            momentum=0.9, gamma_initializer="zeros" if is_residual else "ones", dtype=dtype
        )

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        y = self.normalisation(self.convolution(x), training=training)
        return tf.nn.relu(y + x[:, 1:-1, 1:-1] if self.is_residual else y)


class LocalEncoder(keras.Model):
    """The cells tile the image, `stride` pixels apart, and each sees `sight` pixels a side.

    The image is mirrored outward once, and no layer pads. Zeros at the border would let a cell read
    the image's brightness, and the evidence would gather there.
    """

    def __init__(
        self,
        shape: tuple[int, int, int],
        seeds: np.random.Generator,
        *,
        flips: bool,
        **kwargs: object,
    ) -> None:
        super().__init__(**kwargs)
        self.image_shape, self.flips, policy = shape, flips, self.dtype_policy
        reduction = 2 ** max(0, math.ceil(math.log2(max(shape[:2]) / _LONGEST_SIDE)))
        widening = np.clip(math.sqrt(_FULL_PIXELS / math.prod(shape[:2])), 1, 2)
        first, middle, last = (8 * round(each * widening / 8) for each in _FILTERS)

        def layer(filters: int, side: int, stride: int = 1, **options: Any) -> Stage:
            seed = int(seeds.integers(2**31))
            return Stage(filters, side, stride, seed, dtype=policy, **options)

        # The first layer does any reduction, and its kernel grows to match.
        self.stack = [
            layer(first, 4 * reduction + 1, 2 * reduction, kind=WhitenedConvolution),
            layer(middle, 3, 2),
            layer(middle, 3, is_residual=True),
            layer(middle, 3, is_residual=True),
            layer(last, 1),
        ]
        self.stride = self.sight = 1
        for each in self.stack:
            self.sight += (each.convolution.side - 1) * self.stride
            self.stride *= each.convolution.stride

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        x = tf.zeros((1, self.sight, self.sight, self.image_shape[2]))
        for layer in self.stack:
            x = layer(x)

    def adapt(self, images: np.ndarray) -> None:
        """Fit the whitening to some scaled images."""
        self.stack[0].convolution.adapt(self._padded(tf.constant(images)).numpy())

    def _padded(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reshape(x, [-1, *self.image_shape])
        for axis, side in enumerate(self.image_shape[:2], 1):
            spare = (math.ceil(side / self.stride) - 1) * self.stride + self.sight - side
            places = np.pad(np.arange(side), (spare // 2, spare - spare // 2), "reflect")
            x = tf.gather(x, places, axis=axis)
        return x

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Outside of training, `flips` averages over the image and its mirror image."""
        features = self._features(x, training)
        if training or not self.flips:
            return features
        return (features + tf.reverse(self._features(tf.reverse(x, [2]), training), [2])) / 2

    def _features(self, x: tf.Tensor, training: bool) -> tf.Tensor:
        x = self._padded(x)
        for layer in self.stack:
            x = layer(x, training=training)
        return x

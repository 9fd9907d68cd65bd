"""The encoder "maps": a grid of features, in which each cell sees only a patch of the image."""

import math

import keras
import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

from tfcvae._cvae.encoders.convolution import MatrixConvolution
from tfcvae._cvae.encoders.fused import FusedBatchNormalization

# Each layer is its filters, its kernel's side and its stride.
_LAYERS = ((24, 5, 2), (48, 3, 2), (64, 3, 1), (64, 2, 1), (96, 1, 1))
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


class LocalEncoder(keras.Model):
    """The cells tile the image, `stride` pixels apart, and each sees `sight` pixels a side.

    The image is mirrored outward once, and no layer pads. Zeros at the border would let a cell read
    the image's brightness, and the evidence would gather there.
    """

    def __init__(
        self, shape: tuple[int, int, int], seeds: np.random.Generator, **kwargs: object
    ) -> None:
        super().__init__(**kwargs)
        self.image_shape, policy = shape, self.dtype_policy
        reduction = 2 ** max(0, math.ceil(math.log2(max(shape[:2]) / _LONGEST_SIDE)))
        widening = np.clip(math.sqrt(_FULL_PIXELS / math.prod(shape[:2])), 1, 2)
        self.stack, self.stride, self.sight = [], 1, 1
        for at, (filters, side, stride) in enumerate(_LAYERS):
            if not at:  # The first layer does any halving, and its kernel grows to match.
                side, stride = (side - 1) * reduction + 1, stride * reduction
            kind = MatrixConvolution if at else WhitenedConvolution
            options = {"stride": stride, "padding": "VALID", "use_bias": False, "dtype": policy}
            self.stack += [
                kind(
                    8 * round(filters * widening / 8),
                    side,
                    seed=int(seeds.integers(2**31)),
                    **options,
                ),
                FusedBatchNormalization(momentum=0.9, dtype=policy),
                keras.layers.ReLU(dtype=policy),
            ]
            self.sight += (side - 1) * self.stride
            self.stride *= stride

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        x = keras.Input((self.sight, self.sight, self.image_shape[2]))
        for layer in self.stack:
            x = layer(x)

    def adapt(self, images: np.ndarray) -> None:
        """Fit the whitening to some scaled images."""
        self.stack[0].adapt(self._mirrored(tf.constant(images)).numpy())

    def _mirrored(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reshape(x, [-1, *self.image_shape])
        for axis, side in enumerate(self.image_shape[:2], 1):
            spare = (math.ceil(side / self.stride) - 1) * self.stride + self.sight - side
            places = np.pad(np.arange(side), (spare // 2, spare - spare // 2), "reflect")
            x = tf.gather(x, places, axis=axis)
        return x

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        x = self._mirrored(x)
        for layer in self.stack:
            x = layer(x, training=training)
        return x

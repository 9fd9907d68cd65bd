"""A Gaussian model of the images, which leaves the flow's network only the rest to learn.

It takes an image's cosine frequencies, in each principal colour, to be independent. Its best guess
of the image under some noise is then a Wiener filter.
"""

import keras
import numpy as np
import tensorflow as tf
from scipy.fft import dct, dctn

from tfcvae._keras.state import MAPS_VERSION, NamedState

# Pixels are scaled so that this many frequencies are stronger than unit noise. Smooth images thus
# get more noise than textures do, and one schedule of times suits both.
_STRONG_FREQUENCIES = 100


class Spectrum(NamedState, keras.layers.Layer):
    """*Standard* images have lost the `mean` image, and are in multiples of `unit`."""

    def __init__(self, shape: tuple[int, int, int], **kwargs: object) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.shape = shape
        for name, value in {
            "mean": np.zeros(shape),
            "unit": np.ones(()),
            "colours": np.eye(shape[2]),
            "variances": np.ones((shape[2], *shape[:2])),
        }.items():
            self.add_state(name, value.astype(np.float32), since=MAPS_VERSION)
        self.built = True

    def adapt(self, images: np.ndarray) -> None:
        """Fit the model to images whose pixels run from 0 to 1."""
        self.mean.assign(mean := images.mean(axis=0))
        pixels = (images - mean).reshape(-1, self.shape[2])
        colours = np.linalg.eigh(pixels.T @ pixels)[1]
        frequencies = dctn((images - mean) @ colours, axes=(1, 2), norm="ortho")
        # The addend is the variance of rounding to 8 bits.
        variances = np.square(frequencies).mean(axis=0) + 1 / (12 * 255**2)
        rank = min(_STRONG_FREQUENCIES, variances.size // 8)
        unit = np.sqrt(np.sort(variances, axis=None)[-rank])
        self.unit.assign(unit)
        self.colours.assign(colours)
        self.variances.assign(np.moveaxis(variances, 2, 0) / unit**2)

    def standard(self, images: tf.Tensor) -> tf.Tensor:
        return (images - self.mean.value) / self.unit.value

    @property
    def pixel_variance(self) -> tf.Tensor:
        return tf.reduce_mean(self.variances.value)

    def call(self, noisy: tf.Tensor, t: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Guess x and the velocity from `noisy = (1 − t)·x + t·ε`, for t (rows, 1, 1, 1)."""
        height, width, _ = self.shape
        across, down = (np.float32(dct(np.eye(n), axis=0, norm="ortho")) for n in (width, height))
        planes = tf.transpose(_times(noisy, self.colours.value), [0, 3, 2, 1])
        frequencies = _times(_swapped(_times(planes, down.T)), across.T)
        variances = self.variances.value
        weighted = frequencies / (tf.square(1 - t) * variances + tf.square(t))

        def as_pixels(values: tf.Tensor) -> tf.Tensor:
            planes = _times(_swapped(_times(values, across)), down)
            return _times(tf.transpose(planes, [0, 3, 2, 1]), tf.transpose(self.colours.value))

        image = as_pixels((1 - t) * variances * weighted)
        return image, (noisy - image) / t


def _times(values: tf.Tensor, matrix: tf.Tensor) -> tf.Tensor:
    """Multiply the last axis by a square matrix, as one product that LiteRT runs quickly."""
    product = tf.reshape(values, [-1, values.shape[-1]]) @ matrix
    return tf.reshape(product, [-1, *values.shape[1:]])


def _swapped(planes: tf.Tensor) -> tf.Tensor:
    return tf.transpose(planes, [0, 1, 3, 2])

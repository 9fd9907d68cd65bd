"""A rectified flow learns the velocity `ε − x` at `(1 − t)·x + t·ε`, for an image x and noise ε.

Following the velocity from t = 1 down to 0 turns noise into an image. The flow is conditioned on a
node of the tree, which it is given as each class's share of the node. The encoder has no part in
it, so the flow can't learn to fool the encoder.
"""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfcvae._cvae.conversion import converted
from tfcvae._cvae.flow.spectrum import Spectrum
from tfcvae._cvae.flow.unet import UNet
from tfcvae._keras.state import MAPS_VERSION, NamedState
from tfcvae._model.redrawing import TIME_SPREAD, TIMES_OF_THE_LOSS, Redrawer

_FREQUENCIES = 8


@keras.saving.register_keras_serializable(package="tfcvae")
class Flow(NamedState, keras.Model):
    """It is called on standard noisy images, their times (rows,) and their nodes' shares."""

    def __init__(
        self, shape: tuple[int, int, int], num_classes: int, seed: int, **kwargs: object
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.shape, self.num_classes, self.seed = tuple(shape), num_classes, seed
        self.spectrum, self.network = Spectrum(shape), UNet(shape, seed)
        bounds = np.zeros((num_classes, 2, len(TIMES_OF_THE_LOSS)), np.float32)
        self.add_state("usual_losses", bounds, since=MAPS_VERSION)
        self._content: np.ndarray | None = None
        self.build(None)

    def build(self, _: object) -> None:
        seen = tf.zeros((1, *self.shape[:2], 2 * self.shape[2]))
        self.network(seen, tf.zeros((1, 2 * _FREQUENCIES + self.num_classes)))

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor, tf.Tensor]) -> tf.Tensor:
        noisy, times, shares = inputs
        t, variance = tf.reshape(times, [-1, 1, 1, 1]), self.spectrum.pixel_variance
        image, velocity = self.spectrum(noisy, t)
        # Both inputs of the network have about unit size, at any time.
        seen = (
            image * tf.math.rsqrt(variance),
            noisy * tf.math.rsqrt((1 - t) ** 2 * variance + t**2),
        )
        odds = tf.reshape(tf.math.log(t / (1 - t)), [-1, 1])
        angles = odds * np.float32(np.geomspace(0.2, 3, _FREQUENCIES))
        condition = tf.sqrt(shares) * math.sqrt(_FREQUENCIES)
        vector = tf.concat([tf.sin(angles), tf.cos(angles), condition], axis=1)
        correction, gains = self.network(tf.concat(seen, axis=3), vector)
        of_image, of_velocity = tf.split(gains, 2, axis=3)
        # Under much noise, what is left to learn is the size of the image.
        size = tf.math.rsqrt((1 - t) ** 2 + t**2 / variance)
        return velocity * (1 + of_velocity) + (correction + of_image * seen[0]) * size

    def train_step(self, data: tuple[tf.Tensor, tf.Tensor]) -> dict[str, tf.Tensor]:
        """`data` holds images from 0 to 1, and their nodes' shares. Noise follows from the step."""
        images, shares, _ = keras.utils.unpack_x_y_sample_weight(data)
        step, rows = tf.cast(self.optimizer.iterations.value, tf.int64), images.shape[0]
        seeds = [tf.stack([tf.constant(self.seed, tf.int64), 2 * step + at]) for at in (0, 1)]
        # A batch's times are spread evenly over their distribution, which steadies the gradient.
        levels = (
            tf.range(rows, dtype=tf.float32) + tf.random.stateless_uniform((), seeds[0])
        ) / rows
        times = tf.sigmoid(TIME_SPREAD * tf.math.ndtri(tf.clip_by_value(levels, 2e-3, 1 - 2e-3)))
        x, noise = (
            self.spectrum.standard(images),
            tf.random.stateless_normal(images.shape, seeds[1]),
        )
        t = tf.reshape(times, [-1, 1, 1, 1])
        with tf.GradientTape() as tape:
            velocity = self(((1 - t) * x + t * noise, times, shares))
            loss = tf.reduce_mean(tf.square(velocity - (noise - x)))
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
        self.metrics[0].update_state(loss)
        return self.get_metrics_result()

    def redrawer(self) -> Redrawer:
        """Freeze the flow for NumPy. This is done once, so ask only when training is over."""
        size = math.prod(self.shape)

        def velocity(given: tf.Tensor) -> tf.Tensor:
            noisy = tf.reshape(given[:, :size], [-1, *self.shape])
            return tf.reshape(self((noisy, given[:, size], given[:, size + 1 :])), [-1, size])

        if self._content is None:
            graph = converted(velocity, size + 1 + self.num_classes)
            self._content = np.frombuffer(graph, np.uint8)
        state = self.spectrum.mean, self.spectrum.unit, self.usual_losses
        return Redrawer(self._content, *(np.asarray(each.numpy()) for each in state))

    def get_config(self) -> dict[str, Any]:
        return {"shape": self.shape, "num_classes": self.num_classes, "seed": self.seed}

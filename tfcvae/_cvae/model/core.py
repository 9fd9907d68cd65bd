"""Join the C+VAE's layers by tensor functions: from an input to its code, class and copy."""

import math

import numpy as np
import tensorflow as tf

from tfcvae._cvae.encoders.calling import features_of
from tfcvae._cvae.encoders.evidence import SCALE
from tfcvae._cvae.encoders.inspection import ends_in_sigmoid
from tfcvae._cvae.model import defaults
from tfcvae._cvae.model.building import BuildingCVAE, thumbnails
from tfcvae._cvae.model.gaussians import probit_of_odds
from tfcvae._cvae.model.likelihoods import ScaledGaussian
from tfcvae._cvae.model.noise import Stream, dropout
from tfcvae._cvae.model.state import TOTALS
from tfcvae._model.trees.calibration import LEAST_MASS, SURPRISE_FLOOR

_MIN_SCALE = 1e-3


class BaseCVAE(BuildingCVAE):
    """This is `CVAE` without training or NumPy conveniences."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        # The check is skipped in a graph, since `export` has Keras trace every model on float32,
        # whatever it takes.
        if tf.executing_eagerly():
            self.accepts.check_form(tuple(x.shape[1:]), x.dtype.name)
        return self.probabilities(*self.posterior(self.scaled(x)))

    def compute_output_shape(self, input_shape: tf.TensorShape) -> tuple[int | None, int]:
        return (input_shape[0], self.num_classes)

    def scaled(self, x: tf.Tensor | np.ndarray) -> tf.Tensor:
        """Return the input in float32. Pixels then run from 0 to 1."""
        x = tf.convert_to_tensor(x)
        ends = defaults.EIGHT_BIT if x.dtype == tf.uint8 else self.value_range
        x = tf.cast(x, tf.float32)
        if ends is None:
            return x
        low, high = ends
        return (x - low if low else x) / (high - low)

    def features(self, x: tf.Tensor, *, training: bool = False) -> tf.Tensor:
        """Return the encoder's output for a scaled input."""
        if isinstance(self.likelihood, ScaledGaussian) and not self.has_own_encoder:
            x = tf.reshape(self.likelihood.standardised(self.flat(x)), [-1, *x.shape[1:]])
        return self.feature_memory(
            lambda rows: features_of(self.encoder, self.encoder_input(rows), training=training), x
        )

    @staticmethod
    def flat(x: tf.Tensor) -> tf.Tensor:
        return tf.reshape(x, [-1, math.prod(x.shape[1:])])

    def posterior(
        self, x: tf.Tensor, keys: tf.Tensor | None = None, dims: np.ndarray | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the mean and scale of the code z given the scaled input x, in all or some `dims`.

        Passing noise `keys` means training. In a model of format 2, stored scorecards give the
        first dimensions, with scale 1.
        """
        if self.scorecards is None:
            return self.network(x, keys, dims)
        mean = probit_of_odds(self.scorecards(self.flat(x)))
        both = mean, tf.ones_like(mean)
        if dims is None or dims.max() >= self.card_count:  # Otherwise the network needn't run.
            rest = (each[:, self.card_count :] for each in self.network(x, keys))
            both = tuple(tf.concat(pair, axis=1) for pair in zip(both, rest, strict=True))
        return both if dims is None else tuple(tf.gather(each, dims, axis=1) for each in both)

    def network(
        self, x: tf.Tensor, keys: tf.Tensor | None = None, dims: np.ndarray | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        if keys is not None:
            x = dropout(x, self.dropout, keys, Stream.INPUT_DROPOUT)
        features = self.features(x, training=keys is not None)
        if keys is not None:
            features = dropout(features, self.feature_dropout, keys, Stream.FEATURE_DROPOUT)
        if self.has_maps:
            return self._mean_and_scale_in(self._with_maps(x, features, keys is not None), dims)
        return self.posterior_of(self.flat(features), dims, training=keys is not None)

    def posterior_of(
        self, features: tf.Tensor, dims: np.ndarray | None = None, *, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the mean and scale for flat features. Totals replace the heads' first outputs."""
        both = self.heads(features)
        if self.splits_from == TOTALS:
            spare = [(0, self.latent_dim - self.num_classes + 1)]
            values = tf.pad(self.totals(features, training=training), [(0, 0), *spare])
            own = tf.concat([values, tf.zeros_like(values) + _raw_scale(1.0)], axis=1)
            is_own = tf.tile(tf.pad(self.totals.in_use, spare), [2])
            both = is_own * own + (1 - is_own) * both
        return self._mean_and_scale_in(both, dims)

    def _mean_and_scale_in(
        self, both: tf.Tensor, dims: np.ndarray | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        if dims is not None:
            both = tf.gather(both, np.r_[dims, self.latent_dim + dims], axis=1)
        mean, raw_scale = tf.split(both, 2, axis=1)
        return mean, tf.nn.softplus(raw_scale) + _MIN_SCALE

    def _with_maps(self, x: tf.Tensor, features: tf.Tensor, training: bool) -> tf.Tensor:
        """Return what the heads would, with the splits' values as the first dimensions.

        The others read a thumbnail, so that rebuilding the image doesn't compete for the features.
        """
        values = self.evidence.split_values(self.evidence(features, training=training))
        raw_scale = tf.zeros_like(values) + _raw_scale(SCALE)
        halves = tf.split(self.heads(thumbnails(x)), 2, axis=1)
        mean, scale = (half[:, self.num_classes - 1 :] for half in halves)
        return tf.concat([values, mean, raw_scale, scale], axis=1)

    def cell_points(self, x: tf.Tensor) -> tf.Tensor:
        """Return the evidence maps of scaled images: points, as (rows, height, width, classes)."""
        return self.evidence(self.features(x))

    def decoder_outputs(self, codes: tf.Tensor, *, training: bool = False) -> tf.Tensor:
        """Return the likelihood's parameters for each code, as a flat row."""
        outputs = tf.cast(self.flat(self.decoder(codes, training=training)), tf.float32)
        if self.likelihood.support == (0, 1) and ends_in_sigmoid(self.decoder):
            outputs = tf.clip_by_value(outputs, 1e-7, 1 - 1e-7)
            return tf.math.log(outputs) - tf.math.log1p(-outputs)
        return outputs

    def expected_input(self, outputs: tf.Tensor) -> tf.Tensor:
        return tf.reshape(self.likelihood.mean(outputs), [-1, *(self.row_shape or ())])

    def probabilities(self, mean: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
        return self.calibrated(self.ddt(mean, scale), self.ddt.classify(mean))

    def calibrated_logits(self, log_integral: tf.Tensor) -> tf.Tensor:
        sharpness, power = tf.unstack(self.calibration.value)
        return -sharpness * tf.maximum(-log_integral, SURPRISE_FLOOR) ** power

    def calibrated(self, integral: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """Return calibrated probabilities, as `Head.probabilities` does in NumPy.

        `labels` are the leaves' classes before any cut-off.
        """
        values = tf.nn.softmax(self.calibrated_logits(floored_log(integral)))
        at_leaf = tf.one_hot(labels, self.num_classes)
        if self.cutoff and self.cutoff.swaps:
            is_ahead = tf.gather(at_leaf, tf.argmax(values, axis=1), batch_dims=1) > 0
            values = tf.where(is_ahead[:, None], values, values[:, ::-1])
        own = tf.reduce_sum(values * at_leaf, axis=1, keepdims=True)
        others = tf.math.top_k(values * (1 - at_leaf), self.num_classes - 1).values
        sizes = np.arange(2, self.num_classes + 1, dtype=np.float32)
        means = (own + tf.cumsum(others, axis=1)) / sizes
        top = tf.maximum(own, tf.reduce_max(means, axis=1, keepdims=True))
        # The others stay strictly below the top, so that `argmax` can't break a tie the other way.
        return tf.where(at_leaf > 0, top, tf.minimum(values, top * (1 - 1e-6)))


def _raw_scale(scale: float) -> float:
    """Return the heads' output that stands for a posterior's `scale`."""
    return math.log(math.expm1(scale - _MIN_SCALE))


def floored_log(probabilities: tf.Tensor) -> tf.Tensor:
    return tf.math.log(tf.maximum(probabilities, LEAST_MASS))

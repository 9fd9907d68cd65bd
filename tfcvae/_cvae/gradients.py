"""Compute the gradients that explanations need: of the log odds, and in a search among codes."""

import numpy as np
import tensorflow as tf

from tfcvae._batches import RowArray, flat_chunks
from tfcvae._cvae.model.core import BaseCVAE, floored_log
from tfcvae._model.trees.calibration import DEEP_TAIL, NO_LEAF

_STEPS, _RATE, _MOMENTUM = 20, 0.3, 0.6
# These weigh the change in pixels and the distance outside the target's box, against the squared
# length of a code's offset in its leaf's standard deviations.
_NEARNESS_WEIGHT, _SIDE_WEIGHT = 4.0, 30.0


class KerasGradients:
    def __init__(self, model: BaseCVAE) -> None:
        self._model = model

    def of_log_odds(self, x: RowArray, labels: np.ndarray | int) -> np.ndarray:
        wanted, start, slopes = np.broadcast_to(labels, x.shape[0]).astype(np.int64), 0, []
        for batch in flat_chunks(x):
            rows = tf.constant(batch)
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(rows)
                odds = self.log_odds(rows, wanted[start : (start := start + len(batch))])
            slopes.append(tape.gradient(odds, rows).numpy())
        return np.nan_to_num(np.concatenate(slopes))

    def log_odds(self, flat: tf.Tensor, labels: np.ndarray) -> tf.Tensor:
        """Compute `Head.log_odds` in TensorFlow."""
        model = self._model
        in_leaves = model.ddt.leaf_log_mass(*self._posterior(flat))
        values = model.ddt.leaf_value.value
        in_classes = floored_log(tf.exp(in_leaves) @ values)
        likeliest_leaf = tf.math.unsorted_segment_max(
            tf.transpose(in_leaves), tf.argmax(values, axis=1), model.num_classes
        )
        tail = tf.clip_by_value(tf.transpose(likeliest_leaf), NO_LEAF, DEEP_TAIL)
        logits = model.calibrated_logits(tf.where(in_classes > DEEP_TAIL, in_classes, tail))
        is_own = tf.one_hot(labels, model.num_classes) > 0
        own = tf.reduce_sum(tf.where(is_own, logits, 0.0), axis=1)
        return own - tf.reduce_logsumexp(tf.where(is_own, -1e30, logits), axis=1)

    def _posterior(self, flat: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return self._model.posterior(tf.reshape(flat, [-1, *(self._model.row_shape or ())]))

    def nearest_codes(
        self,
        x: np.ndarray,
        detail: np.ndarray,
        centres: np.ndarray,
        spreads: np.ndarray,
        box: np.ndarray,
    ) -> np.ndarray:
        """Return offsets from `centres` to codes that decode near `x` and are encoded into `box`.

        The decoded image, plus `detail`, is encoded again, and its code is drawn into `box`, which
        is (2, rows, latent_dim). Dimensions that the box bounds stay at the centre. The others go
        no farther than real codes with these `spreads` do: beyond that, a decoder draws textures
        that only its own encoder takes for the class.
        """
        spreads = spreads * np.isinf(box).all(axis=0)
        variances = np.square(spreads, dtype=float)
        # The radius is the root of the number of dimensions that really vary.
        radius = variances.sum(axis=1, keepdims=True) / _lengths(variances)
        given = [tf.constant(piece, tf.float32) for piece in (x, detail, centres, spreads, *box)]
        offsets, heading = np.zeros((2, *centres.shape), np.float32)
        for step in range(_STEPS):
            slope = self._model.as_graph(self._search_gradient, offsets, *given).numpy()
            heading += (1 - _MOMENTUM) * (slope - heading)
            offsets -= _RATE * (1 - step / _STEPS) * radius * heading / _lengths(heading)
            offsets *= np.minimum(1, radius / _lengths(offsets))
        return spreads * offsets

    def _search_gradient(self, offsets: tf.Tensor, *given: tf.Tensor) -> tf.Tensor:
        model, (x, detail, centres, spreads, lower, upper) = self._model, given
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(offsets)
            drawn = model.likelihood.mean(model.decoder_outputs(centres + spreads * offsets))
            again, _ = self._posterior(tf.clip_by_value(drawn + detail, 0, 1))
            outside = tf.nn.relu(lower - again) + tf.nn.relu(again - upper)
            loss = _NEARNESS_WEIGHT * tf.reduce_sum(tf.square(drawn + detail - x))
            loss += tf.reduce_sum(tf.square(offsets) + _SIDE_WEIGHT * outside)
        return tape.gradient(loss, offsets)


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12

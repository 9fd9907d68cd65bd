"""What explanations ask of a fitted model, on flat and scaled NumPy rows."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from tfcvae._cvae.core import floored_log
from tfcvae._cvae.inputs import chunks
from tfcvae._tree.calibration import SURPRISE_FLOOR

if TYPE_CHECKING:
    from tfcvae._cvae.model import CVAE

# Below this log probability, the tree's integral is about to underflow.
_DEEP_TAIL = -70.0
_NO_LEAF = -1e9
_CODES = 4096  # a batch


class Probe:
    """Rows go in as arrays of any shape, sparse matrices or uint8 pixels, and come out flat."""

    def __init__(self, model: "CVAE") -> None:
        self.model, self.shape = model, model.row_shape or ()
        self.size = int(np.prod(self.shape))

    def batches(self, x: Any) -> Iterator[np.ndarray]:
        for batch in chunks(x):
            flat = batch.reshape(len(batch), -1)
            yield flat / np.float32(255) if flat.dtype == np.uint8 else flat

    def flat(self, x: Any) -> np.ndarray:
        return np.concatenate(list(self.batches(x)))

    def _flat_posterior(self, rows: Any) -> tuple[tf.Tensor, tf.Tensor]:
        return self.model.posterior(tf.reshape(rows, [-1, *self.shape]))

    def encode(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        parts = (self.model.as_graph(self._flat_posterior, batch) for batch in self.batches(x))
        mean, scale = zip(*parts, strict=True)
        return np.concatenate(mean), np.concatenate(scale)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return self.model.decode(codes).reshape(len(codes), -1)

    def probabilities(self, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        parts = zip(chunks(mean, _CODES), chunks(scale, _CODES), strict=True)
        return np.concatenate([self.model.probabilities(*part) for part in parts])

    def logits(self, mean: Any, scale: Any) -> tf.Tensor:
        """The model's calibrated logits, continued into the tails where its own level off.

        Without that, nothing would seem to matter to a very confident prediction.
        """
        ddt = self.model.ddt
        in_leaves, values = ddt.leaf_log_mass(mean, scale), ddt.leaf_value.value
        in_classes = floored_log(tf.exp(in_leaves) @ values)
        likeliest_leaf = tf.math.unsorted_segment_max(
            tf.transpose(in_leaves), tf.argmax(values, axis=1), self.model.num_classes
        )
        tail = tf.clip_by_value(tf.transpose(likeliest_leaf), _NO_LEAF, _DEEP_TAIL)
        surprise = -tf.where(in_classes > _DEEP_TAIL, in_classes, tail)
        sharpness, power = tf.unstack(self.model.calibration.value)
        return -sharpness * tf.maximum(surprise, SURPRISE_FLOOR) ** power

    def _odds(self, rows: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        mean, scale = self._flat_posterior(rows)
        logits = self.logits(mean, scale)
        is_own = tf.one_hot(labels, self.model.num_classes) > 0
        own = tf.reduce_sum(tf.where(is_own, logits, 0.0), axis=1)
        others = tf.reduce_logsumexp(tf.where(is_own, -1e30, logits), axis=1)
        return own - others, self.model.ddt.classify(mean)

    def log_odds(self, x: Any, labels: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each row's log odds of its label, and the class that the tree gives it."""
        parts = (self.model.as_graph(self._odds, *batch) for batch in self._labelled(x, labels))
        odds, classes = zip(*parts, strict=True)
        return np.concatenate(odds), np.concatenate(classes)

    def slopes(self, x: Any, labels: Any) -> np.ndarray:
        """The gradient of those log odds with respect to each row."""
        parts = []
        for rows, wanted in self._labelled(x, labels):
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(rows)
                odds, _ = self._odds(rows, wanted)
            parts.append(tape.gradient(odds, rows).numpy())
        return np.nan_to_num(np.concatenate(parts))

    def _labelled(self, x: Any, labels: Any) -> Iterator[tuple[tf.Tensor, tf.Tensor]]:
        labels, start = np.broadcast_to(labels, x.shape[0]).astype(np.int64), 0
        for batch in self.batches(x):
            yield tf.constant(batch), tf.constant(labels[start : (start := start + len(batch))])


@lru_cache(maxsize=2)
def probe_of(model: "CVAE") -> Probe:
    """Kept between calls, so that explaining row by row traces once. It reads live variables."""
    return Probe(model)

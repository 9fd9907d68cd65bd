"""Refit the class totals between epochs, as the stumps refit a plain tree's thresholds.

After a few hundred steps, the last layer lags well behind the features that it reads. It is a
softmax regression, so it can be solved.
"""

import numpy as np
import tensorflow as tf
from scipy.optimize import minimize
from scipy.special import log_softmax

from tfcvae._batches import chunks
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._cvae.training.sample import Sample

# A refit is skipped where the sample's features would be more numbers than this.
_MOST_NUMBERS = 2**25
# This is the precision of a Gaussian prior on the shift of each standardised feature's weight.
_PRECISION = 3.0
_ITERATIONS = 50


def refit_totals(model: BaseCVAE, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Shift the totals to fit the sample, and return its posteriors' mean and scale after that."""
    if len(sample.labels) * np.prod(model.feature_shape) > _MOST_NUMBERS:
        return model.encode(sample.x)

    def features_and_heads(x: tf.Tensor) -> tf.Tensor:
        with model.feature_memory.consulted():
            features = tf.cast(model.flat(model.features(model.scaled(x))), tf.float32)
        return tf.concat([*model.posterior_of(features), features], axis=1)

    found = np.concatenate([model.as_graph(features_and_heads, x) for x in chunks(sample.x)])
    mean, scale, features = np.hsplit(found, [model.latent_dim, 2 * model.latent_dim])
    if np.isfinite(features).all():
        totals = model.totals.weighing(features).numpy()
        model.totals.set_shift(*fit_shift(features, totals, sample.labels, sample.importance))
        mean[:, : model.num_classes - 1] = model.totals(features)
    return mean, scale


def fit_shift(
    features: np.ndarray, totals: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the kernel and the bias whose output, added to `totals`, has the least log loss.

    The prior keeps the shift small, so totals that already fit the rows stay as they are.
    """
    centre, spread = features.mean(axis=0), features.std(axis=0)
    # A feature that is nearly always 0 must not get a huge weight for its few rows.
    spread = np.maximum(spread, np.sqrt(np.mean(spread**2)) + 1e-12)
    design = np.c_[(features - centre) / spread, np.ones(len(features), np.float32)]
    shape, rows = (design.shape[1], totals.shape[1]), np.arange(len(labels))
    weights = np.float32(weights / weights.mean())

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(totals + design @ np.float32(flat.reshape(shape)), axis=1)
        errors = np.exp(logs)
        errors[rows, labels] -= 1
        loss = -np.sum(weights * logs[rows, labels], dtype=float) + _PRECISION * flat @ flat / 2
        return loss, (design.T @ (weights[:, None] * errors)).ravel() + _PRECISION * flat

    start, limit = np.zeros(np.prod(shape)), {"maxiter": _ITERATIONS}
    shift = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=limit).x
    kernel, bias = shift.reshape(shape)[:-1] / spread[:, None], shift.reshape(shape)[-1]
    return np.float32(kernel), np.float32(bias - centre @ kernel)

"""Refit the class totals between epochs, as the stumps refit a plain tree's thresholds.

After a few hundred steps, the last layer lags well behind the features that it reads. It is a
softmax regression, so it can be solved.
"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf
from scipy.optimize import minimize
from scipy.special import log_softmax

from tfcvae._batches import chunks
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._cvae.training.sample import Sample, choose

# A refit holds no more features than this.
_MOST_NUMBERS = 2**25
# This is the precision of a Gaussian prior on the shift of each standardised feature's weight.
_PRECISION = 3.0
_ITERATIONS, _ITERATIONS_FOR_MAPS = 50, 25
_LEAST_SPREAD = 1e-6

# These are a loss, and its gradients for the shifts of the kernel and of the bias.
Slopes = tuple[float, np.ndarray, np.ndarray]


def refit_totals(model: BaseCVAE, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Shift the totals to fit the sample, and return its posteriors' mean and scale after that."""
    # So many features can fit any rows, and their totals need no help.
    if len(sample.labels) * np.prod(model.feature_shape) > _MOST_NUMBERS:
        return model.encode(sample.x)

    def features_and_heads(x: tf.Tensor) -> tf.Tensor:
        with model.feature_memory.consulted():
            features = tf.cast(model.flat(model.features(model.scaled(x))), tf.float32)
        return tf.concat([*model.posterior_of(features), features], axis=1)

    found = np.concatenate([model.as_graph(features_and_heads, x) for x in chunks(sample.x)])
    mean, scale, features = np.hsplit(found, [model.latent_dim, 2 * model.latent_dim])
    if np.isfinite(features).all():
        totals = model.totals.weighing.trained(features).numpy()

        def slopes(kernel: np.ndarray, bias: np.ndarray) -> Slopes:
            loss, errors = _log_loss(totals + features @ kernel + bias, sample)
            return loss, features.T @ errors, errors.sum(axis=0)

        model.totals.weighing.set_shift(*_best_shift(slopes, features, sample, _ITERATIONS))
        mean[:, : model.num_classes - 1] = model.totals(features)
    return mean, scale


def refit_own_maps(model: BaseCVAE, sample: Sample) -> None:
    """Do the same for the evidence maps on a user's encoder, with as many rows as fit."""

    def grid_of(x: tf.Tensor) -> tf.Tensor:
        with model.feature_memory.consulted():
            return tf.cast(model.features(model.scaled(x)), tf.float32)

    def totals_of(grids: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(model.evidence(grids), axis=(1, 2))

    def loss_and_slopes(grids: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor) -> Slopes:
        shifts = [layer.kernel_shift.value, layer.bias_shift.value]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(shifts)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, totals_of(grids))
            loss = tf.reduce_sum(weights * losses)
        return loss, *tape.gradient(loss, shifts)

    def slopes(kernel: np.ndarray, bias: np.ndarray) -> Slopes:
        layer.set_shift(kernel, bias)
        loss, of_kernel, of_bias = model.as_graph(loss_and_slopes, *given)
        return float(loss), np.asarray(of_kernel), np.asarray(of_bias)

    layer, most = model.evidence.maps, _MOST_NUMBERS // int(np.prod(model.feature_shape))
    lots = np.random.default_rng(0).random(len(sample.labels))
    rows = choose(sample.labels, lots, most, sample.x.shape[1:])
    if len(rows) < len(sample.labels):
        sample = Sample(
            sample.x[rows], sample.labels[rows], sample.weights[rows], sample.class_rows
        )
    grids = np.concatenate([model.as_graph(grid_of, x) for x in chunks(sample.x)])
    if np.isfinite(grids).all():
        given = [*map(tf.constant, (grids, sample.labels, _weights(sample)))]
        means = grids.mean(axis=(1, 2))
        layer.set_shift(*_best_shift(slopes, means, sample, _ITERATIONS_FOR_MAPS))


def _weights(sample: Sample) -> np.ndarray:
    return (sample.importance / sample.importance.mean()).astype(np.float32)


def _log_loss(totals: np.ndarray, sample: Sample) -> tuple[float, np.ndarray]:
    """Return the weighted log loss of the totals' softmax, and its gradient for each total."""
    logs, own = log_softmax(totals, axis=1), (np.arange(len(totals)), sample.labels)
    errors, weights = np.exp(logs), _weights(sample)
    errors[own] -= 1
    return -np.sum(weights * logs[own], dtype=float), weights[:, None] * errors


def _best_shift(
    slopes: Callable[[np.ndarray, np.ndarray], Slopes],
    features: np.ndarray,
    sample: Sample,
    iterations: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the shifts of the kernel and the bias that give the least loss.

    The search runs on standardised `features`. Its prior keeps the shift small, so totals that
    already fit the rows stay as they are.
    """
    classes = len(sample.class_rows)
    # The trained totals know all of the rows, so a small sample of those must sway them little.
    precision = _PRECISION * (sample.class_rows.sum() / len(sample.labels)) ** 2
    centre, spread = features.mean(axis=0), features.std(axis=0)
    # A feature that is nearly always 0 must not get a huge weight for its few rows.
    spread = np.maximum(spread, np.sqrt(np.mean(spread**2)))[:, None] + _LEAST_SPREAD

    def shifts(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        kernel = flat[classes:].reshape(-1, classes) / spread
        return kernel.astype(np.float32), (flat[:classes] - centre @ kernel).astype(np.float32)

    def penalised(flat: np.ndarray) -> tuple[float, np.ndarray]:
        loss, of_kernel, of_bias = slopes(*shifts(flat))
        gradient = np.r_[of_bias, ((of_kernel - np.outer(centre, of_bias)) / spread).ravel()]
        return loss + precision * flat @ flat / 2, gradient + precision * flat

    start, limit = np.zeros((len(centre) + 1) * classes), {"maxiter": iterations}
    return shifts(minimize(penalised, start, jac=True, method="L-BFGS-B", options=limit).x)

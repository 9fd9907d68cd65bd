"""Novelty in TensorFlow ops: the twin of `Novelty.of`."""

from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf

from tfcvae._data import Schema
from tfcvae._export.tensorflow.modalities.frames import LEAST_NOVELTY
from tfcvae._export.tensorflow.serving import Answer, Outputs, Tensors
from tfcvae._export.tensorflow.ties import tie_signs, upper_bounds

if TYPE_CHECKING:
    from tfcvae._cvae.model.core import BaseCVAE
    from tfcvae._novelty.ranking import Novelty


def novelty_output(schema: Schema, novelty: "Novelty") -> Outputs:
    def output(answer: Answer) -> Tensors:
        model, flat = answer.model, answer.flat
        signs = tf.zeros((tf.shape(flat)[0], 2), tf.float64)
        if model is not None:
            signs = _signs(model, schema, novelty, flat, model.posterior(answer.x)[0])
        if novelty.ties:
            signs = tf.concat([signs, tie_signs(novelty.ties, flat)], axis=1)
        scores = tf.reduce_max((signs - novelty.centre) / novelty.units, axis=1)
        beyond = tf.maximum(scores - novelty.scores[-1], 0)
        rank = _interpolated(scores, novelty.scores, novelty.ranks)
        ranked = tf.cast(1 - (1 - rank) / (1 + beyond) ** 2, tf.float32)
        return {"novelty": tf.maximum(ranked, answer.extras.get(LEAST_NOVELTY, 0.0))}

    return output


def _signs(
    model: "BaseCVAE", schema: Schema, novelty: "Novelty", flat: tf.Tensor, codes: tf.Tensor
) -> tf.Tensor:
    rebuilt = model.likelihood.mean(model.decoder_outputs(codes))
    error = _misfit(schema, flat, rebuilt)
    if schema.blank_rows(np.zeros((1, flat.shape[1]), np.float32))[0]:
        is_blank = tf.reduce_max(flat, axis=1) == tf.reduce_min(flat, axis=1)
        error += novelty.blank_error * tf.cast(is_blank, tf.float32)
    with tf.init_scope():
        means = model.mixture.means.astype(np.float32)
    distance = tf.reduce_min(tf.reduce_sum(tf.square(codes[:, None] - means), axis=2), axis=1)
    return tf.math.log(tf.cast(tf.stack([error, distance], axis=1), tf.float64) + 1e-6)


def _misfit(schema: Schema, given: tf.Tensor, rebuilt: tf.Tensor) -> tf.Tensor:
    """The twin of `Schema.misfit`."""
    if schema.likelihood == "bernoulli":
        given, rebuilt = tf.clip_by_value(given, 0, 1), tf.clip_by_value(rebuilt, 1e-6, 1 - 1e-6)
        sides = (given, rebuilt), (1 - given, 1 - rebuilt)
        return tf.reduce_sum(sum(tf.math.xlogy(p, p / q) for p, q in sides), axis=1)
    modelled = np.zeros(given.shape[1], np.float32)
    for block in schema.blocks:
        modelled[block.start : block.stop] = 1
    return tf.reduce_sum(tf.square(given - rebuilt) * modelled, axis=1)


def _interpolated(at: tf.Tensor, knots: np.ndarray, values: np.ndarray) -> tf.Tensor:
    """`np.interp`."""
    at = tf.clip_by_value(at, knots[0], knots[-1])
    slopes = np.r_[np.diff(values) / np.diff(knots), 0]
    below = tf.maximum(upper_bounds(knots, at) - 1, 0)
    return tf.gather(values, below) + (at - tf.gather(knots, below)) * tf.gather(slopes, below)

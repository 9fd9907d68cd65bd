"""Novelty in TensorFlow ops: the twin of `Novelty.of`, and of each sign's `measure`."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tfcvae._data import Schema
from tfcvae._data.text.words import BREAK
from tfcvae._export.tensorflow.modalities.frames import LEAST_NOVELTY
from tfcvae._export.tensorflow.modalities.parts import DIRECTIONS
from tfcvae._export.tensorflow.modalities.text import tokens
from tfcvae._export.tensorflow.serving import Answer, Outputs, Tensors
from tfcvae._export.tensorflow.ties import tie_signs, upper_bounds
from tfcvae._novelty.ranking import Novelty
from tfcvae._novelty.signs.base import ABOVE_ZERO, Sign
from tfcvae._novelty.signs.distance import ClassDistance
from tfcvae._novelty.signs.network import (
    BLANK_ERROR,
    CodeDistance,
    ReconstructionError,
)
from tfcvae._novelty.signs.patches import StrangePatches, strangest_count
from tfcvae._novelty.signs.words import (
    PRIOR_WORDS,
    FewClassWords,
    UnknownWords,
    WordSign,
    needs_a_word,
)

_HASHES = 2**62  # With so many, no two words share one in practice.


def novelty_output(schema: Schema, novelty: Novelty) -> Outputs:
    def output(answer: Answer) -> Tensors:
        own = (TWINS[type(sign)](sign, schema, answer) for sign in novelty.signs)
        signs = [tf.cast(each, tf.float64)[:, None] for each in own]
        if novelty.ties:
            signs.append(tie_signs(novelty.ties, answer.flat))
        scores = tf.reduce_max((tf.concat(signs, 1) - novelty.centre) / novelty.units, axis=1)
        beyond = tf.maximum(scores - novelty.scores[-1], 0)
        rank = _interpolated(scores, novelty.scores, novelty.ranks)
        ranked = tf.cast(1 - (1 - rank) / (1 + beyond) ** 2, tf.float32)
        return {"novelty": tf.maximum(ranked, answer.extras.get(LEAST_NOVELTY, 0.0))}

    return output


def _reconstruction_error(_: ReconstructionError, schema: Schema, answer: Answer) -> tf.Tensor:
    model, given = answer.model, answer.flat
    assert model is not None
    rebuilt = model.likelihood.mean(model.decoder_outputs(_codes(answer)))
    if schema.likelihood == "bernoulli":
        pixels, rebuilt = tf.clip_by_value(given, 0, 1), tf.clip_by_value(rebuilt, 1e-6, 1 - 1e-6)
        sides = (pixels, rebuilt), (1 - pixels, 1 - rebuilt)
        error = tf.reduce_sum(sum(tf.math.xlogy(p, p / q) for p, q in sides), axis=1)
    else:
        modelled = np.zeros(given.shape[1], np.float32)
        for block in schema.blocks:
            modelled[block.start : block.stop] = 1
        error = tf.reduce_sum(tf.square(given - rebuilt) * modelled, axis=1)
    if schema.can_be_blank:
        is_blank = tf.reduce_max(given, axis=1) == tf.reduce_min(given, axis=1)
        error += BLANK_ERROR * tf.cast(is_blank, tf.float32)
    return _log(error)


def _code_distance(_: CodeDistance, schema: Schema, answer: Answer) -> tf.Tensor:
    assert answer.model is not None
    with tf.init_scope():
        means = answer.model.mixture.means.astype(np.float32)
    squares = tf.square(_codes(answer)[:, None] - means)
    return _log(tf.reduce_min(tf.reduce_sum(squares, axis=2), axis=1))


def _codes(answer: Answer) -> tf.Tensor:
    """TensorFlow merges these ops with the same ones of the answer, so the encoder runs once."""
    assert answer.model is not None
    return answer.model.posterior(answer.x)[0]


def _class_distance(sign: ClassDistance, schema: Schema, answer: Answer) -> tf.Tensor:
    x, directions = tf.cast(answer.flat, tf.float64), sign.directions.astype(float)
    white = x - (x @ directions * sign.shrinkage.astype(float)) @ directions.T
    centres = sign.centres.astype(float)
    nearest = tf.argmin(np.square(centres).sum(axis=1) - 2 * white @ centres.T, axis=1)
    return _log(tf.reduce_sum(tf.square(white - tf.gather(centres, nearest)), axis=1))


def _strange_patches(sign: StrangePatches, schema: Schema, answer: Answer) -> tf.Tensor:
    usual = tf.cast(sign.usual.reshape(-1, sign.usual.shape[2]), tf.float32)

    def of_photo(patches: tf.Tensor) -> tf.Tensor:
        cosines = tf.reshape(
            tf.matmul(usual, patches, transpose_b=True), (*sign.usual.shape[:2], -1)
        )
        gaps = tf.math.top_k(1 - tf.reduce_max(cosines, axis=1), strangest_count(patches.shape[0]))
        return tf.reduce_min(tf.reduce_mean(gaps.values, axis=1))

    # A photo at a time keeps the matrix of cosines small.
    return tf.map_fn(of_photo, answer.extras[DIRECTIONS], parallel_iterations=1)


def _unknown_words(sign: UnknownWords, schema: Schema, answer: Answer) -> tf.Tensor:
    places = _places(sign, schema, answer)
    known = tf.reduce_sum(tf.cast(places >= 0, tf.float64), axis=1)
    every = tf.cast(places.row_lengths(), tf.float64)
    share = (every - known) / (every + PRIOR_WORDS)
    return tf.where((known == 0) & needs_a_word(schema), np.float64(sign.blank), share)


def _few_class_words(sign: FewClassWords, schema: Schema, answer: Answer) -> tf.Tensor:
    places = _places(sign, schema, answer)
    weights = np.pad(sign.weights, [(1, 0), (0, 0)])  # The first row is for unknown words.
    distinct = tf.unique(places.value_rowids() * len(weights) + places.values + 1).y
    rows, words = distinct // len(weights), distinct % len(weights)
    evidence = tf.math.unsorted_segment_sum(tf.gather(weights, words), rows, places.nrows())
    return -tf.math.log1p(tf.reduce_max(evidence, axis=1))


def _places(sign: WordSign, schema: Schema, answer: Answer) -> tf.RaggedTensor:
    """Each word of each row as its place in the sign's vocabulary, or -1.

    Words are looked up by their hashes, which unlike a table need no resource in the SavedModel.
    """
    columns = schema.text_columns
    texts = [answer.inputs[schema.columns.index(column)] for column in columns]
    words = tokens(tf.strings.join(texts, " "), columns[0].rules)
    words = tf.ragged.boolean_mask(words, tf.not_equal(words, BREAK))
    with tf.init_scope():
        keys = tf.constant(sign.keys.to_pylist(), tf.string)
        known = np.r_[-1, tf.strings.to_hash_bucket_fast(keys, _HASHES).numpy()].astype(np.int64)
    order = np.argsort(known)
    hashes = tf.strings.to_hash_bucket_fast(words.values, _HASHES)
    below = tf.gather(order, upper_bounds(known[order], hashes) - 1)
    return words.with_values(tf.where(tf.gather(known, below) == hashes, below - 1, -1))


TWINS: dict[type[Sign], Callable[..., tf.Tensor]] = {
    ReconstructionError: _reconstruction_error,
    CodeDistance: _code_distance,
    ClassDistance: _class_distance,
    StrangePatches: _strange_patches,
    UnknownWords: _unknown_words,
    FewClassWords: _few_class_words,
}


def _log(values: tf.Tensor) -> tf.Tensor:
    return tf.math.log(tf.cast(values, tf.float64) + ABOVE_ZERO)


def _interpolated(at: tf.Tensor, knots: np.ndarray, values: np.ndarray) -> tf.Tensor:
    """The twin of `np.interp`."""
    at = tf.clip_by_value(at, knots[0], knots[-1])
    slopes = np.r_[np.diff(values) / np.diff(knots), 0]
    below = tf.maximum(upper_bounds(knots, at) - 1, 0)
    return tf.gather(values, below) + (at - tf.gather(knots, below)) * tf.gather(slopes, below)

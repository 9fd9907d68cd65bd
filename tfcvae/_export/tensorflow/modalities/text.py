"""Texts as tf-idf, in TensorFlow ops: the twin of `_data/text/`."""

from functools import partial

import numpy as np
import tensorflow as tf

from tfcvae._data import TextColumn
from tfcvae._data.schema.modalities.text import TextSchema
from tfcvae._data.text.words import REWRITES
from tfcvae._export.tensorflow.cards import ServedCards
from tfcvae._export.tensorflow.modalities.cells import hash_table
from tfcvae._export.tensorflow.reasons import strongest
from tfcvae._export.tensorflow.serving import Answer, Serving, Tensors


def serving(schema: TextSchema) -> Serving:
    words = ServedWords(schema.columns[0])
    texts = tf.TensorSpec((None,), tf.string, "text")
    reasons = partial(_reasons, [schema.wording(term) for term in schema.feature_names])
    entrances = {"serving_default": (words, [texts])}
    return Serving(entrances, [words.table], reasons=lambda cards: (partial(reasons, cards), ()))


def _reasons(wordings: list[str], cards: ServedCards, answer: Answer) -> Tensors:
    """The twin of `WordCards.reasons`."""
    weights, rivals = cards.layer.word_weights.value, tf.argmin(answer.factors, axis=1)
    own, other = (tf.gather(weights, each, axis=1) for each in (answer.labels, rivals))
    points = answer.x * tf.cast(tf.transpose(own - other), tf.float32)
    return strongest(answer, tf.where(answer.x > 0, points, -np.inf), np.array([wordings], object))


def tokens(texts: tf.Tensor, rules: int) -> tf.RaggedTensor:
    """The twin of `tokenize`, with breaks."""
    # Unicode's full lower case of İ has a second dot, and its last sigma is ς.
    texts = tf.strings.lower(tf.strings.regex_replace(texts, "İ|I\u0307", "i"), "utf-8")
    for pattern, replacement in [("ς", "σ"), *REWRITES[rules]]:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return tf.strings.split(texts)


class ServedWords:
    """From a batch of texts to (batch, vocabulary)."""

    def __init__(self, column: TextColumn) -> None:
        self.table = hash_table({key: i for i, key in enumerate(column.keys.to_pylist())})
        self._column = column

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        words, idf = tokens(texts, self._column.rules), self._column.idf_array
        rows, keys = words.value_rowids(), words.values
        if self._column.has_pairs:
            pairs = tf.where(rows[:-1] == rows[1:], keys[:-1] + " " + keys[1:], "")
            rows, keys = tf.concat([rows, rows[1:]], 0), tf.concat([keys, pairs], 0)
        places = tf.stack([rows, self.table.lookup(keys)], axis=1)
        places = places[places[:, 1] >= 0]
        shape = [tf.shape(texts, tf.int64)[0], len(idf)]
        counts = tf.scatter_nd(places, tf.ones_like(places[:, 0], tf.float32), shape)
        weights = tf.where(counts > 0, 1 + tf.math.log(tf.maximum(counts, 1)), 0)
        return tf.math.l2_normalize(weights * idf, axis=1)

"""Texts as tf-idf, in TensorFlow ops: the twin of `_data/words.py`."""

import numpy as np
import tensorflow as tf

from tfcvae._cvae.export.cells import hash_table
from tfcvae._cvae.export.serving import Serving
from tfcvae._data import TextColumn
from tfcvae._data.modalities.text import TextSchema
from tfcvae._data.words import NOT_WORD


def serving(schema: TextSchema) -> Serving:
    words = Words(schema.columns[0])
    texts = tf.TensorSpec((None,), tf.string, "text")
    return Serving({"serving_default": (words, [texts])}, [words.table])


class Words:
    """From a batch of texts to (batch, vocabulary)."""

    def __init__(self, column: TextColumn) -> None:
        self.table = hash_table({word: i for i, word in enumerate(column.vocabulary)})
        self._idf = np.array(column.idf, np.float32)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        # Unicode's full lower case of İ has a second dot, and its last sigma is ς.
        lowered = tf.strings.lower(tf.strings.regex_replace(texts, "İ|I\u0307", "i"), "utf-8")
        lowered = tf.strings.regex_replace(lowered, "ς", "σ")
        words = tf.strings.split(tf.strings.regex_replace(lowered, NOT_WORD, " "))
        places = tf.stack([words.value_rowids(), self.table.lookup(words.values)], axis=1)
        places = places[places[:, 1] >= 0]
        shape = [tf.shape(texts, tf.int64)[0], len(self._idf)]
        counts = tf.scatter_nd(places, tf.ones_like(places[:, 0], tf.float32), shape)
        weights = tf.where(counts > 0, 1 + tf.math.log(tf.maximum(counts, 1)), 0)
        return tf.math.l2_normalize(weights * self._idf, axis=1)

"""Text, served through the sentence model and its tokenizer."""

from functools import partial

import keras
import numpy as np
import tensorflow as tf

from tfcvae._data.schema.modalities.sentences import SentenceSchema
from tfcvae._export.tensorflow.modalities.wordpiece import ServedWordPiece
from tfcvae._export.tensorflow.serving import Serving
from tfcvae._pretrained.sentences.bert import Bert

_TEXTS_A_STEP = 16


def serving(schema: SentenceSchema) -> Serving:
    scaled = schema.extractor.scaled
    tokenizer, network = ServedWordPiece(scaled.model.tokenizer), ServedBert(scaled.model.network)

    specs = [tf.TensorSpec((None,), tf.string, "text")]

    @tf.function(input_signature=specs, autograph=False)  # so that all signatures share one trace
    def vectors(texts: tf.Tensor) -> tf.Tensor:
        return (network.vectors(tokenizer(texts)) - scaled.centre) / scaled.spread

    return Serving(
        {"serving_default": (vectors, specs)},
        [tokenizer.pieces, tokenizer.spellings, network],
        decode=lambda expected: {"features": expected * scaled.spread + scaled.centre},
    )


class ServedBert(keras.layers.Layer):
    """The weights are variables, since constants would stand once in each signature."""

    def __init__(self, network: Bert) -> None:
        super().__init__(dtype="float32")
        self._layout, self._names = network.layout, tuple(network.weights)
        for name, value in network.weights.items():
            weight = self.add_weight(value.shape, "zeros", trainable=False, name=name)
            weight.assign(value)
        self.built = True

    def vectors(self, ids: tf.RaggedTensor) -> tf.Tensor:
        """A few texts of like length at a time, so that padding and memory stay small."""
        weights = {name: each.value for name, each in zip(self._names, self.weights, strict=True)}
        gelu = partial(keras.ops.gelu, approximate=False)
        network = Bert(self._layout, weights, keras.ops, gelu)
        padded, lengths = ids.to_tensor(), tf.cast(ids.row_lengths(), tf.int32)
        order = tf.argsort(lengths)

        def step(start: tf.Tensor, found: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            rows = order[start : start + _TEXTS_A_STEP]
            mask = tf.sequence_mask(tf.gather(lengths, rows), dtype=tf.float32)
            vectors = network(tf.gather(padded, rows)[:, : tf.shape(mask)[1]], mask)
            return start + _TEXTS_A_STEP, tf.tensor_scatter_nd_update(found, rows[:, None], vectors)

        first = np.int32(0), tf.zeros([tf.size(order), self._layout.size])
        return tf.while_loop(
            lambda start, _: start < tf.size(order), step, first, parallel_iterations=1
        )[1]

"""A likelihood turns the decoder's output for a code z into `p(x | z)`, the density of an input x.

Inputs and outputs are flat here: (rows, features).
"""

import math
from collections.abc import Sequence
from typing import ClassVar

import keras
import numpy as np
import tensorflow as tf

from tfcvae._batches import RowArray, flat_chunks
from tfcvae._keras.state import NamedState

# Without a floor, a column that the decoder can copy would have unbounded density.
_MIN_SCALE = 0.1


class Likelihood(NamedState, keras.layers.Layer):
    support: ClassVar[tuple[float, float]] = (-math.inf, math.inf)

    def __init__(self, **kwargs: object) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def build(self, input_shape: tuple[int | None, int]) -> None:
        self.num_outputs = input_shape[-1]

    def log_prob(self, x: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        """Return each row's `log p(x | z)`, from the decoder's `outputs`."""
        raise NotImplementedError

    def mean(self, outputs: tf.Tensor) -> tf.Tensor:
        """Return the expected input."""
        raise NotImplementedError


@keras.saving.register_keras_serializable(package="tfcvae")
class Bernoulli(Likelihood):
    """This reads pixels from 0 to 1 as probabilities, as the paper does. Outputs are logits."""

    support = (0.0, 1.0)

    def log_prob(self, x: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(x * outputs - tf.nn.softplus(outputs), axis=1)

    def mean(self, outputs: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(outputs)


@keras.saving.register_keras_serializable(package="tfcvae")
class Gaussian(Likelihood):
    """This models numbers of about unit spread, learning each one's scale. Outputs are means."""

    def build(self, input_shape: tuple[int | None, int]) -> None:
        super().build(input_shape)
        self.add_state("raw_scale", np.zeros(self.num_outputs, np.float32), trainable=True)

    def log_densities(self, x: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        scale = _MIN_SCALE + tf.nn.softplus(self.raw_scale.value)
        return -0.5 * tf.square((x - outputs) / scale) - tf.math.log(scale * math.sqrt(2 * math.pi))

    def log_prob(self, x: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(self.log_densities(x, outputs), axis=1)

    def mean(self, outputs: tf.Tensor) -> tf.Tensor:
        return outputs


@keras.saving.register_keras_serializable(package="tfcvae")
class ScaledGaussian(Gaussian):
    """This models numbers in any units. Outputs are means, in standard deviations of the data."""

    def build(self, input_shape: tuple[int | None, int]) -> None:
        super().build(input_shape)
        self.add_state("centre", np.zeros(self.num_outputs, np.float32))
        self.add_state("spread", np.ones(self.num_outputs, np.float32))

    def adapt(self, x: RowArray) -> None:
        """Measure each number's mean and spread. One that never varies keeps a spread of 1."""
        centre = sum(batch.sum(axis=0, dtype=float) for batch in flat_chunks(x)) / x.shape[0]
        squares = sum(np.square(batch - centre).sum(axis=0) for batch in flat_chunks(x))
        spread = np.sqrt(squares / x.shape[0])
        self.centre.assign(np.float32(centre))
        self.spread.assign(np.float32(np.where(spread > 1e-6 * np.abs(centre), spread, 1)))

    def standardised(self, x: tf.Tensor) -> tf.Tensor:
        return (x - self.centre.value) / self.spread.value

    def log_densities(self, x: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return super().log_densities(self.standardised(x), outputs) - tf.math.log(self.spread.value)

    def mean(self, outputs: tf.Tensor) -> tf.Tensor:
        return self.centre.value + self.spread.value * outputs


@keras.saving.register_keras_serializable(package="tfcvae")
class Multinomial(Likelihood):
    """This models word counts or tf-idf weights. Outputs are the words' logits."""

    support = (0.0, math.inf)

    def log_prob(self, x: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(x * tf.nn.log_softmax(outputs), axis=1)

    def mean(self, outputs: tf.Tensor) -> tf.Tensor:
        """Return the words' shares, at the unit length that tf-idf rows have."""
        return tf.math.l2_normalize(tf.nn.softmax(outputs), axis=1)


@keras.saving.register_keras_serializable(package="tfcvae")
class Mixed(Likelihood):
    """This models a table: each block `(likelihood, start, stop, missing)` has its own likelihood.

    `missing` is the feature that flags a Gaussian block's value as absent, or None. Features in no
    block help the encoder only: the decoder has no output for them, and their mean is 0.
    """

    def __init__(
        self, blocks: Sequence[tuple[str, int, int, int | None]], **kwargs: object
    ) -> None:
        super().__init__(**kwargs)
        self.blocks = [(kind, start, stop, missing) for kind, start, stop, missing in blocks]
        self.numbers = Gaussian()

    def get_config(self) -> dict[str, object]:
        return {**super().get_config(), "blocks": [list(block) for block in self.blocks]}

    def build(self, input_shape: tuple[int | None, int]) -> None:
        # Outputs come in three groups, so the graph's size doesn't grow with the columns.
        groups: tuple[list[tuple[int, int, int]], ...] = ([], [], [])
        for index, (kind, start, stop, missing) in enumerate(self.blocks):
            group = groups[{"gaussian": 0, "bernoulli": 1}.get(kind, 2)]
            group += [(i, index, -1 if missing is None else missing) for i in range(start, stop)]
        numbers, flags, choices = (np.array(group, np.int64).reshape(-1, 3) for group in groups)
        self._sizes = (len(numbers), len(flags), len(choices))
        self._features = np.concatenate([numbers[:, 0], flags[:, 0], choices[:, 0]])
        self._missing_flags = numbers[:, 2]
        self._choice_blocks = np.unique(choices[:, 1], return_inverse=True)[1]
        self.num_outputs = len(self._features)
        self._output_of_feature = np.full(input_shape[-1], self.num_outputs)
        self._output_of_feature[self._features] = np.arange(self.num_outputs)
        self.numbers.build((None, len(numbers)))

    def _log_softmax_by_block(self, logits: tf.Tensor) -> tf.Tensor:
        logits = tf.transpose(tf.clip_by_value(logits, -30, 30))
        blocks = int(self._choice_blocks.max(initial=0)) + 1
        totals = tf.math.unsorted_segment_sum(tf.exp(logits), self._choice_blocks, blocks)
        return tf.transpose(logits - tf.math.log(tf.gather(totals, self._choice_blocks)))

    def log_prob(self, x: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        numbers, flags, choices = tf.split(tf.gather(x, self._features, axis=1), self._sizes, 1)
        means, flag_logits, choice_logits = tf.split(outputs, self._sizes, axis=1)
        is_missing = tf.gather(x, np.maximum(self._missing_flags, 0), axis=1)
        is_present = tf.where(self._missing_flags < 0, 1.0, 1 - is_missing)
        pieces = (
            is_present * self.numbers.log_densities(numbers, means),
            flags * flag_logits - tf.nn.softplus(flag_logits),
            choices * self._log_softmax_by_block(choice_logits),
        )
        return tf.add_n([tf.reduce_sum(piece, axis=1) for piece in pieces])

    def mean(self, outputs: tf.Tensor) -> tf.Tensor:
        means, flag_logits, choice_logits = tf.split(outputs, self._sizes, axis=1)
        shares = tf.exp(self._log_softmax_by_block(choice_logits))
        pieces = [means, tf.sigmoid(flag_logits), shares, tf.zeros_like(outputs[:, :1])]
        return tf.gather(tf.concat(pieces, axis=1), self._output_of_feature, axis=1)


LIKELIHOODS = {"bernoulli": Bernoulli, "gaussian": Gaussian, "multinomial": Multinomial}

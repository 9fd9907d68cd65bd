"""Present the Keras model as a `Generator`."""

from dataclasses import replace

import numpy as np
import tensorflow as tf

from tfcvae._cvae.gradients import KerasGradients
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._model.cards.base import Cards
from tfcvae._model.generator import Generator


class KerasPredictor(Generator):
    """This wraps a fitted model. A model that is trained further needs a new predictor."""

    def __init__(self, model: BaseCVAE, cards: Cards | None = None) -> None:
        """`cards` are those of a model of format 2, whose own layer can't give a term's points."""
        self.model, self.row_shape = model, model.row_shape or ()
        self.head, self.mixture, self.cards = model.head, model.mixture, cards
        if cards:
            self.head = replace(self.head, tree=cards.described(self.head.tree))

    def in_keras(self) -> BaseCVAE:
        return self.model

    @property
    def gradients(self) -> KerasGradients:
        return KerasGradients(self.model)

    def encode_batch(self, flat: np.ndarray) -> np.ndarray:
        return self.model.as_graph(self._posterior, flat).numpy()

    def decode_batch(self, codes: np.ndarray) -> np.ndarray:
        return self.model.as_graph(self.decoder_function, codes).numpy()

    def _posterior(self, flat: tf.Tensor) -> tf.Tensor:
        return tf.concat(self.model.posterior(tf.reshape(flat, [-1, *self.row_shape])), axis=1)

    def encoder_function(self, flat: tf.Tensor) -> tf.Tensor:
        """Return the encoder network's mean and scale side by side, without any stored cards."""
        return tf.concat(self.model.network(tf.reshape(flat, [-1, *self.row_shape])), axis=1)

    def decoder_function(self, codes: tf.Tensor) -> tf.Tensor:
        return self.model.likelihood.mean(self.model.decoder_outputs(codes))

"""The Keras model as a `Predictor`."""

import numpy as np
import tensorflow as tf

from tfcvae._cvae.gradients import KerasGradients
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._predictor.protocol import Predictor


class KerasPredictor(Predictor):
    """Of a fitted model. One that trains on needs a new predictor."""

    def __init__(self, model: BaseCVAE) -> None:
        self.model, self.row_shape = model, model.row_shape or ()
        self.head, self.mixture = model.head, model.mixture

    @property
    def gradients(self) -> KerasGradients:
        return KerasGradients(self.model)

    def encode_batch(self, flat: np.ndarray) -> np.ndarray:
        return self.model.as_graph(self.encoder_function, flat).numpy()

    def decode_batch(self, codes: np.ndarray) -> np.ndarray:
        return self.model.as_graph(self.decoder_function, codes).numpy()

    def encoder_function(self, flat: tf.Tensor) -> tf.Tensor:
        return tf.concat(self.model.posterior(tf.reshape(flat, [-1, *self.row_shape])), axis=1)

    def decoder_function(self, codes: tf.Tensor) -> tf.Tensor:
        return self.model.likelihood.mean(self.model.decoder_outputs(codes))

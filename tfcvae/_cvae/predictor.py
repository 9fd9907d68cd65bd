"""Present the Keras model as a `Generator`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import tensorflow as tf

from tfcvae._cvae.encoders.inspection import layers_of
from tfcvae._cvae.encoders.local import LocalEncoder
from tfcvae._cvae.gradients import KerasGradients
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._model.cards.base import Cards
from tfcvae._model.evidence import MapReader
from tfcvae._model.generator import Generator
from tfcvae._model.redrawing import Redrawer


class KerasPredictor(Generator):
    """This wraps a fitted model. A model that is trained further needs a new predictor."""

    def __init__(self, model: BaseCVAE, cards: Cards | None = None) -> None:
        """`cards` are those of a model of format 2, whose own layer can't give a term's points."""
        self.model, self.row_shape = model, model.row_shape or ()
        self.head, self.mixture, self.cards = model.head, model.mixture, cards
        if cards:
            self.head = replace(self.head, tree=cards.described(self.head.tree))
        if model.has_maps:
            own = [
                each.sight for each in layers_of(model.encoder) if isinstance(each, LocalEncoder)
            ]
            sight, absences = max(own or model.sight or [0]), model.evidence.absences.numpy() > 0
            self.maps = MapReader(self._points, model.evidence.grid, sight, absences)

    @property
    def redrawer(self) -> Redrawer | None:  # type: ignore[override]
        return None if self.model.flow is None else self.model.flow.redrawer()

    def in_keras(self) -> BaseCVAE:
        return self.model

    @property
    def gradients(self) -> KerasGradients:
        return KerasGradients(self.model)

    def encode_batch(self, flat: np.ndarray) -> np.ndarray:
        return self._run(self._posterior, flat)

    def decode_batch(self, codes: np.ndarray) -> np.ndarray:
        return self._run(self.decoder_function, codes)

    def _run(self, function: Callable[[tf.Tensor], tf.Tensor], rows: np.ndarray) -> np.ndarray:
        """A lone row goes twice, since without AVX-512 oneDNN convolves one 100 times as slowly."""
        given = np.repeat(rows, 2, axis=0) if len(rows) == 1 else rows
        return self.model.as_graph(function, given).numpy()[: len(rows)]

    def _posterior(self, flat: tf.Tensor) -> tf.Tensor:
        return tf.concat(self.model.posterior(tf.reshape(flat, [-1, *self.row_shape])), axis=1)

    def encoder_function(self, flat: tf.Tensor) -> tf.Tensor:
        """Return the encoder network's mean and scale side by side, without any stored cards."""
        return tf.concat(self.model.network(tf.reshape(flat, [-1, *self.row_shape])), axis=1)

    def _points(self, flat: np.ndarray) -> np.ndarray:
        return self._run(self.maps_function, flat)

    def maps_function(self, flat: tf.Tensor) -> tf.Tensor:
        return self.model.flat(self.model.cell_points(tf.reshape(flat, [-1, *self.row_shape])))

    def decoder_function(self, codes: tf.Tensor) -> tf.Tensor:
        return self.model.likelihood.mean(self.model.decoder_outputs(codes))

"""Freeze a model's two networks as LiteRT graphs, for a run's predictor."""

import math
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tfcvae._cvae.predictor import KerasPredictor
from tfcvae._files import without_standard_error
from tfcvae._predictor.saved import save_predictor


def export_predictor(predictor: KerasPredictor, folder: Path) -> None:
    encoder = _converted(predictor.encoder_function, math.prod(predictor.row_shape))
    decoder = _converted(predictor.decoder_function, predictor.model.latent_dim)
    save_predictor(folder, predictor, encoder=encoder, decoder=decoder)


def _converted(function: Callable[[tf.Tensor], tf.Tensor], width: int) -> bytes:
    graph = tf.function(function, autograph=False).get_concrete_function(
        tf.TensorSpec((None, width))
    )
    with without_standard_error():  # The converter advises a slower way, through a SavedModel.
        frozen = convert_variables_to_constants_v2(graph)
        return tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert()

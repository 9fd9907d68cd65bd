"""Freeze a model's networks as LiteRT graphs, for a run's predictor or for a device."""

import math
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.lite.python.convert_phase import ConverterError

from tfcvae._cvae.conversion import converted
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._cvae.predictor import KerasPredictor
from tfcvae._errors import InputError, notice
from tfcvae._export.tensorflow.card_layer import CardLayer
from tfcvae._model import saved
from tfcvae._model.generator import MOST_LOG_ODDS, probit_of_odds
from tfcvae._model.saved import save_generator

_STEPS_A_POINT = 128
_TOLERANCE = 1e-3  # as a share of the largest value


def export_predictor(predictor: KerasPredictor, folder: Path) -> None:
    size = math.prod(predictor.row_shape)
    graphs = {
        "encoder": converted(predictor.encoder_function, size),
        "decoder": converted(predictor.decoder_function, predictor.model.latent_dim),
    }
    if predictor.maps:
        graphs["maps"] = converted(predictor.maps_function, size)
    save_generator(folder, predictor, graphs)


def export_or_fall_back(predictor: KerasPredictor, folder: Path) -> None:
    """Without its graphs, a run answers through `model.keras`. A user's layers may need that."""
    try:
        export_predictor(predictor, folder)
        _check_agrees(predictor, folder)
    except (OSError, MemoryError):
        raise
    except Exception:  # The converter and the interpreter each fail in their own ways.
        (folder / saved.FILE).unlink(missing_ok=True)
        notice(
            "LiteRT can't run this model's layers, so the run will answer through Keras. The "
            "answers are the same, but each command takes some seconds to start."
        )


def _check_agrees(predictor: KerasPredictor, folder: Path) -> None:
    """A graph may convert, and then fail on a batch of several rows or give other values."""
    with np.load(folder / saved.FILE) as arrays:
        frozen = saved.SavedGenerator(arrays, lambda: predictor)
    codes = predictor.mixture.draw(np.full(3, -1), np.random.default_rng(0)).astype(np.float32)
    rows = predictor.decode(codes)
    pairs = (frozen.decode(codes), rows), (frozen.encode(rows), predictor.encode(rows))
    for ours, theirs in pairs:
        if not np.allclose(ours, theirs, atol=_TOLERANCE * np.abs(theirs).max()):
            raise ValueError("The converted graph gives other values.")


def whole_encoder(model: BaseCVAE) -> bytes:
    """The graph maps flat rows to the mean and the scale, and holds a stored model's cards."""
    layer = None if model.scorecards is None else _in_float32(model.scorecards)

    def encode(flat: tf.Tensor) -> tf.Tensor:
        both = model.network(tf.reshape(flat, [-1, *(model.row_shape or ())]))
        if layer is None:
            return tf.concat(both, axis=1)
        mean, scale = (half[:, model.card_count :] for half in both)
        cards = _probit_of_odds(layer(flat))
        scale = tf.pad(scale, [(0, 0), (model.card_count, 0)], constant_values=1)
        return tf.concat([cards, mean, scale], axis=1)

    try:
        return converted(encode, math.prod(model.row_shape or ()))
    except ConverterError as error:
        raise InputError("LiteRT can't convert this encoder. Use --format savedmodel.") from error


def _in_float32(layer: CardLayer) -> CardLayer:
    """Words' weights are float64, which LiteRT can't multiply."""
    tables = {each.name: each.numpy() for each in layer.weights}
    narrow = {
        name: each.astype(np.float32) for name, each in tables.items() if each.dtype == np.float64
    }
    return layer.holding(tables | narrow)


def _probit_of_odds(log_odds: tf.Tensor) -> tf.Tensor:
    """LiteRT has no error function, so this interpolates a table, to within 1e-6."""
    table = probit_of_odds(np.arange(MOST_LOG_ODDS * _STEPS_A_POINT + 2) / _STEPS_A_POINT)
    place = tf.minimum(tf.abs(log_odds), MOST_LOG_ODDS) * _STEPS_A_POINT
    low, rise = (
        tf.gather(np.float32(each), tf.cast(place, tf.int32)) for each in (table, np.diff(table))
    )
    size = low + (place - tf.floor(place)) * rise
    return tf.where(log_odds < 0, -size, size)

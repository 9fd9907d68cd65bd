"""Open the encoder that `train --encoder FILE.keras` names, and suit the rows to it."""

from collections.abc import Sequence
from dataclasses import replace

import keras

from tfcvae._cvae.encoders.calling import EncoderInput
from tfcvae._errors import InputError, printable
from tfcvae._keras.loading import open_keras_file


def open_encoder(path: str) -> keras.Model:
    encoder = open_keras_file(path, compile=False)
    if hasattr(encoder, "ddt"):
        raise InputError(
            f"{printable(path)} holds a whole CVAE. Make a run of it with tfcvae.save_run, or save "
            "its `encoder` alone."
        )
    last = encoder.layers[-1] if encoder.layers else None
    if isinstance(last, keras.layers.Softmax) or (
        getattr(last, "activation", None) is keras.activations.softmax
    ):
        raise InputError(
            f"{printable(path)} ends in a softmax, and an encoder must give features. Save it "
            "without its last layer: keras.Model(model.inputs, model.layers[-2].output)."
        )
    return encoder


def for_images(given: EncoderInput, encoder: keras.Model, shape: Sequence[int]) -> EncoderInput:
    """Have images of `shape` converted to the size and the channels that the encoder declares."""
    inputs: list[keras.KerasTensor] = getattr(encoder, "inputs", None) or []
    declared = tuple(inputs[0].shape[1:]) if len(inputs) == 1 else ()
    if len(declared) < 2 or declared[2:] not in ((), (1,), (3,)):
        return given
    wanted = tuple(side or own for side, own in zip(declared, shape, strict=False))
    return given if wanted == tuple(shape) else replace(given, shape=wanted)

"""Open a saved C+VAE."""

from os import PathLike

import keras

import tfcvae._cvae.cvae  # noqa: F401  Keras finds a registered class only once it is imported.
from tfcvae._keras.loading import open_keras_file


def load_model(path: str | PathLike[str], **options: object) -> keras.Model:
    """Open a `.keras` file, in safe mode. `options` go to `keras.saving.load_model`."""
    return open_keras_file(path, **options)

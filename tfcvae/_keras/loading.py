"""Open a `.keras` file, with a clear error where that fails."""

import zipfile
from os import PathLike
from pathlib import Path

import keras
import tensorflow as tf

from tfcvae._errors import InputError


def open_keras_file(path: str | PathLike[str], **options: object) -> keras.Model:
    """Open a `.keras` file, in safe mode. `options` go to `keras.saving.load_model`."""
    path = Path(path)
    if not path.is_file():
        hint = " For a run folder, use load_run." if path.is_dir() else ""
        raise InputError(f"{path} is not a file.{hint}")
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a whole .keras file. Copy it again, or train again.")
    try:
        return keras.saving.load_model(path, **options)
    except tf.errors.ResourceExhaustedError:
        raise
    except Exception as error:  # Keras, h5py and zipfile each report damage in their own way.
        raise InputError(f"{path} can't be opened: {error}") from error

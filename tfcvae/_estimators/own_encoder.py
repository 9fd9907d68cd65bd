"""Let `CVAEClassifier` take a Keras model as its encoder, and images as Keras loads them."""

import contextlib
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tfcvae._data.images.pixel_scale import LEAST_WHITE
from tfcvae._errors import InputError
from tfcvae._settings.model import is_keras_file

_FILE = "encoder.keras"


@contextlib.contextmanager
def as_flag(encoder: Any) -> Iterator[str | None]:
    """Give `encoder` as `--encoder` takes it. A model goes through a file, so a copy is trained."""
    if encoder is None or isinstance(encoder, str | Path):
        yield None if encoder is None else str(encoder)
        return
    if not (hasattr(encoder, "save") and hasattr(encoder, "layers")):
        raise InputError(
            f"encoder must be a name or a Keras model, not a {type(encoder).__name__}."
        )
    with tempfile.TemporaryDirectory() as folder:
        with warnings.catch_warnings(action="ignore"):  # Keras warns of a model that isn't built.
            encoder.save(path := str(Path(folder, _FILE)))
        yield path


def without_place(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Name an encoder's file without its folder, which may have been a temporary one."""
    encoder = settings.get("encoder")
    return {**settings, **({"encoder": Path(str(encoder)).name} if is_keras_file(encoder) else {})}


def whole_pixels(X: Any) -> Any:
    """Round resized images from 0 to 255, whose fractions would make them pass for features."""
    is_shaped = isinstance(X, np.ndarray) and X.dtype.kind == "f" and X.shape[3:] in ((1,), (3,))
    return np.rint(X) if is_shaped and X.min() >= 0 and LEAST_WHITE <= X.max() < 255.5 else X

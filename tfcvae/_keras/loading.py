"""Open a `.keras` file in safe mode, with a clear error where that fails."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path

import keras
import tensorflow as tf

from tfcvae._errors import InputError, printable

_IMPORTED_BY_KERAS = ("keras", "keras_hub")
_DECORATOR = "@keras.saving.register_keras_serializable()"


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
        cause = str(error)
        with suppress(Exception), zipfile.ZipFile(path) as archive:
            if "Could not locate" in cause or "safe_mode" in cause:
                cause = why_unloadable(json.loads(archive.read("config.json"))) or cause
        raise InputError(f"{path} can't be opened: {cause}") from error


def why_unloadable(config: object) -> str:
    """Say what a model's config holds that Keras can't find or won't run, or return ""."""
    for entry in _objects_in(config):
        kind, module = entry["class_name"], str(entry.get("module") or "keras")
        if kind == "__lambda__":
            return (
                "It holds a Python lambda, which Keras's safe mode won't load. Write a layer or a "
                f"named function in its place, and put {_DECORATOR} above that."
            )
        name = str(entry["config"] if kind == "function" else entry.get("registered_name") or kind)
        packages = module.partition(".")[0], name.partition(">")[0]
        is_keras = packages[1] in _IMPORTED_BY_KERAS or (
            packages[0] in _IMPORTED_BY_KERAS and ">" not in name
        )
        if is_keras or keras.saving.get_registered_object(name) is not None:
            continue
        if ">" in name:
            return (
                f"It holds {printable(name)}, which this process hasn't registered. Use it from "
                "Python, after you import the module that defines it."
            )
        return (
            f"It holds {printable(name)}, which isn't registered with Keras. Put {_DECORATOR} "
            "above its definition, and build and save the model again."
        )
    return ""


def _objects_in(config: object) -> Iterator[dict[str, object]]:
    if isinstance(config, dict):
        if {"class_name", "config"} <= set(config):
            yield config
        config = list(config.values())
    if isinstance(config, list | tuple):
        for each in config:
            yield from _objects_in(each)

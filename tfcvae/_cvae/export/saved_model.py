"""The SavedModel that TF Serving loads."""

import errno
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from tfcvae._cvae.devices import tell_of_tf32
from tfcvae._cvae.export.images import decoded_images
from tfcvae._cvae.export.rewriting import FINGERPRINT, GRAPH, fit_to_server
from tfcvae._cvae.export.staging import staged
from tfcvae._cvae.export.table import Columns, standardised
from tfcvae._cvae.export.tree import integral_and_leaf
from tfcvae._cvae.export.warm_up import write_warm_up
from tfcvae._data import Schema
from tfcvae._tree.axis import NONE, Tree

if TYPE_CHECKING:
    from tfcvae._cvae.model.core import BaseCVAE

# How a signature's raw inputs become the model's tensor, and what those inputs are.
Entrance = tuple[Callable[..., tf.Tensor], list[tf.TensorSpec]]


def export_saved_model(model: "BaseCVAE", folder: Path, schema: Schema | None = None) -> None:
    """Without a `schema` the input is the model's own tensor, and classes are named by number."""
    tree = model.tree.named(schema.classes if schema else ())
    archive = keras.export.ExportArchive()
    archive.track(model)
    entrances = _entrances(model, schema, archive)
    for name, (prepare, specs) in entrances.items():
        archive.add_endpoint(name, _joined(prepare, partial(_answer, model, tree)), specs)
    prepare, specs = entrances["serving_default"]
    archive.add_endpoint("encode", _joined(prepare, partial(_encode, model)), specs)
    codes = tf.TensorSpec((None, model.latent_dim), tf.float32, "codes")
    archive.add_endpoint("decode", lambda codes: _decode(model, schema, codes), [codes])
    if schema is None:
        # What Keras's own exports have, and `keras.layers.TFSMLayer` calls.
        archive.add_endpoint("serve", lambda x: model(x), specs)
    tell_of_tf32()
    try:
        with staged(folder, markers=(GRAPH, FINGERPRINT)) as new:
            archive.write_out(str(new), verbose=False)
            # A bare model's encoder may be of any size.
            graph = fit_to_server(new, may_leave_gpu=schema is not None)
            write_warm_up(new, graph.signature_def)
    except tf.errors.OpError as error:
        is_full = isinstance(error, tf.errors.ResourceExhaustedError)
        raise OSError(errno.ENOSPC if is_full else errno.EIO, error.message) from error


def _joined(prepare: Callable[..., tf.Tensor], then: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs: then(prepare(*inputs))


def _entrances(model: "BaseCVAE", schema: Schema | None, archive: Any) -> dict[str, Entrance]:
    if schema and schema.columns:
        columns = Columns(schema)
        for table in columns.tables.values():
            archive.track(table)
        strings = {"serving_strings": (columns, columns.specs(all_strings=True))}
        return {
            "serving_default": (columns, columns.specs()),
            **(strings if schema.kind == "table" else {}),
        }
    shape, from_pixels = model.row_shape or (), tf.identity
    if schema and schema.backbone:
        shape, from_pixels = schema.shape, schema.extractor.network
        archive.track(from_pixels)
    elif model.accepts.dtype != "uint8":
        prepare = partial(standardised, schema) if schema else tf.identity
        return {"serving_default": (prepare, [tf.TensorSpec((None, *shape), name="features")])}
    pixels = tf.TensorSpec((None, *shape), tf.uint8, "images")
    entrances: dict[str, Entrance] = {"serving_default": (from_pixels, [pixels])}
    if len(shape) >= 2 and shape[2:] in ((), (1,), (3,)):
        files = tf.TensorSpec((None,), tf.string, "image_bytes")
        entrances["serving_bytes"] = (_joined(partial(decoded_images, shape), from_pixels), [files])
    return entrances


def _answer(model: "BaseCVAE", tree: Tree, x: tf.Tensor) -> dict[str, tf.Tensor]:
    integral, position = integral_and_leaf(model, tree, model.scaled(x))
    probabilities = model.calibrated(integral, tf.gather(tree.label[tree.leaves], position))
    paths = np.full((len(tree.leaves), tree.depth + 1), NONE)
    for path, nodes in zip(paths, map(tree.path, tree.leaves), strict=True):
        path[: len(nodes)] = nodes
    names = [tree.class_names[label] for label in tree.label[tree.leaves]]
    kinds = {"leaf_name": tf.gather(list(tree.leaf_names.values()), position)}
    return {
        **(kinds if tree.has_kinds else {}),
        "prediction": tf.gather(names, position),
        "probabilities": probabilities,
        "confidence": tf.reduce_max(probabilities, axis=1),
        "leaf": tf.gather(tree.leaves, position),
        "path": tf.gather(paths, position),
    }


def _encode(model: "BaseCVAE", x: tf.Tensor) -> dict[str, tf.Tensor]:
    mean, scale = model.posterior(model.scaled(x))
    return {"mean": mean, "scale": scale}


def _decode(model: "BaseCVAE", schema: Schema | None, codes: tf.Tensor) -> dict[str, tf.Tensor]:
    """Pixels and arrays come back as they are sent; anything else as the model's tensor."""
    expected = model.expected_input(model.decoder_outputs(codes))
    if model.accepts.dtype == "uint8":
        return {"images": tf.saturate_cast(tf.round(255 * expected), tf.uint8)}
    if schema and schema.kind == "features":
        mean, scale = schema.moments
        expected = expected * scale + mean
    return {"features": expected}

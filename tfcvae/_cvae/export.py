"""The SavedModel that TF Serving loads."""

from pathlib import Path
from typing import TYPE_CHECKING

import keras
import numpy as np
import tensorflow as tf

from tfcvae._tree.axis import NONE, Tree

if TYPE_CHECKING:
    from tfcvae._cvae.core import Core
    from tfcvae._data import Schema


def export_saved_model(model: "Core", folder: Path, schema: "Schema | None" = None) -> None:
    """Without a `schema` the input is the model's own tensor, and classes are named by number."""
    tree = model.tree.named(schema.classes if schema else ())
    accepts = model.accepts
    name = "images" if accepts.dtype == "uint8" else "features"
    spec = tf.TensorSpec((None, *(accepts.shape or ())), accepts.dtype or "float32", name)
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serving_default", lambda x: _answer(model, tree, x), [spec])
    # What `keras.layers.TFSMLayer` and Keras's own exports call.
    archive.add_endpoint("serve", lambda x: model(x), [spec])
    archive.write_out(str(folder), verbose=False)


def _answer(model: "Core", tree: Tree, x: tf.Tensor) -> dict[str, tf.Tensor]:
    mean, scale = model.posterior(model.scaled(x))
    probabilities, position = model.probabilities(mean, scale), model.ddt.route(mean)
    paths = np.full((len(tree.leaves), tree.depth + 1), NONE)
    for path, nodes in zip(paths, map(tree.path, tree.leaves), strict=True):
        path[: len(nodes)] = nodes
    names = [tree.class_names[label] for label in tree.label[tree.leaves]]
    return {
        "prediction": tf.gather(names, position),
        "probabilities": probabilities,
        "confidence": tf.reduce_max(probabilities, axis=1),
        "leaf": tf.gather(tree.leaves, position),
        "path": tf.gather(paths, position),
    }

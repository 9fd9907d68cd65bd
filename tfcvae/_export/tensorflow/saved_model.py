"""The SavedModel that TF Serving loads."""

import errno
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import keras
import numpy as np
import tensorflow as tf

from tfcvae._data import Schema
from tfcvae._export.tensorflow.cards import ServedCards
from tfcvae._export.tensorflow.evidence import evidence_outputs
from tfcvae._export.tensorflow.modalities import (
    arrays,
    backbone,
    images,
    parts,
    sentences,
    table,
    text,
)
from tfcvae._export.tensorflow.rewriting import FINGERPRINT, GRAPH, fit_to_server
from tfcvae._export.tensorflow.serving import Answer, Entered, Outputs, Serving, Tensors, flattened
from tfcvae._export.tensorflow.staging import staged
from tfcvae._export.tensorflow.tree import probabilities_and_leaf
from tfcvae._export.tensorflow.warm_up import write_warm_up
from tfcvae._keras.devices import tell_of_tf32
from tfcvae._model.predictor import Predictor
from tfcvae._model.trees.axis import NONE, Tree

if TYPE_CHECKING:
    from tfcvae._cvae.model.core import BaseCVAE

_MODALITIES: dict[str, Callable[..., Serving]] = {
    "table": table.serving,
    "text": text.serving,
    "sentences": sentences.serving,
    "images": images.serving,
    "backbone": backbone.serving,
    "parts": parts.serving,
    "features": arrays.serving,
}


def export_saved_model(
    model: "BaseCVAE | None",
    folder: Path,
    schema: Schema | None = None,
    *,
    predictor: Predictor | None = None,
    outputs: Sequence[Outputs] = (),
) -> None:
    """Write a C+VAE, or with no `model` the cards of the `predictor` alone.

    Without a `schema` the input is the model's own tensor, and the class names are its own too.
    `outputs` are added to every answer but that of `serving_fast`.
    """
    source = predictor or model
    assert source is not None
    tree, serving = (
        source.tree.named(schema.classes if schema else source.tree.names),
        serving_of(model, schema),
    )
    cards = ServedCards(predictor.cards) if predictor and predictor.cards else None
    resources = [model, cards and cards.layer, *serving.resources]
    if cards and serving.reasons:
        reasons, layers = serving.reasons(cards)
        outputs, resources = (reasons, *outputs), [*resources, *layers]
    if model is not None and model.has_maps:
        outputs = (evidence_outputs, *outputs)
    archive = keras.export.ExportArchive()
    for resource in resources:
        if resource is not None:
            archive.track(resource)
    answer = partial(_answer, model, cards, tree)
    endpoints = {name: (entrance, outputs) for name, entrance in serving.entrances.items()}
    endpoints["serving_fast"] = serving.entrances["serving_default"], ()
    for name, ((prepare, specs), further) in endpoints.items():
        signature = _joined(prepare, partial(answer, further))
        archive.add_endpoint(name, traced(signature, specs) if model is None else signature, specs)
    prepare, specs = serving.entrances["serving_default"]
    if model is not None:
        archive.add_endpoint("encode", _joined(prepare, partial(_encode, model)), specs)
        codes = tf.TensorSpec((None, model.latent_dim), tf.float32, "codes")
        archive.add_endpoint("decode", lambda codes: _decode(model, serving, codes), [codes])
    if model is not None and schema is None:
        # Keras's own exports have this signature, and `keras.layers.TFSMLayer` calls it.
        archive.add_endpoint("serve", lambda x: model(x), specs)
    # A bare model's encoder may be of any size, so its products stay on a GPU.
    write_archive(archive, folder, may_leave_gpu=schema is not None)


def write_archive(
    archive: keras.export.ExportArchive,
    folder: Path,
    *,
    may_leave_gpu: bool,
    never_blank: Sequence[str] = (),
) -> None:
    """`never_blank` names the inputs that refuse a missing cell."""
    tell_of_tf32()
    try:
        with staged(folder, markers=(GRAPH, FINGERPRINT)) as new:
            archive.write_out(str(new), verbose=False)
            graph = fit_to_server(new, may_leave_gpu=may_leave_gpu)
            write_warm_up(new, graph.signature_def, never_blank)
    except tf.errors.OpError as error:
        is_full = isinstance(error, tf.errors.ResourceExhaustedError)
        raise OSError(errno.ENOSPC if is_full else errno.EIO, error.message) from error


def serving_of(model: "BaseCVAE | None", schema: Schema | None) -> Serving:
    if schema is not None:
        return _MODALITIES[schema.modality](schema)
    assert model is not None
    return (images.bare if model.accepts.dtype == "uint8" else arrays.bare)(model.row_shape or ())


def _joined(
    prepare: Callable[..., Entered], then: Callable[..., Tensors]
) -> Callable[..., Tensors]:
    def signature(*inputs: tf.Tensor) -> Tensors:
        entered = prepare(*inputs)
        x, extras = entered if isinstance(entered, tuple) else (entered, {})
        return then(x, extras, inputs)

    return signature


def traced(
    signature: Callable[..., Tensors], specs: Sequence[tf.TensorSpec]
) -> Callable[..., Tensors]:
    """Saving traces each endpoint twice, and this makes both traces one call of the same graph.

    A network needs the second trace, since its variables may be spread over several devices.
    """
    graph = tf.function(signature, autograph=False).get_concrete_function(*specs)
    return lambda *inputs: graph(*inputs)


def _answer(
    model: "BaseCVAE | None",
    cards: ServedCards | None,
    tree: Tree,
    outputs: Sequence[Outputs],
    x: tf.Tensor,
    extras: Tensors,
    inputs: tuple[tf.Tensor, ...],
) -> Tensors:
    x = x if model is None else model.scaled(x)
    totals = cards.layer.totals(flattened(x)) if cards else None
    if model is None:
        assert cards is not None
        probabilities, position = cards.probabilities_and_leaf(tree, totals)
    else:
        probabilities, position = probabilities_and_leaf(model, tree, x)
    answer = Answer(
        model=model,
        cards=cards,
        tree=tree,
        inputs=inputs,
        x=x,
        extras=extras,
        position=position,
        labels=tf.gather(tree.label[tree.leaves], position),
        probabilities=probabilities,
        totals=totals,
    )
    return {name: value for each in (_decision, *outputs) for name, value in each(answer).items()}


def _decision(answer: Answer) -> Tensors:
    tree, position, probabilities = answer.tree, answer.position, answer.probabilities
    paths = np.full((len(tree.leaves), tree.depth + 1), NONE)
    for path, nodes in zip(paths, map(tree.path, tree.leaves), strict=True):
        path[: len(nodes)] = nodes
    names = [tree.class_names[label] for label in tree.label[tree.leaves]]
    kinds = {"leaf_name": tf.gather(list(tree.leaf_names.values()), position)}
    return {
        **(kinds if tree.has_kinds else {}),
        **(answer.cards.score(answer.totals) if answer.cards else {}),
        "prediction": tf.gather(names, position),
        "probabilities": probabilities,
        "confidence": tf.gather(probabilities, answer.labels, batch_dims=1),
        "leaf": tf.gather(tree.leaves, position),
        "path": tf.gather(paths, position),
    }


def _encode(model: "BaseCVAE", x: tf.Tensor, *_: object) -> Tensors:
    mean, scale = model.posterior(model.scaled(x))
    return {"mean": mean, "scale": scale}


def _decode(model: "BaseCVAE", serving: Serving, codes: tf.Tensor) -> Tensors:
    return serving.decode(model.expected_input(model.decoder_outputs(codes)))

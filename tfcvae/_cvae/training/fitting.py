"""What `CVAE.fit` does before Keras takes over: check, split, sample, build, and add the refit."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from tfcvae._batches import dense
from tfcvae._cvae.allocator import keep_freed_memory
from tfcvae._cvae.model.inputs import UNLABELLED, class_weights, is_array
from tfcvae._cvae.training.feeding import Arrays, Feed, sample_stream, with_class_weights
from tfcvae._cvae.training.refit import TreeRefit
from tfcvae._cvae.training.sample import Sample
from tfcvae._cvae.unlabelled.pseudo_labels import PseudoLabeller
from tfcvae._errors import InputError
from tfcvae._settings.checks import check_count, check_number
from tfcvae._settings.model import repays_pseudo_labels

if TYPE_CHECKING:
    from tfcvae._cvae.cvae import CVAE

KERAS_BATCH_SIZE = 32
# Nothing is learned from these batches, so they are as large as is quick.
INFERENCE_BATCH_SIZE = 256


def bind_arguments(method: Callable[..., Any], *args: Any, **kwargs: Any) -> dict[str, Any]:
    """A Keras method's arguments by name, with its own defaults filled in."""
    bound = inspect.signature(method).bind(None, *args, **kwargs)
    bound.apply_defaults()
    return {name: value for name, value in bound.arguments.items() if name != "self"}


def prepare_fit(model: "CVAE", given: dict[str, Any]) -> tuple[TreeRefit, dict[str, Any]]:
    """From the arguments of `fit`, a refit that holds its samples, and the arguments for Keras."""
    keep_freed_memory()
    arguments = dict(given)
    others = keras.tree.flatten(given["callbacks"] or [])
    refit = next((each for each in others if isinstance(each, TreeRefit)), None) or TreeRefit()
    # First, so that every other callback sees the refitted tree.
    arguments["callbacks"] = [refit, *(each for each in others if each is not refit)]

    feed = Feed(model.accepts, class_weights(given["class_weight"], model.num_classes))
    leaves, labeller = refit.leaves_needed(model.num_classes), None
    if is_array(given["x"]):
        training, labeller = _take_arrays(model, arguments, feed, refit)
    elif refit.method == "hierarchy" and leaves > model.num_classes:
        raise InputError("Kinds are found among rows that can be read again: pass arrays.")
    else:
        training = _take_stream(model, arguments, feed, refit.sample_size)
    if not (labeller and labeller.clusters):
        _check_classes(training)
    first = dense(training.x[:1])
    feed = replace(feed, spec=replace(feed.spec, shape=first.shape[1:], dtype=first.dtype.name))
    validation = _take_validation(model, arguments, feed, refit.sample_size)

    model.build_for(first.shape[1:], first.dtype.name, leaves)
    if refit.method == "hierarchy" and leaves > model.ddt.max_leaves:
        raise InputError(
            f"This model has room for {model.ddt.max_leaves} leaves. For {leaves}, make one with "
            f"CVAE(max_leaves={leaves})."
        )
    if not model.optimizer.built:  # else its variables are made in a first trace of the step
        with model.distribute_strategy.scope():
            model.optimizer.build(model.trainable_variables)
    refit.set_data(training, validation, labeller)
    return refit, {**arguments, "y": None, "sample_weight": None, "validation_split": 0.0}


def _take_arrays(
    model: "CVAE", arguments: dict[str, Any], feed: Feed, refit: TreeRefit
) -> tuple[Sample, PseudoLabeller | None]:
    x, y, weights = arguments["x"], arguments["y"], arguments["sample_weight"]
    arrays = Arrays.checked(x, y, weights, feed.spec, feed.num_classes)
    if arguments["validation_split"] and arguments["validation_data"] is None:
        check_number("validation_split", arguments["validation_split"], below=1)
        arrays, held = arrays.split(arguments["validation_split"])
        if len(held.labels):
            arguments["validation_data"] = (held.x, held.y, held.weights)
    arrays = arrays.weighted(feed.class_weights)

    def seed() -> list[int]:
        return [model.seed, int(model.optimizer.iterations.numpy())]

    batch_size = arguments["batch_size"] or KERAS_BATCH_SIZE
    check_count("batch_size", batch_size)
    labeller = _labeller(model, arrays, refit)
    dataset = arrays.for_training(batch_size, seed if arguments["shuffle"] else None, labeller)
    arguments.update(x=dataset, batch_size=None, shuffle=False, class_weight=None)
    sample = arrays.sample(num_classes=feed.num_classes, limit=refit.sample_size, seed=model.seed)
    return sample, labeller


def _labeller(model: "CVAE", arrays: Arrays, refit: TreeRefit) -> PseudoLabeller | None:
    is_hierarchy = refit.method == "hierarchy"
    leaves = refit.leaves_needed(model.num_classes) if is_hierarchy else 0
    has_kinds = leaves > model.num_classes or (is_hierarchy and model.has_kinds)
    unlabelled = int(np.sum(arrays.labels == UNLABELLED))
    if not (has_kinds or repays_pseudo_labels(unlabelled, len(arrays.labels))):
        return None
    labeller = PseudoLabeller(
        arrays.x,
        arrays.labels,
        classes=model.num_classes,
        leaves=leaves,
        most_nodes=refit.sample_size,
    )
    if labeller.clusters and leaves != model.num_classes:
        raise InputError(
            "No row has a label. To find clusters, set num_classes to their number, and leave "
            "TreeRefit's method and max_leaves as they are."
        )
    return labeller


def _take_stream(model: "CVAE", arguments: dict[str, Any], feed: Feed, limit: int) -> Sample:
    for name in ("y", "sample_weight"):
        if arguments[name] is not None:
            raise InputError(
                f"{name} goes with arrays. A data set yields (x, y) or (x, y, weights)."
            )
    if arguments["validation_split"]:
        raise InputError("validation_split goes with arrays. For a data set, pass validation_data.")
    stream, sample = sample_stream(
        arguments["x"], feed, steps=arguments["steps_per_epoch"], limit=limit, seed=model.seed
    )
    if isinstance(stream, tf.data.Dataset) and arguments["class_weight"]:
        stream, arguments["class_weight"] = with_class_weights(stream, feed), None
    can_shuffle = isinstance(stream, keras.utils.PyDataset) and stream.num_batches is not None
    arguments.update(x=stream, shuffle=arguments["shuffle"] and can_shuffle)
    return sample


def _take_validation(
    model: "CVAE", arguments: dict[str, Any], feed: Feed, limit: int
) -> Sample | None:
    """Class weights reach the sample, which calibrates, but as in Keras not the `val_` logs."""
    if arguments["validation_data"] is None:
        return None
    x, y, weights = keras.utils.unpack_x_y_sample_weight(arguments["validation_data"])
    try:
        if is_array(x):
            arrays = Arrays.checked(x, y, weights, feed.spec, feed.num_classes)
            data = arrays.in_order(arguments["validation_batch_size"] or INFERENCE_BATCH_SIZE)
            sample = arrays.weighted(feed.class_weights).sample(
                num_classes=feed.num_classes, limit=limit, seed=model.seed
            )
            if arrays.labels.max() == UNLABELLED:
                arguments["validation_data"] = data
                return None
        else:
            steps = arguments["validation_steps"]
            data, sample = sample_stream(x, feed, steps=steps, limit=limit, seed=model.seed)
    except InputError as error:
        raise InputError(f"In validation_data: {error}") from None
    arguments["validation_data"] = data
    return sample if len(sample.labels) else None


def _check_classes(training: Sample) -> None:
    present, absent = np.flatnonzero(training.class_rows), np.flatnonzero(training.class_rows == 0)
    if len(present) == 1:
        raise InputError(
            f"The training rows hold only one class ({present[0]}); a classifier needs two."
        )
    if len(absent):
        raise InputError(
            f"No training rows of weight above zero have class {', '.join(map(str, absent[:10]))}. "
            "Add some, or number the classes without gaps and lower num_classes."
        )

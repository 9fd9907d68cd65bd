"""Prepare `CVAE.fit` before Keras takes over: check, split, sample, build, and add the refit."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfcvae._batches import dense
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._cvae.model.defaults import FirstRows
from tfcvae._cvae.model.inputs import UNLABELLED, Extent, class_weights, is_array
from tfcvae._cvae.model.likelihoods import Likelihood
from tfcvae._cvae.training import preparing
from tfcvae._cvae.training.board import TreeBoard
from tfcvae._cvae.training.datasets import class_names_of
from tfcvae._cvae.training.feeding import Arrays, sample_stream, with_class_weights
from tfcvae._cvae.training.refit import TreeRefit
from tfcvae._cvae.training.sample import Sample, Sampler
from tfcvae._cvae.unlabelled.pseudo_labels import PseudoLabeller
from tfcvae._errors import InputError
from tfcvae._settings.checks import check_count, check_share
from tfcvae._settings.model import repays_pseudo_labels

KERAS_BATCH_SIZE = 32


def bind_arguments(
    method: Callable[..., object], *args: object, **kwargs: object
) -> dict[str, Any]:
    """Return a Keras method's arguments by name, with its own defaults filled in."""
    bound = inspect.signature(method).bind(None, *args, **kwargs)
    bound.apply_defaults()
    return {name: value for name, value in bound.arguments.items() if name != "self"}


class _EpochSeed(keras.callbacks.Callback):
    """This seeds an epoch's order by the steps before it, so that a resumed run repeats it.

    The steps are counted as the epoch begins. The rows are shuffled in a thread of tf.data's, and
    by then a step that runs on several devices may already have counted itself.
    """

    def __init__(self, model: BaseCVAE) -> None:
        super().__init__()
        self.set_model(model)
        self._steps = 0

    def on_epoch_begin(self, epoch: int, logs: object = None) -> None:
        self._steps = int(self.model.optimizer.iterations.numpy())

    def seed(self) -> list[int]:
        return [self.model.seed, self._steps]


class Fit:
    """This turns the arguments of `fit` into a `refit` with samples, and `arguments` for Keras."""

    def __init__(self, model: BaseCVAE, /, *args: object, **kwargs: object) -> None:
        self.arguments = arguments = bind_arguments(keras.Model.fit, *args, **kwargs)
        others = keras.tree.flatten(arguments["callbacks"] or [])
        self.refit = next((each for each in others if isinstance(each, TreeRefit)), TreeRefit())
        # The refit comes first, so that every other callback sees the refitted tree.
        arguments["callbacks"] = [self.refit, *(each for each in others if each is not self.refit)]
        self._model, self._spec, extent = model, model.accepts, Extent()
        if is_new := self._spec.dtype is None:  # Its rows decide which values it will take.
            self._spec = replace(self._spec, support=Likelihood.support, extent=extent)
        given = arguments["x"], arguments["validation_data"]
        names = class_names_of(model.class_names, model.num_classes, *given)
        self._class_weights = class_weights(arguments["class_weight"], model.num_classes)
        self._sampler = Sampler(model.num_classes, self.refit.sample_size, model.seed)
        leaves = self.refit.leaves_needed(model.num_classes)
        # Only a hierarchy grows leaves for kinds or clusters, and needs room for every one.
        self._leaves = leaves if self.refit.method == "hierarchy" else 0

        training, labeller = self._arrays() if is_array(arguments["x"]) else (self._stream(), None)
        if not (labeller and labeller.clusters):
            _check_classes(training)
        first = FirstRows(
            shape=tuple(training.x.shape[1:]),
            dtype=dense(training.x[:1]).dtype.name,
            extent=(extent.low, extent.high),
            rows=int(training.class_rows.sum()),
            has_plain_tree=labeller is None and self._leaves == model.num_classes,
        )
        if is_new:
            self._spec = preparing.spec_for(model, first)
        try:
            validation = self._validation()
        except InputError as error:
            raise InputError(f"In validation_data: {error}") from None
        if is_new:
            preparing.start(model, first, training.x, leaves)
        model.class_names, model.found_clusters = names, bool(labeller and labeller.clusters)
        is_weighted = np.ptp(self._class_weights[:-1]) > 0
        model.class_weights = tuple(self._class_weights[:-1].tolist()) if is_weighted else None
        if self._leaves > model.ddt.max_leaves:
            raise InputError(
                f"This model has room for {model.ddt.max_leaves} leaves. For {leaves}, make one "
                f"with CVAE(max_leaves={leaves})."
            )
        preparing.set_up_step(model)
        self._boards = [each for each in others if isinstance(each, TreeBoard)]
        for board in self._boards:
            board.sample = training
        self.refit.set_data(training, validation, labeller)
        arguments.update(y=None, sample_weight=None, validation_split=0.0)

    def end(self) -> None:
        """Take back the rows that the callbacks were lent."""
        self.refit.set_data(None, None)
        for board in self._boards:
            board.sample = None

    def _arrays(self) -> tuple[Sample, PseudoLabeller | None]:
        model, given = self._model, self.arguments
        arrays = Arrays.checked(given["x"], given["y"], given["sample_weight"], self._spec)
        if given["validation_split"] and given["validation_data"] is None:
            check_share("validation_split", given["validation_split"])
            arrays, held = arrays.split(given["validation_split"])
            if len(held.labels):
                given["validation_data"] = (held.x, held.y, held.weights)
        arrays, order = arrays.weighted(self._class_weights), _EpochSeed(model)
        given["callbacks"].append(order)
        batch_size = given["batch_size"] or KERAS_BATCH_SIZE
        check_count("batch_size", batch_size)
        labeller = self._labeller(arrays)
        dataset = arrays.for_training(
            batch_size, order.seed if given["shuffle"] else None, labeller
        )
        given.update(x=dataset, batch_size=None, shuffle=False, class_weight=None)
        # Rows to be clustered are sampled as one class. Each refit sorts them by its tree.
        labels = np.zeros_like(arrays.labels) if labeller and labeller.clusters else arrays.labels
        return self._sampler.of_arrays(arrays.x, labels, arrays.weights), labeller

    def _labeller(self, arrays: Arrays) -> PseudoLabeller | None:
        classes, unlabelled = self._model.num_classes, int(np.sum(arrays.labels == UNLABELLED))
        has_kinds = self._leaves > classes or (self._leaves and self._model.has_kinds)
        if not (has_kinds or repays_pseudo_labels(unlabelled, len(arrays.labels))):
            return None
        if unlabelled == len(arrays.labels) and self._leaves != classes:
            raise InputError(
                "No row has a label. To find clusters, set num_classes to their number, and leave "
                "TreeRefit's method and max_leaves as they are."
            )
        return PseudoLabeller(arrays.x, arrays.labels, self._leaves, self._sampler)

    def _stream(self) -> Sample:
        given = self.arguments
        if self._leaves > self._model.num_classes:
            raise InputError("Kinds are found among rows that can be read again: pass arrays.")
        for name in ("y", "sample_weight"):
            if given[name] is not None:
                raise InputError(
                    f"{name} goes with arrays. A data set yields (x, y) or (x, y, weights)."
                )
        if given["validation_split"]:
            raise InputError(
                "validation_split goes with arrays. For a data set, pass validation_data."
            )
        stream, sample = sample_stream(
            given["x"], given["steps_per_epoch"], self._spec, self._class_weights, self._sampler
        )
        if isinstance(stream, tf.data.Dataset) and given["class_weight"]:
            stream, given["class_weight"] = with_class_weights(stream, self._class_weights), None
        can_shuffle = isinstance(stream, keras.utils.PyDataset) and stream.num_batches is not None
        given.update(x=stream, shuffle=given["shuffle"] and can_shuffle)
        return sample

    def _validation(self) -> Sample | None:
        """Sample the validation rows, for calibration.

        Class weights reach the sample but, as in Keras, not the `val_` logs.
        """
        given = self.arguments
        if given["validation_data"] is None:
            return None
        x, y, weights = keras.utils.unpack_x_y_sample_weight(given["validation_data"])
        if is_array(x):
            arrays = Arrays.checked(x, y, weights, self._spec)
            given["validation_data"] = arrays.in_order(given["validation_batch_size"])
            weights = arrays.weighted(self._class_weights).weights
            sample = self._sampler.of_arrays(arrays.x, arrays.labels, weights)
        else:
            given["validation_data"], sample = sample_stream(
                x, given["validation_steps"], self._spec, self._class_weights, self._sampler
            )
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

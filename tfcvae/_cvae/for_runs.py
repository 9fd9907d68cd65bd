"""Put a `CVAE` that was fitted in Keras, and its data, into the forms that a run has."""

import math
import types
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, cast

import keras
import numpy as np
from scipy import sparse

from tfcvae._batches import RowArray, chunks
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._cvae.model.inputs import (
    UNLABELLED,
    as_rows,
    checked_labels,
    checked_weights,
    is_array,
    is_image_shape,
)
from tfcvae._cvae.training.datasets import class_names_of
from tfcvae._cvae.training.feeding import Batches, is_endless, read_batches
from tfcvae._data import Rows, Schema
from tfcvae._data.images.decoding import MOST_BYTES_HELD
from tfcvae._data.images.pixel_scale import UNIT, eight_bit
from tfcvae._data.names import canonical
from tfcvae._data.rows import row_numbers
from tfcvae._data.schema.modalities.arrays import ArraySchema
from tfcvae._data.schema.modalities.images import ImageSchema
from tfcvae._data.spool import Spool, SpooledArray
from tfcvae._errors import InputError
from tfcvae._keras.loading import why_unloadable


def reads_pixels(model: BaseCVAE) -> bool:
    accepts = model.accepts
    is_bounded = accepts.dtype == "uint8" or accepts.value_range or accepts.support == (0, 1)
    return bool(is_bounded) and is_image_shape(model.row_shape or ())


def schema_of(model: BaseCVAE) -> Schema:
    """Return the schema that hands rows to the model as they are."""
    shape = model.row_shape or ()
    classes = tuple(canonical(name) or name for name in model.tree.class_names)
    if reads_pixels(model):
        return ImageSchema(kind="images", shape=(*shape, 1)[:3], classes=classes)
    size, unit = math.prod(shape), 255.0 if model.accepts.dtype == "uint8" else 1.0
    mean, scale = (0.0,) * size, (unit,) * size
    return ArraySchema(kind="features", shape=shape, classes=classes, mean=mean, scale=scale)


def copy_for_run(model: BaseCVAE) -> BaseCVAE:
    """Return a copy with no optimizer, which takes the tensor of `schema_of(model)`.

    The copy is made as loading would make it, so what can't be loaded is refused here.
    """
    config, schema = None, schema_of(model)
    try:
        config = model.get_config()
        copy = type(model).from_config({**config, "dtype": "float32"})
    except (TypeError, ValueError, NotImplementedError) as error:
        cause = why_unloadable(config) or error
        raise InputError(f"This model could not be opened again once saved. {cause}") from error
    if schema.shape != model.row_shape and model.has_own_encoder:  # Images gain a channel.
        copy.encoder_input = replace(copy.encoder_input, shape=model.row_shape)
    copy.build((None, *schema.shape))
    copy.set_weights(model.get_weights())
    copy.set_flow(model.flow)
    if not reads_pixels(model):
        copy.build_for(schema.shape, "float32", copy.num_classes)
    elif model.accepts.dtype != "uint8":  # With a range, it takes uint8 as well as its floats.
        copy.value_range = copy.value_range or UNIT
    return copy


def rows_of(model: BaseCVAE, data: object) -> Rows:
    """Read `x`, `(x, y)`, `(x, y, weights)` or a data set, as `fit` would. Images become uint8."""
    if isinstance(data, types.GeneratorType) or is_endless(cast(Batches, data)):
        raise InputError("Give rows that end: arrays, or a data set that doesn't repeat.")
    if isinstance(data, str) or not (is_array(data) or hasattr(data, "__iter__") or _is_py(data)):
        raise InputError(f"Give (x, y) or a tf.data.Dataset, and not a {type(data).__name__}.")
    class_names_of(model.class_names, model.num_classes, data)
    schema, accepts = schema_of(model), model.accepts
    spool = Spool(schema.shape, np.uint8) if reads_pixels(model) else None
    arrays: list[Any] = []
    columns = []
    for x, labels, weights in _batches(model, data):
        for batch in chunks(x):
            accepts.check(batch)
            if spool is not None:
                pixels = batch if batch.dtype == np.uint8 else _eight_bit(model, batch)
                spool.append(pixels.reshape(-1, *schema.shape))
        if spool is None:
            arrays.append(x if sparse.issparse(x) else np.asarray(x[:], np.float32))
        columns.append((labels, weights))
    if not columns:
        raise InputError("The data set is empty.")
    labels, weights = map(np.concatenate, zip(*columns, strict=True))
    inputs: Any
    if spool is None:
        inputs = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    else:
        on_disk = SpooledArray(spool)
        inputs = on_disk[:] if math.prod(on_disk.shape) <= MOST_BYTES_HELD else on_disk
    names = np.array([*schema.classes, None], object)[labels]
    rows = Rows(inputs, names if (labels != UNLABELLED).any() else None, row_numbers(len(labels)))
    return (
        replace(rows, weights=weights.astype(float)).take(weights > 0) if np.ptp(weights) else rows
    )


def _is_py(data: object) -> bool:
    return isinstance(data, keras.utils.PyDataset)


def _batches(model: BaseCVAE, data: object) -> Iterator[tuple[RowArray, np.ndarray, np.ndarray]]:
    """Yield the inputs, labels and weights of each batch. Arrays are one batch."""
    given: Iterable[tuple[Any, Any, Any]]
    if isinstance(data, tuple):
        given = [keras.utils.unpack_x_y_sample_weight(data)]
    else:
        given = [(data, None, None)] if is_array(data) else read_batches(cast(Batches, data))
    for x, y, weights in given:
        count = (x := as_rows(x)).shape[0]
        y = np.full(count, UNLABELLED) if y is None else y
        yield x, checked_labels(y, count, model.num_classes), checked_weights(weights, count)


def _eight_bit(model: BaseCVAE, images: np.ndarray) -> np.ndarray:
    return eight_bit(images, model.accepts.value_range or UNIT)

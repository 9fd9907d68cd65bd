"""Arrays as rows: their checks, and whether they are images or features."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from tfcvae._data.limits import MAX_ARRAY_BYTES, MIN_IMAGE_SIZE, gib
from tfcvae._data.names import canonical_names, counted
from tfcvae._data.options import DataOptions
from tfcvae._data.pixel_scale import EIGHT_BIT, UNIT, Range, array_range, eight_bit
from tfcvae._data.rows import Data, Expected, Rows, row_numbers
from tfcvae._errors import InputError, notice

Pair = tuple[Any, np.ndarray | None]  # inputs, and class names


def array_data(train: Pair, test: Pair | None, options: DataOptions, to: Expected | None) -> Data:
    """A source made of arrays. With `to`, only the part that it asks for is kept."""
    if to is not None:
        inputs, labels = test if test is not None and to.part == "test" else train
        return Data("", to.kind, _rows(_conformed(_checked(inputs), to), labels))
    inputs = _checked(train[0])
    images = _with_channels(inputs) if _holds_pixels(inputs) else None
    if images is None:
        to = Expected(kind="features", shape=inputs.shape[1:])
    else:
        height, width, channels = images.shape[1:]
        size = (options.image_size,) * 2 if options.image_size else (height, width)
        if not options.pixel_range and images.dtype.kind == "f":
            options = replace(options, pixel_range=UNIT if images.max() <= 1 else EIGHT_BIT)
        to = Expected(kind="images", shape=(*size, 1 if channels == 1 else 3), options=options)
    data = Data("", to.kind, _rows(_conformed(inputs, to), train[1]), options=options)
    if test is None or not np.shape(test[0])[:1] or not np.shape(test[0])[0]:
        return data
    return replace(data, test=_rows(_conformed(_checked(test[0]), to), test[1]))


def class_names(labels: np.ndarray, *, key: str) -> np.ndarray:
    """Names for an .npz file's labels: integers with -1 for none, one-hot rows, or strings."""
    labels = _native(labels)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and labels.dtype.kind in "biuf" and labels.shape[1]:
        one_hot = np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) <= 1).all()
        if one_hot:
            labels = np.where(labels.any(axis=1), labels.argmax(axis=1), -1)
    if labels.ndim != 1 or labels.dtype.kind not in "biufSU":
        raise InputError(
            f"{key} holds {labels.dtype} in shape {labels.shape}. Give one label a row: "
            "an integer, a string or a one-hot row."
        )
    if labels.dtype.kind not in "iuf":
        return canonical_names(labels)
    wrong = ~np.isfinite(labels) | (labels < -1) | (labels != np.floor(labels))
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{key}[{row}] is {labels[row]}, which is out of range for a label. "
            "Use whole numbers from 0, and -1 for an unlabelled row."
        )
    names = canonical_names(labels)
    names[labels == -1] = None
    return names


def check_size(size: int, what: str) -> None:
    if size > MAX_ARRAY_BYTES:
        raise InputError(
            f"{what} would take {gib(size)} of memory, and the limit is {gib(MAX_ARRAY_BYTES)}. "
            "Use fewer rows, or a smaller --image-size for images."
        )


def _native(values: np.ndarray) -> np.ndarray:
    """pandas and TensorFlow take only this machine's byte order."""
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))


def _rows(inputs: Any, labels: np.ndarray | None) -> Rows:
    count = inputs.shape[0]
    if labels is not None and len(labels) != count:
        raise InputError(
            f"There are {counted(count, 'row')} but {counted(len(labels), 'label')}. "
            "Give one label a row."
        )
    return Rows(inputs, labels, row_numbers(count))


def _checked(inputs: Any) -> Any:
    inputs = _native(inputs)
    if inputs.dtype.kind == "O":
        with suppress(TypeError, ValueError):  # Refused just below.
            inputs = inputs.astype(np.float64)
    if inputs.dtype.kind not in "biuf":
        raise InputError(
            f"The inputs hold {inputs.dtype}, not real numbers. "
            "Give categories and text as a table or a DataFrame."
        )
    if inputs.ndim < 2 or 0 in inputs.shape:
        raise InputError(
            f"The inputs have shape {inputs.shape}. Give at least one row and one feature, "
            "with rows on the first axis; reshape a single feature to (n, 1)."
        )
    if sparse.issparse(inputs):
        inputs = sparse.csr_matrix(inputs, copy=True)
        inputs.sum_duplicates()
    values = inputs.data if sparse.issparse(inputs) else inputs
    largest = float(np.finfo(np.float32).max)
    if values.size and not -largest <= float(values.min()) <= float(values.max()) <= largest:
        at = int((~(np.abs(values.astype(np.float64)) <= largest)).argmax())
        row = at // values[0].size
        if sparse.issparse(inputs):
            row = int(np.searchsorted(inputs.indptr, at, side="right")) - 1
        raise InputError(
            f"Row {row} of the inputs holds {values.flat[at]}. NaN, infinity and values beyond "
            "float32 can't be used: fill them in, or give a table, which may have missing cells."
        )
    return inputs


def _holds_pixels(inputs: Any) -> bool:
    if inputs.ndim not in (3, 4) or inputs.min() < 0 or inputs.max() > 255:
        return False
    if inputs.dtype.kind != "f" or inputs.max() <= 1:
        return True
    return all((image == np.floor(image)).all() for image in inputs)


def _with_channels(inputs: np.ndarray) -> np.ndarray | None:
    """A view (n, h, w, c), if the shape is that of images."""
    if inputs.ndim == 3:
        inputs = inputs[..., None]
    elif inputs.ndim == 4 and inputs.shape[1] in (1, 3):
        inputs = inputs.transpose(0, 2, 3, 1)
    fits = inputs.ndim == 4 and inputs.shape[3] in (1, 3, 4)
    return inputs if fits and min(inputs.shape[1:3]) >= MIN_IMAGE_SIZE else None


def _conformed(inputs: Any, to: Expected) -> Any:
    if to.kind == "images":
        return _images(inputs.toarray() if sparse.issparse(inputs) else inputs, to)
    if to.kind != "features":
        raise InputError(
            "This holds arrays, but the model reads named columns. Give a table or a DataFrame."
        )
    if inputs.shape[1:] != to.shape:
        raise InputError(
            f"These rows have shape {inputs.shape[1:]}, but the training rows have {to.shape}. "
            "Give the same features, with rows on the first axis."
        )
    return inputs.astype(np.float32, copy=False)


def _images(inputs: np.ndarray, to: Expected) -> np.ndarray:
    shape = to.shape
    if inputs.shape[1:] == (math.prod(shape),) or inputs.shape in (shape, shape[:2]):
        inputs = inputs.reshape(-1, *shape[:2], shape[2] if inputs.shape != shape[:2] else 1)
    images = _with_channels(inputs)
    if images is None:
        raise InputError(
            f"The inputs have shape {inputs.shape}, but the model reads images of shape {shape}. "
            "Give (n, height, width) or (n, height, width, channels)."
        )
    images = _eight_bit(images, to.options.pixel_range)
    if images.shape[1:] == shape:
        return images
    from tfcvae._data.pictures import conform

    check_size(len(images) * math.prod(shape), "The resized images")
    notice(f"Converting images of shape {images.shape[1:]} to {shape}.")
    return conform(images, shape)


def _eight_bit(images: np.ndarray, trained: Range | None) -> np.ndarray:
    if images.dtype == np.uint8:
        return np.ascontiguousarray(images)
    result = np.empty(images.shape, np.uint8)
    rows_on: dict[Range, int] = {}
    for row, image in enumerate(images):
        scale = array_range(image, trained)
        try:
            result[row] = eight_bit(image, scale)
        except InputError as error:
            raise InputError(f"Row {row}: {error}. Give that scale, or uint8.") from None
        if image.any():
            rows_on.setdefault(scale, row)
    if len(rows_on) > 1:
        notice(
            f"The rows are on two scales: white is 1 in row {rows_on[UNIT]}, and 255 in row "
            f"{rows_on[EIGHT_BIT]}. If the first is only dark, give the images as uint8."
        )
    return result

"""Check arrays, decide whether they are images or features, and make rows of them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from tfcvae._data.names import canonical_names, counted
from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Data, Expected, Rows, row_numbers
from tfcvae._data.schema.modalities import MODALITIES
from tfcvae._data.schema.modalities.arrays import Matrix, as_features
from tfcvae._data.schema.modalities.images import as_images
from tfcvae._errors import InputError
from tfcvae._losses import LOSSES

Pair = tuple[Matrix, np.ndarray | None]  # A pair holds inputs and their class names or amounts.


def array_data(train: Pair, test: Pair | None, options: DataOptions, to: Expected | None) -> Data:
    """Make data of arrays. With `to`, only the training or test rows that it asks for are kept."""
    if to is not None:
        inputs, labels = test if test is not None and to.partition == "test" else train
        return Data("", to.kind, _rows(_checked(inputs), labels, to))
    inputs = _checked(train[0])
    to = as_images(inputs, options) or as_features(inputs, options)
    data = Data("", to.kind, _rows(inputs, train[1], to), options=to.options)
    if test is None or not np.shape(test[0])[:1] or not np.shape(test[0])[0]:
        return data
    return replace(data, test=_rows(_checked(test[0]), test[1], to))


def class_names(labels: np.ndarray, *, key: str) -> np.ndarray:
    """Name an .npz file's labels, which are integers with -1 for none, one-hot rows, or strings."""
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
            "Use whole numbers from 0, and -1 for an unlabelled row. For amounts, give --loss."
        )
    names = canonical_names(labels)
    names[labels == -1] = None
    return names


def amounts_of(labels: ArrayLike, loss: str | None, *, key: str) -> np.ndarray:
    """Return a number for each row, or NaN for none, and refuse any that the loss can't take."""
    amounts, own = _numbers(labels, key), LOSSES[loss or "squared"]
    is_wrong = ~(own.takes(amounts) & np.isfinite(amounts)) & ~np.isnan(amounts)
    _refuse(
        amounts,
        is_wrong,
        key,
        f"but {own.title} takes {own.needs}. Correct it, or use another loss.",
    )
    return amounts


def sizes_of(values: ArrayLike, rows: int, key: str) -> np.ndarray:
    """Return checked weights, or exposures."""
    sizes = _numbers(values, key)
    if len(sizes) != rows:
        raise InputError(f"There are {counted(rows, 'row')}, but {key} has {len(sizes):,} values.")
    _refuse(
        sizes, ~(np.isfinite(sizes) & (sizes >= 0)), key, "but each must be a number of at least 0."
    )
    return sizes


def with_sizes(rows: Rows, weights: np.ndarray | None, exposure: np.ndarray | None) -> Rows:
    if exposure is not None and rows.labels is not None:
        _refuse(rows.labels, rows.labels < 0, "y", "but an amount with an exposure is at least 0.")
        is_wrong = (exposure == 0) & (rows.labels > 0)
        _refuse(exposure, is_wrong, "exposure", "though that row's label isn't 0. Correct one.")
    return replace(rows, weights=weights, exposure=exposure)


def _numbers(values: ArrayLike, key: str) -> np.ndarray:
    try:
        numbers = np.array(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{key} must hold a number for each row.") from None
    if numbers.ndim != 1 and numbers.shape[1:] != (1,):
        raise InputError(f"{key} has shape {numbers.shape}. Give one number a row.")
    return numbers.ravel()


def _refuse(numbers: np.ndarray, is_wrong: np.ndarray, key: str, why: str) -> None:
    if is_wrong.any():
        row = int(is_wrong.argmax())
        raise InputError(f"{key}[{row}] is {numbers[row]:g}, {why}")


def _native(values: np.ndarray) -> np.ndarray:
    """Convert to this machine's byte order, the only one that pandas and TensorFlow take."""
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))


def _rows(inputs: Matrix, labels: np.ndarray | None, to: Expected) -> Rows:
    inputs = MODALITIES[to.kind].conform(inputs, to)
    count = inputs.shape[0]
    if labels is not None and len(labels) != count:
        raise InputError(
            f"There are {counted(count, 'row')} but {counted(len(labels), 'label')}. "
            "Give one label a row."
        )
    return Rows(inputs, labels, row_numbers(count))


def _checked(inputs: Matrix) -> Matrix:
    inputs = _native(inputs)
    if inputs.dtype.kind == "O":
        with suppress(TypeError, ValueError):  # The next check refuses what can't be converted.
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
    values = inputs if isinstance(inputs, np.ndarray) else inputs.data
    largest = float(np.finfo(np.float32).max)
    if values.size and not -largest <= float(values.min()) <= float(values.max()) <= largest:
        at = int((~(np.abs(values.astype(np.float64)) <= largest)).argmax())
        row = at // values[0].size
        if not isinstance(inputs, np.ndarray):
            row = int(np.searchsorted(inputs.indptr, at, side="right")) - 1
        raise InputError(
            f"Row {row} of the inputs holds {values.flat[at]}. NaN, infinity and values beyond "
            "float32 can't be used: fill them in, or give a table, which may have missing cells."
        )
    return inputs

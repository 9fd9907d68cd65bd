"""Check what is handed to a `CVAE`. XLA drops asserts, so the checks run before any step."""

from dataclasses import dataclass
from typing import TypeAlias, TypeGuard, cast

import keras
import numpy as np
import scipy.sparse
import tensorflow as tf
from numpy.typing import ArrayLike

from tfcvae._batches import RowArray
from tfcvae._errors import InputError

UNLABELLED = -1
Rows: TypeAlias = ArrayLike | RowArray


def is_array(x: object) -> TypeGuard[Rows]:
    return hasattr(x, "shape") or isinstance(x, list | tuple)


def as_rows(x: Rows) -> RowArray:
    """Return `x` as something with a `shape` that an array of row numbers can index.

    Sparse matrices and arrays that stay on disk are kept as they are, and read a batch at a time.
    """
    if isinstance(x, scipy.sparse.sparray | scipy.sparse.spmatrix):
        return x.tocsr()
    is_on_disk = hasattr(x, "shape") and not hasattr(x, "numpy") and not hasattr(x, "to_numpy")
    try:
        rows = cast(np.ndarray, x) if is_on_disk else np.asarray(x)
    except ValueError as error:
        raise InputError(f"x must be one dense numeric array: {error}") from error
    if np.dtype(rows.dtype).kind not in "biuf" or len(rows.shape) < 2 or 0 in rows.shape:
        raise InputError(
            "x must be one numeric array of shape (rows, ...) with at least one row; got shape "
            f"{rows.shape} and dtype {rows.dtype}. For tables and text, use CVAEClassifier."
        )
    return rows


@dataclass(frozen=True)
class InputSpec:
    """This says what a model accepts. None stands for whatever its first `fit` brings."""

    shape: tuple[int, ...] | None
    dtype: str | None
    likelihood: str
    support: tuple[float, float]
    num_classes: int

    def check_form(self, shape: tuple[int, ...], dtype: str) -> None:
        if self.shape is not None and tuple(shape) != self.shape:
            raise InputError(f"Each input must have shape {self.shape}; got {tuple(shape)}.")
        if self.dtype is not None and (dtype == "uint8") != (self.dtype == "uint8"):
            wanted = "uint8 from 0 to 255" if self.dtype == "uint8" else "floats, used as they are"
            raise InputError(f"This model was fitted on {wanted}; got {dtype}.")

    def check(self, batch: np.ndarray) -> None:
        low, high = batch.min(), batch.max()
        if not np.isfinite([low, high]).all():
            raise InputError("x holds NaN or infinite values. Fill them in, or drop their rows.")
        seen = f"The values seen run from {low:g} to {high:g}."
        try:
            self.check_form(batch.shape[1:], batch.dtype.name)
        except InputError as error:
            raise InputError(f"{error} {seen}") from None
        # Resizing leaves pixels a rounding error outside their range.
        is_held = self.support[0] - 1e-4 <= low and high <= self.support[1] + 1e-4
        if batch.dtype != np.uint8 and not is_held:
            raise InputError(
                f"The {self.likelihood} likelihood holds values from {self.support[0]:g} to "
                f"{self.support[1]:g}. {seen} Pass pixels as uint8 or divide them by 255; for "
                "other numbers, use likelihood='gaussian'."
            )


def checked_labels(y: ArrayLike | None, rows: int, num_classes: int) -> np.ndarray:
    """Return int64 labels of shape (rows,), from integers, a column of them, or one-hot rows."""
    if y is None:
        raise InputError("Labels are missing: pass y, or batches of (x, y).")
    y = np.asarray(y)
    if y.dtype.kind not in "biuf":
        raise InputError(f"Labels must be integers, not {y.dtype}. For names, use CVAEClassifier.")
    if y.shape[:1] != (rows,):
        raise InputError(f"There are {rows} inputs, but the labels have shape {y.shape}.")
    if y.shape[1:] == (num_classes,):
        if not (np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all()):
            raise InputError("Each row of one-hot labels must have a single 1, and 0 elsewhere.")
        return y.argmax(axis=1)
    if y.shape[1:] not in ((), (1,)):
        raise InputError(
            f"Labels must have shape (rows,), (rows, 1) or (rows, {num_classes}); got {y.shape}."
        )
    wrong = y[~np.isin(y, np.arange(UNLABELLED, num_classes))]
    if len(wrong):
        raise InputError(
            f"Labels must be whole numbers from 0 to {num_classes - 1} (num_classes is "
            f"{num_classes}), or -1 for unlabelled; found {wrong[0]}."
        )
    return y.reshape(rows).astype(np.int64)


def checked_weights(weights: ArrayLike | None, rows: int) -> np.ndarray:
    weights = np.ones(rows) if weights is None else np.asarray(weights, float).reshape(-1)
    if len(weights) != rows:
        raise InputError(f"There are {rows} inputs, but {len(weights)} sample weights.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("Weights must be finite and not negative.")
    return weights.astype(np.float32)


def class_weights(class_weight: dict[int, float] | None, num_classes: int) -> np.ndarray:
    """Return a weight for each class, followed by a 1, which the label -1 indexes."""
    given = class_weight or {}
    if not isinstance(given, dict) or not set(given) <= set(range(num_classes)):
        raise InputError(
            f"class_weight must be a dict whose keys lie in 0 to {num_classes - 1}; got {given!r}."
        )
    weights = [given.get(label, 1.0) for label in range(num_classes + 1)]
    return checked_weights(weights, num_classes + 1)


def integer_labels(y: tf.Tensor, num_classes: int) -> tf.Tensor:
    """Convert labels as `checked_labels` does, but inside a step and without the checks."""
    if y.shape.rank == 2 and y.shape[1] == num_classes:
        return tf.argmax(y, axis=1)
    return tf.cast(tf.reshape(y, [-1]), tf.int64)


@keras.saving.register_keras_serializable(package="tfcvae")
class LabelledAccuracy(keras.metrics.SparseCategoricalAccuracy):
    """This measures accuracy over the rows that have a label, in any form that `CVAE` takes."""

    def __init__(self, name: str = "accuracy", dtype: str | None = None) -> None:
        super().__init__(name=name, dtype=dtype)

    def update_state(
        self, y_true: tf.Tensor, y_pred: tf.Tensor, sample_weight: tf.Tensor | None = None
    ) -> None:
        labels = integer_labels(y_true, y_pred.shape[-1])
        super().update_state(labels, y_pred, tf.cast(labels != UNLABELLED, tf.float32))

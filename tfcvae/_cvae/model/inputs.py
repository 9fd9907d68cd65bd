"""Check what is handed to a `CVAE`. XLA drops asserts, so the checks run before any step."""

import math
import numbers
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import TypeAlias, TypeGuard, cast

import keras
import numpy as np
import scipy.sparse
import tensorflow as tf
from numpy.typing import ArrayLike

from tfcvae._batches import RowArray
from tfcvae._data.limits import MIN_IMAGE_SIZE
from tfcvae._data.names import canonical, listed, tidy
from tfcvae._errors import InputError

UNLABELLED = -1
# Resizing leaves pixels this far outside their range, as a share of it.
ROUNDING = 1e-4
# Fractions that reach this, and stop at 1, are pixels from 0 to 1.
_NEARLY_WHITE = 0.1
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


def is_image_shape(shape: tuple[int, ...]) -> bool:
    return len(shape) > 1 and shape[2:] in ((), (1,), (3,)) and min(shape[:2]) >= MIN_IMAGE_SIZE


def checked_range(value_range: object) -> tuple[float, float] | None:
    if value_range is None:
        return None
    ends = list(value_range) if isinstance(value_range, Iterable) else []
    are_numbers = len(ends) == 2 and all(isinstance(end, numbers.Real) for end in ends)
    if not (are_numbers and -math.inf < ends[0] < ends[1] < math.inf):
        raise InputError(
            f"value_range must be the values of black and of white, as in (0, 255); got "
            f"{value_range!r}."
        )
    return float(ends[0]), float(ends[1])


def checked_names(names: object, num_classes: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    if isinstance(names, str | Set | Mapping) or not isinstance(names, Iterable):
        raise InputError(f"class_names must be a list, in the order of the labels; got {names!r}.")
    spelled = tuple(tidy(name.decode() if isinstance(name, bytes) else name) for name in names)
    if len(spelled) != num_classes:
        raise InputError(
            f"There are {len(spelled)} class names ({listed(spelled)}), but num_classes is "
            f"{num_classes}. Give one name for each class."
        )
    if len({*map(canonical, spelled)} - {None}) < num_classes:
        raise InputError(f"Class names must differ, and none may be empty; got {listed(spelled)}.")
    return spelled


@dataclass
class Extent:
    """This notes the lowest and the highest value among the batches that were checked."""

    low: float = math.inf
    high: float = -math.inf


@dataclass(frozen=True)
class InputSpec:
    """This says what a model accepts. None stands for whatever its first `fit` brings.

    A model with a `value_range` takes both floats in that range and uint8.
    """

    shape: tuple[int, ...] | None
    dtype: str | None
    likelihood: str
    support: tuple[float, float]
    num_classes: int
    value_range: tuple[float, float] | None = None
    extent: Extent | None = None

    def check_form(self, shape: tuple[int, ...], dtype: str) -> None:
        if self.shape is not None and tuple(shape) != self.shape:
            raise InputError(f"Each input must have shape {self.shape}; got {tuple(shape)}.")
        if self.value_range and not is_image_shape(shape):
            raise InputError(
                f"value_range is for grey or colour images, but each input has shape {shape}. "
                "Leave it out."
            )
        is_fixed = self.dtype is not None and not self.value_range
        if is_fixed and (dtype == "uint8") != (self.dtype == "uint8"):
            wanted = "uint8 from 0 to 255" if self.dtype == "uint8" else "floats, used as they are"
            raise InputError(f"This model was fitted on {wanted}; got {dtype}.")

    def check(self, batch: np.ndarray) -> None:
        low, high = float(batch.min()), float(batch.max())
        if not np.isfinite([low, high]).all():
            raise InputError("x holds NaN or infinite values. Fill them in, or drop their rows.")
        try:
            self.check_form(batch.shape[1:], batch.dtype.name)
        except InputError as error:
            raise InputError(f"{error} {_seen(low, high)}") from None
        if self.extent is not None:
            self.extent.low = min(self.extent.low, low)
            self.extent.high = max(self.extent.high, high)
        if batch.dtype == np.uint8:
            return
        self.check_extent(low, high)
        if self.value_range == (0, 255) and _NEARLY_WHITE < high <= 1 and (batch % 1).any():
            raise InputError(
                f"This model takes pixels from 0 to 255. {_seen(low, high)} Multiply them by 255, "
                "or if they are really so dark, pass them as uint8."
            )

    def check_extent(self, low: float, high: float) -> None:
        """Refuse floats that lie outside the `value_range`, or that the likelihood can't hold."""
        least, most = self.value_range or self.support
        slack = ROUNDING * (most - least if self.value_range else 1)
        if least - slack <= low and high <= most + slack:
            return
        if self.value_range:
            raise InputError(
                f"This model's value_range is {least:g} to {most:g}. {_seen(low, high)} Scale or "
                "clip them to that range, or give the model another value_range."
            )
        raise InputError(
            f"The {self.likelihood} likelihood holds values from {least:g} to {most:g}. "
            f"{_seen(low, high)} For pixels, give the model their value_range; for other numbers, "
            "use likelihood='gaussian'."
        )


def _seen(low: float, high: float) -> str:
    return f"The values seen run from {low:g} to {high:g}."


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

"""Every source gives these: rows of raw input for training, and perhaps more for testing."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._data.names import natural_order
from tfcvae._data.options import DataOptions
from tfcvae._data.spool import SpooledArray, joined

_BANDS, _ROWS_A_BAND = 10, 20


@dataclass(frozen=True, eq=False)
class Rows:
    """These rows hold raw inputs, with a label, an id and a group for each.

    `inputs` is an array, a CSR matrix, a `SpooledArray`, or a DataFrame whose dtypes give its
    columns' types (see `column_type`). `times` are float64 or datetime64. The others are object
    arrays of strings, and `extras` has one for each column that `DataOptions.by` names. `originals`
    holds the `Original` of each image that came from a file.

    Labels that are amounts are float64, with NaN for none. `weights` say how many rows of the
    population each row stands for, and `exposure` how many units, such as years, its amount covers.
    """

    inputs: Any
    labels: np.ndarray | None
    ids: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    originals: np.ndarray | None = None
    weights: np.ndarray | None = None
    exposure: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, indices: slice | Sequence[int] | np.ndarray) -> "Rows":
        """Return the rows at some positions, under a mask or in a slice."""
        if not isinstance(indices, slice) and not np.size(indices):
            indices = slice(0)
        indices = np.atleast_1d(np.arange(len(self))[indices])
        if isinstance(self.inputs, pd.DataFrame):
            inputs = self.inputs.iloc[indices].reset_index(drop=True)
        elif isinstance(self.inputs, SpooledArray):
            inputs = self.inputs.select(indices)
        else:
            inputs = self.inputs[indices]
        return Rows(
            inputs,
            None if self.labels is None else self.labels[indices],
            self.ids[indices],
            None if self.groups is None else self.groups[indices],
            None if self.times is None else self.times[indices],
            {name: values[indices] for name, values in self.extras.items()},
            None if self.originals is None else self.originals[indices],
            None if self.weights is None else self.weights[indices],
            None if self.exposure is None else self.exposure[indices],
        )

    @property
    def stands_for(self) -> np.ndarray:
        """Return the weights, which are 1 where none were given."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def covers(self) -> np.ndarray:
        """Return the exposure, which is 1 where none was given."""
        return np.ones(len(self)) if self.exposure is None else self.exposure


def effective_weights(weights: np.ndarray) -> np.ndarray:
    """Scale the rows' weights to sum to the number of equal rows that they are worth.

    That is Kish's effective sample size: the square of their sum, over the sum of their squares.
    """
    weights = weights / weights.max()
    return weights * (weights.sum() / (weights @ weights))


def strata(labels: np.ndarray) -> np.ndarray:
    """Number each row's class, or its amount's band of about a tenth of the rows. None is −1."""
    if labels.dtype.kind != "f" or np.isnan(labels).all():
        return pd.factorize(labels)[0]
    bands = int(np.clip(len(labels) // _ROWS_A_BAND, 1, _BANDS))
    edges = np.nanquantile(labels, np.arange(1, bands) / bands)
    return pd.factorize(np.where(np.isnan(labels), np.nan, np.searchsorted(edges, labels)))[0]


def with_unlabelled(rows: Rows, more: Rows) -> Rows:
    """Return `rows` followed by `more`, whose labels are removed."""
    groups = None if rows.groups is None else more.groups
    if rows.weights is not None and more.weights is None:
        more = replace(more, weights=np.full(len(more), rows.weights.mean()))
    return concatenated(rows, replace(more, labels=None, groups=groups))


def concatenated(rows: Rows, more: Rows) -> Rows:
    def names(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
        if first is None and second is None:
            return None
        both = np.full(len(rows) + len(more), None, object)
        both[: len(rows)], both[len(rows) :] = first, second
        return both

    arrays = [rows.inputs, more.inputs]
    if isinstance(rows.inputs, pd.DataFrame):
        categories = dict.fromkeys(rows.inputs.select_dtypes("category"), "category")
        inputs = pd.concat(arrays, ignore_index=True).astype(categories)
    elif any(map(sparse.issparse, arrays)):
        inputs = sparse.vstack([sparse.csr_matrix(array) for array in arrays], "csr")
    elif any(isinstance(array, SpooledArray) for array in arrays):
        inputs = joined(arrays)
    else:
        inputs = np.concatenate(arrays)
    labels, groups = names(rows.labels, more.labels), names(rows.groups, more.groups)
    extras = {k: np.r_[v, more.extras[k]] for k, v in rows.extras.items() if k in more.extras}
    ids, originals = np.r_[rows.ids, more.ids], names(rows.originals, more.originals)
    if labels is not None and rows.labels is not None and rows.labels.dtype.kind == "f":
        labels = labels.astype(float)
    is_weighted = rows.weights is not None or more.weights is not None
    weights = np.r_[rows.stands_for, more.stands_for] if is_weighted else None
    exposure = None if rows.exposure is None else np.r_[rows.exposure, more.covers]
    return Rows(
        inputs, labels, ids, groups, _times(rows, more), extras, originals, weights, exposure
    )


def _times(rows: Rows, more: Rows) -> np.ndarray | None:
    """Join the times. Those of `more` count as missing unless both have the same dtype."""
    if rows.times is None:
        return None
    if more.times is not None and more.times.dtype == rows.times.dtype:
        return np.r_[rows.times, more.times]
    return np.r_[rows.times, np.full(len(more), None).astype(rows.times.dtype)]


@dataclass(frozen=True, eq=False)
class Data:
    """This holds a source's rows.

    `kind` is its modality: "images", "features", "table" or "text".
    """

    name: str
    kind: str
    train: Rows
    test: Rows | None = None
    options: DataOptions = field(default_factory=DataOptions)
    # This lists every column of a table, the unused ones too.
    header: tuple[str, ...] = ()

    def fingerprint(self) -> str:
        """Hash the inputs, labels, groups, times and weights, whatever form they were saved in."""
        digest = hashlib.sha256(self.kind.encode())
        for rows in (self.train, self.test):
            if rows is not None:
                for chunk in _content(rows):
                    digest.update(chunk)
        return digest.hexdigest()


@dataclass(frozen=True, kw_only=True)
class Expected:
    """A source must match this, once a model or the training rows have fixed the input's form."""

    kind: str
    shape: tuple[int, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)  # This maps each name to its type.
    classes: tuple[str, ...] = ()
    options: DataOptions = field(default_factory=DataOptions)
    partition: str = "test"  # A source with both "train" and "test" rows gives these.
    # This says whether the rows join a run's own. Only then is the column of `options.time` read
    # without being asked for.
    is_own: bool = False
    unread: tuple[str | None, ...] = ()  # These columns are neither inputs nor needed now.


def expected_of(data: Data) -> Expected:
    inputs, labels = data.train.inputs, data.train.labels
    columns = inputs.items() if isinstance(inputs, pd.DataFrame) else ()
    return Expected(
        kind=data.kind,
        shape=inputs.shape[1:],
        columns={str(name): column_type(values) for name, values in columns},
        classes=() if labels is None or data.options.is_amount else natural_order(labels),
        options=data.options,
        is_own=True,
    )


def column_type(values: pd.Series) -> str:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return "category"
    return {"f": "number", "i": "number", "u": "number", "M": "date"}.get(values.dtype.kind, "text")


def row_numbers(count: int) -> np.ndarray:
    return np.fromiter(map(str, range(count)), dtype=object, count=count)


def _content(rows: Rows) -> Iterator[bytes]:
    for names in (rows.labels, rows.groups):
        yield json.dumps(None if names is None else names.tolist()).encode()
    if rows.times is not None:
        yield pd.util.hash_array(rows.times).tobytes()
    for numbers in (rows.weights, rows.exposure):
        if numbers is not None:
            yield numbers.tobytes()
    inputs = rows.inputs
    yield repr(inputs.shape).encode()
    if isinstance(inputs, pd.DataFrame):
        for name, values in inputs.items():
            type_ = column_type(values)
            yield json.dumps([name, type_]).encode()
            # Numbers count at the precision that the model sees.
            values = values.astype(np.float32) + 0 if type_ == "number" else values
            yield pd.util.hash_pandas_object(values, index=False).to_numpy().tobytes()
    elif sparse.issparse(inputs):
        yield from (inputs.indptr.astype(np.int64).tobytes(), inputs.data.tobytes())
        yield inputs.indices.astype(np.int64).tobytes()
    else:
        for start in range(0, len(inputs), 64):
            yield inputs[start : start + 64].tobytes()

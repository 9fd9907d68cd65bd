"""How raw rows become the model's tensor, fitted on training rows and saved as JSON."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._data.columns import (
    CLIP,
    Block,
    CategoryColumn,
    Column,
    DateColumn,
    NumberColumn,
    TextColumn,
)
from tfcvae._data.names import (
    canonical_names,
    counted,
    identifiers,
    listed,
    natural_order,
    positions,
    quoted,
)
from tfcvae._data.options import DataOptions
from tfcvae._data.outliers import tamed_columns
from tfcvae._data.rows import Rows, column_kind
from tfcvae._errors import InputError, notice, printable

# A table's tensor is dense, so its text gets fewer words.
DEFAULT_WORDS = {"text": 10_000, "table": 2_000}
_ROWS_A_BIN, _MOST_BINS = 300, 128
# Wide tables get fewer bins a column, or none.
_MOST_BINS_IN_ALL = 2_000
# Standard deviations. No ordinary value lies so far out, and the model's arithmetic stays finite.
_FARTHEST = 1_000
_COLUMNS: dict[str, Any] = {
    column.kind: column for column in (NumberColumn, DateColumn, CategoryColumn, TextColumn)
}


@dataclass(frozen=True, kw_only=True)
class Schema:
    """`shape` is one row of the tensor. Only "features" has `mean` and `scale`, both flat.

    Its values are first clipped to `low` and `high`, unless those are empty.
    With a `backbone`, `shape` is an image's, and the tensor is what `extractor` makes of it.
    """

    kind: str
    shape: tuple[int, ...]
    classes: tuple[str, ...] = ()
    options: DataOptions = field(default_factory=DataOptions)
    columns: tuple[Column, ...] = field(default=(), repr=False)
    mean: tuple[float, ...] = field(default=(), repr=False)
    scale: tuple[float, ...] = field(default=(), repr=False)
    low: tuple[float, ...] = field(default=(), repr=False, compare=False)
    high: tuple[float, ...] = field(default=(), repr=False, compare=False)
    clusters: bool = False  # whether the classes were found, with no labels
    backbone: str = ""
    extractor: Any = field(default=None, repr=False, compare=False)  # saved in a file of its own

    @property
    def modality(self) -> str:
        """The key to each layer's table of modalities."""
        return "backbone" if self.backbone else self.kind

    @property
    def has_pixels(self) -> bool:
        return self.kind == "images" and not self.backbone

    @property
    def tensor_shape(self) -> tuple[int, ...]:
        return tuple(self.extractor.network.centre.shape) if self.backbone else self.shape

    @property
    def moments(self) -> np.ndarray:
        """`mean` and `scale`, each in a row's shape."""
        return np.array([self.mean, self.scale], np.float32).reshape(2, *self.shape)

    @property
    def limits(self) -> np.ndarray:
        """`low` and `high`, each in a row's shape."""
        if not self.low:
            return np.multiply.outer([-np.inf, np.inf], np.ones(self.shape)).astype(np.float32)
        return np.array([self.low, self.high], np.float32).reshape(2, *self.shape)

    @property
    def blocks(self) -> tuple[Block, ...]:
        """What the decoder models, over the flat tensor. The rest feeds the encoder only."""
        if self.columns:
            return tuple(block for column in self.columns for block in column.blocks)
        likelihood = "bernoulli" if self.has_pixels else "gaussian"
        return (Block(likelihood, 0, math.prod(self.tensor_shape)),)

    @property
    def feature_names(self) -> tuple[str, ...]:
        if self.kind == "text" and isinstance(self.columns[0], TextColumn):
            return self.columns[0].vocabulary
        if self.columns:
            return tuple(name for column in self.columns for name in column.feature_names)
        stem = "pixel" if self.kind == "images" else "x"
        return tuple(f"{stem}{list(index)}" for index in np.ndindex(self.shape))

    def transform(self, inputs: Any, *, quiet: bool = False) -> Any:
        """What the model eats. Unless `quiet`, notices count what training never saw."""
        if self.kind == "images":
            return self.extractor(inputs) if self.backbone else inputs
        if self.kind == "features":
            return self._standardised(inputs)
        if not quiet:
            self._tell_of_unseen(inputs)
        if self.kind == "text":
            return self.columns[0].encode(inputs[self.columns[0].name])
        tensor = np.empty((len(inputs), *self.shape), np.float32)
        for column in self.columns:
            part = column.encode(inputs[column.name])
            tensor[:, column.start : column.stop] = (
                part.toarray() if sparse.issparse(part) else part
            )
        return tensor

    def encode_labels(self, labels: Any) -> np.ndarray:
        """Each label's index in `classes`, or -1 for None. Clusters match no label."""
        if self.clusters:
            return np.full(len(labels), -1)
        codes, names = pd.factorize(canonical_names(np.asarray(labels, dtype=object)))
        index = positions(self.classes)
        if unknown := [name for name in names if name not in index]:
            raise InputError(
                f"The model has no class {listed(unknown)}. It knows {listed(self.classes)}. "
                "Spell the labels alike, or remove those rows."
            )
        return np.array([*(index[name] for name in names), -1], np.int64)[codes]

    def describe(self) -> list[tuple[str, str, str]]:
        """(column, kind, detail) for each input, safe to print."""
        if self.columns:
            return [(printable(c.name), c.kind, c.describe()) for c in self.columns]
        if self.kind == "images":
            height, width, channels = self.shape
            size = f"{width}×{height}, {'grey' if channels == 1 else 'colour'}"
            through = f", through {printable(self.backbone)}" * bool(self.backbone)
            return [("images", "pixels", size + through)]
        return [("features", "number", f"{'×'.join(map(str, self.shape))} a row, standardised")]

    def to_json(self) -> dict[str, Any]:
        saved = {**vars(self), "options": _retyped(asdict(self.options), tuple, list)}
        del saved["extractor"]
        saved["columns"] = [
            _retyped({"kind": column.kind, **vars(column)}, tuple, list) for column in self.columns
        ]
        return _retyped(saved, tuple, list)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Schema":
        try:
            values = _retyped(saved, list, tuple)
            columns = [_retyped(column, list, tuple) for column in values["columns"]]
            values["columns"] = tuple(_COLUMNS[column.pop("kind")](**column) for column in columns)
            values["options"] = DataOptions.from_json(values["options"])
            return cls(**values)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"The schema is damaged or from a newer version ({printable(repr(error))}). "
                "Restore it, or upgrade tfcvae."
            ) from error

    def _standardised(self, inputs: Any) -> Any:
        (mean, scale), (low, high) = self.moments, self.limits
        if sparse.issparse(inputs) and not mean.any():
            matrix = sparse.csr_matrix(inputs, dtype=np.float32, copy=True)
            matrix.data = matrix.data.clip(low[matrix.indices], high[matrix.indices])
            matrix.data /= scale[matrix.indices]
            return matrix
        dense = inputs.toarray() if sparse.issparse(inputs) else inputs
        return (np.asarray(dense, np.float32).clip(low, high) - mean) / scale

    def _tell_of_unseen(self, frame: pd.DataFrame) -> None:
        for column in self.columns:
            values, name = frame[column.name], quoted(column.name)
            if isinstance(column, CategoryColumn):
                unseen = canonical_names(values[column.slots(values) < 0])
                if len(unseen):
                    examples = listed(dict.fromkeys(v or "(missing)" for v in unseen), most=3)
                    notice(
                        f"Column {name} has a category unseen in training in "
                        f"{counted(len(unseen), 'row')} ({examples}); it matches no known one."
                    )
            elif isinstance(column, NumberColumn) and not column.has_missing and values.hasnans:
                notice(
                    f"Column {name} is missing in {counted(values.isna().sum(), 'row')}, but never "
                    f"in training; its median, {column.spell(column.median)}, stands in."
                )


def fit_schema(
    rows: Rows,
    kind: str,
    options: DataOptions,
    *,
    classes: Sequence[str] | None = None,
    bins: int | None = None,
    max_words: int | None = None,
) -> Schema:
    """The schema of these training rows. `bins=None` suits the number of rows, and 0 gives none."""
    if classes is None:
        classes = () if rows.labels is None else natural_order(rows.labels)
    shape = tuple(map(int, rows.inputs.shape[1:]))
    schema = Schema(kind=kind, shape=shape, classes=tuple(classes), options=options)
    if kind == "images":
        return schema
    if kind == "features":
        mean, scale, low, high = (tuple(each.tolist()) for each in _scaling(rows.inputs))
        return replace(schema, mean=mean, scale=scale, low=low, high=high)
    if bins is None:
        affordable = max(4 * (len(rows) / 150) ** 0.4, len(rows) / _ROWS_A_BIN)
        bins = min(_MOST_BINS, round(affordable), _MOST_BINS_IN_ALL // shape[0])
    if max_words is not None and max_words < 1:
        raise InputError(f"The number of words must be at least 1, not {max_words}.")
    columns = _fit_columns(rows.inputs, bins, max_words or DEFAULT_WORDS[kind])
    return replace(schema, shape=(columns[-1].stop,), columns=columns)


def _fit_columns(frame: pd.DataFrame, bins: int, max_words: int) -> tuple[Column, ...]:
    settings = {"number": {"bins": bins}, "date": {"bins": bins}, "text": {"max_words": max_words}}
    columns, start = [], 0
    for name, identifier in zip(frame, identifiers(list(frame)), strict=True):
        kind = column_kind(frame[name])
        place = {"name": name, "input": identifier, "start": start}
        column = _COLUMNS[kind].fit(frame[name], **place, **settings.get(kind, {}))
        if column.stop == start:
            raise InputError(f"Column {quoted(name)} has no words in the training rows. --drop it.")
        columns.append(column)
        start = column.stop
    return tuple(columns)


def _scaling(inputs: Any) -> np.ndarray:
    """Each flat column's mean, scale, low and high. Sparse ones aren't centred, and stay sparse."""
    if sparse.issparse(inputs):
        wide = sparse.csr_array(inputs, dtype=np.float64)
        centre = wide.mean(axis=0)
        spread = np.sqrt(np.maximum(wide.power(2).mean(axis=0) - centre**2, 0))
        mean = np.zeros_like(centre)
    else:
        flat = np.asarray(inputs).reshape(len(inputs), -1)
        mean = centre = flat.mean(axis=0, dtype=np.float64)
        squares = sum(((part - mean) ** 2).sum(0) for part in np.array_split(flat, 64))
        spread = np.sqrt(squares / len(flat))
    scale = np.where(spread <= 1e-7 * np.abs(centre) + 1e-30, 1, spread)
    reach = _FARTHEST * scale + np.abs(centre)
    scaling = np.array([mean, scale, centre - reach, centre + reach])
    for index, usual in tamed_columns(inputs if sparse.issparse(inputs) else flat):
        middle, spread = usual.mean() * (not sparse.issparse(inputs)), max(usual.std(), 1e-30)
        farthest = max(CLIP * spread, np.abs(usual - middle).max())
        scaling[:, index] = middle, spread, middle - farthest, middle + farthest
    largest = np.finfo(np.float32).max
    return scaling.clip(-largest, largest).astype(np.float32)


def _retyped(values: Mapping[str, Any], old: type, new: type) -> dict[str, Any]:
    return {key: new(value) if isinstance(value, old) else value for key, value in values.items()}

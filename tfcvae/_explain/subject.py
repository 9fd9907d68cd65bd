"""The model being explained, whether it came as a run, a `CVAEClassifier` or a bare `CVAE`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._batches import chunks, flattened
from tfcvae._data import DataOptions, Rows, Schema, read_for
from tfcvae._data.names import canonical, listed, meant, positions, quoted
from tfcvae._data.rows import row_numbers
from tfcvae._errors import InputError
from tfcvae._explain.reference import Reference, fit_reference
from tfcvae._predictor.protocol import Predictor
from tfcvae._runs.classifier import ClassifierRun
from tfcvae._runs.run import load_run
from tfcvae._tree.axis import Tree

if TYPE_CHECKING:
    from tfcvae._cvae.cvae import CVAE

_IMAGINED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Subject:
    predictor: Predictor
    schema: Schema
    reference: Reference
    # Where inputs in memory are read in the model's own way, and not as a data source.
    reader: Callable[[Any], Rows] | None = None

    @classmethod
    def of(cls, source: Any, background: Any = None) -> Self:
        """`background` gives training rows. Only a bare model, which remembers none, needs it."""
        if isinstance(source, str | PathLike):
            source = load_run(source)
        if isinstance(source, ClassifierRun):
            subject = cls(source.predictor, source.schema, Reference.load(source.folder))
        elif hasattr(source, "reference_"):
            subject = cls(source._predictor, source.schema_, source.reference_, source.rows)
        elif hasattr(source, "ddt"):
            subject = cls._of_bare(source)
        else:
            raise InputError(
                "Give a classifier's run or its folder, a fitted CVAEClassifier or a fitted CVAE; "
                f"this {type(source).__name__} is none of them."
            )
        if background is None:
            return subject
        rows, _ = subject.read(background)
        return replace(subject, reference=fit_reference(subject.predictor, subject.schema, rows))

    @classmethod
    def _of_bare(cls, model: "CVAE") -> Self:
        """The model's own samples stand in for its data, but can't say what would be unusual."""
        from tfcvae._cvae.predictor import KerasPredictor

        schema, predictor = _bare_schema(model), KerasPredictor(model)
        imagined = model.sample(_IMAGINED_ROWS, seed=0).reshape(-1, *schema.shape)
        if model.accepts.dtype == "uint8":
            imagined = np.round(255 * imagined.clip(0, 1)).astype(np.uint8)
        reference = fit_reference(
            predictor, schema, Rows(imagined, None, row_numbers(len(imagined)))
        )
        reader = partial(_bare_rows, model, schema)
        return cls(predictor, schema, replace(reference, novelty=None), reader)

    @cached_property
    def tree(self) -> Tree:
        return self.predictor.head.tree.named(self.schema.classes)

    @cached_property
    def main_leaves(self) -> np.ndarray:
        """(classes,): the fullest leaf of each class, or the root for a class that has none."""
        tree = self.tree
        leaves = np.zeros(tree.num_classes, int)
        for leaf in sorted(tree.leaves, key=lambda leaf: tree.counts[leaf].sum()):
            leaves[tree.label[leaf]] = leaf
        return leaves

    @property
    def class_codes(self) -> np.ndarray:
        return self.reference.node_codes[self.main_leaves]

    def tensor(self, rows: Rows) -> np.ndarray:
        """Flat, scaled and dense."""
        return flattened(self.schema.transform(rows.inputs, quiet=True))

    def read(self, data: Any, **options: Any) -> tuple[Rows, bool]:
        """The rows of any source, and whether `data` was one input by itself."""
        if isinstance(data, Rows):
            return data, False
        schema, is_one = self.schema, True
        if isinstance(data, Mapping) or (isinstance(data, pd.Series) and _is_a_row(data, schema)):
            data = pd.DataFrame([dict(data)])
        elif isinstance(data, np.ndarray) and data.shape in _shapes_of_one(schema):
            data = data[None]
        else:
            is_one = False
        if self.reader and not isinstance(data, str | PathLike):
            return self.reader(data), is_one
        if schema.kind == "text" and isinstance(data, list | tuple | np.ndarray | pd.Series):
            data = pd.DataFrame({schema.columns[0].name: list(data)})
        return read_for(schema, data, options=DataOptions.from_json(options)), is_one


def class_index(schema: Schema, name: Any) -> int:
    known = positions(schema.classes)
    index = known.get(str(name), known.get(meant(canonical(name) or "", schema.classes)))
    if index is None:
        raise InputError(f"There is no class {quoted(name)}. Use one of {listed(schema.classes)}.")
    return index


def _is_a_row(series: pd.Series, schema: Schema) -> bool:
    """As against a column of texts."""
    return schema.kind != "text" or schema.columns[0].name in series.index


def _shapes_of_one(schema: Schema) -> list[tuple[int, ...]]:
    if schema.columns:
        return [(len(schema.columns),)] * (schema.kind == "table")
    return [schema.shape, *[schema.shape[:2]] * (schema.shape[2:] == (1,))]


def _bare_schema(model: "CVAE") -> Schema:
    shape, classes = model.row_shape or (), model.tree.class_names
    if model.likelihood.support == (0, 1) and len(shape) > 1 and shape[2:] in ((), (1,), (3,)):
        return Schema(kind="images", shape=(*shape, 1)[:3], classes=classes)
    size, unit = math.prod(shape), 255.0 if model.accepts.dtype == "uint8" else 1.0
    mean, scale = (0.0,) * size, (unit,) * size
    return Schema(kind="features", shape=shape, classes=classes, mean=mean, scale=scale)


def _bare_rows(model: "CVAE", schema: Schema, data: Any) -> Rows:
    from tfcvae._cvae.model.inputs import as_rows

    x = as_rows(data)
    if x.shape[1:] in _shapes_of_one(schema) and not sparse.issparse(x):
        x = np.reshape(x, (-1, *(model.row_shape or ())))
    for batch in chunks(x):
        model.accepts.check(batch)
    inputs = x if sparse.issparse(x) else np.reshape(x, (-1, *schema.shape))
    return Rows(inputs, None, row_numbers(x.shape[0]))

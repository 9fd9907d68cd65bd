"""The model being explained, whether it came as a run, a `CVAEClassifier` or a bare `CVAE`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from scipy import sparse

from tfcvae._batches import RowArray, chunks
from tfcvae._data import DataOptions, Rows, Schema, read_for
from tfcvae._data.rows import row_numbers
from tfcvae._data.schema.modalities.arrays import ArraySchema
from tfcvae._data.schema.modalities.images import ImageSchema
from tfcvae._errors import InputError
from tfcvae._explain.background import fit_reference
from tfcvae._explain.explainer import Explainer
from tfcvae._explain.modalities import explainer_for, explainer_of
from tfcvae._jobs.load_run import load_run
from tfcvae._runs.stored_classifier import StoredClassifier

if TYPE_CHECKING:
    from tfcvae._cvae.cvae import CVAE

_IMAGINED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class GivenModel:
    explainer: Explainer
    # Where inputs in memory are read in the model's own way, and not as a data source.
    reader: Callable[[object], Rows] | None = None

    @classmethod
    def of(cls, source: Any, background: object = None) -> Self:
        """`background` gives training rows. Only a bare model, which remembers none, needs it."""
        if isinstance(source, str | PathLike):
            source = load_run(source)
        if isinstance(source, StoredClassifier):
            given = cls(explainer_of(source))
        elif hasattr(source, "reference_"):
            given = cls(
                explainer_for(source._predictor, source.schema_, source.reference_), source.rows
            )
        elif hasattr(source, "ddt"):
            given = cls._of_bare(source)
        else:
            raise InputError(
                "Give a classifier's run or its folder, a fitted CVAEClassifier or a fitted CVAE; "
                f"this {type(source).__name__} is none of them."
            )
        if background is None:
            return given
        explainer, (rows, _) = given.explainer, given.read(background)
        reference = fit_reference(explainer.predictor, explainer.schema, rows)
        return replace(given, explainer=replace(explainer, reference=reference))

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
        explainer = explainer_for(predictor, schema, replace(reference, novelty=None))
        return cls(explainer, partial(_bare_rows, model, explainer))

    def read(self, data: object, **options: object) -> tuple[Rows, bool]:
        """Read the rows of any source, and say whether `data` was one input by itself."""
        if isinstance(data, Rows):
            return data, False
        data, is_one = self.explainer.as_source(data)
        if self.reader and not isinstance(data, str | PathLike):
            return self.reader(data), is_one
        return read_for(self.explainer.schema, data, options=DataOptions.from_json(options)), is_one


def _bare_schema(model: "CVAE") -> Schema:
    shape, classes = model.row_shape or (), model.tree.class_names
    if model.likelihood.support == (0, 1) and len(shape) > 1 and shape[2:] in ((), (1,), (3,)):
        return ImageSchema(kind="images", shape=(*shape, 1)[:3], classes=classes)
    size, unit = math.prod(shape), 255.0 if model.accepts.dtype == "uint8" else 1.0
    mean, scale = (0.0,) * size, (unit,) * size
    return ArraySchema(kind="features", shape=shape, classes=classes, mean=mean, scale=scale)


def _bare_rows(model: "CVAE", explainer: Explainer, data: object) -> Rows:
    from tfcvae._cvae.model.inputs import as_rows

    x = as_rows(cast(RowArray, data))
    if x.shape[1:] in explainer.shapes_of_one and not sparse.issparse(x):
        x = np.reshape(np.asarray(x), (-1, *(model.row_shape or ())))
    for batch in chunks(x):
        model.accepts.check(batch)
    inputs = x if sparse.issparse(x) else np.reshape(np.asarray(x), (-1, *explainer.schema.shape))
    return Rows(inputs, None, row_numbers(x.shape[0]))

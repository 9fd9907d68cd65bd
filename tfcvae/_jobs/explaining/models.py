"""The model being explained, whether it came as a run, a `CVAEClassifier` or a bare `CVAE`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tfcvae._cvae.recognising import is_a_cvae
from tfcvae._data import DataOptions, Rows, read_for
from tfcvae._data.rows import row_numbers
from tfcvae._errors import InputError
from tfcvae._explain.background import fit_reference
from tfcvae._explain.explainer import Explainer
from tfcvae._explain.modalities import explainer_for, explainer_of
from tfcvae._jobs.load_run import load_run
from tfcvae._runs.stored_classifier import StoredClassifier

if TYPE_CHECKING:
    from tfcvae._cvae.cvae import CVAE

_IMAGINED_ROWS, _IMAGINED_NUMBERS = 1000, 2**22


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
        elif is_a_cvae(source):
            given = cls._of_bare(source)
        else:
            raise InputError(
                "Give a classifier's run or its folder, a fitted CVAEClassifier or a fitted CVAE; "
                f"this {type(source).__name__} is none of them."
            )
        if background is None:
            return given
        explainer, (rows, _) = given.explainer, given.read(background)
        reference = fit_reference(
            explainer.predictor, explainer.schema, rows, judge=explainer.reference.judge
        )
        return replace(given, explainer=replace(explainer, reference=reference))

    @classmethod
    def _of_bare(cls, model: "CVAE") -> Self:
        """The model's own samples stand in for its data, but can't say what would be unusual."""
        from tfcvae._cvae.for_runs import reads_pixels, schema_of
        from tfcvae._cvae.predictor import KerasPredictor

        schema, predictor = schema_of(model), KerasPredictor(model)
        count = int(np.clip(_IMAGINED_NUMBERS // math.prod(schema.shape), 32, _IMAGINED_ROWS))
        imagined = model.sample(count, seed=0).reshape(-1, *schema.shape)
        if reads_pixels(model) or model.accepts.dtype == "uint8":
            imagined = np.round(255 * imagined.clip(0, 1)).astype(np.uint8)
        reference = fit_reference(
            predictor, schema, Rows(imagined, None, row_numbers(len(imagined)))
        )
        explainer = explainer_for(
            predictor, schema, replace(reference, novelty=None, example_images=None)
        )
        return cls(explainer, partial(_bare_rows, model, explainer))

    def read(self, data: object, **options: object) -> tuple[Rows, bool]:
        """Read the rows of any source, and say whether `data` was one input by itself."""
        if isinstance(data, Rows):
            return data, False
        data, is_one = self.explainer.as_source(data.numpy() if hasattr(data, "numpy") else data)
        if self.reader and not isinstance(data, str | PathLike):
            return self.reader(data), is_one
        return read_for(self.explainer.schema, data, options=DataOptions.from_json(options)), is_one


def _bare_rows(model: "CVAE", explainer: Explainer, data: object) -> Rows:
    from tfcvae._cvae.for_runs import rows_of

    if isinstance(data, np.ndarray) and data.shape[1:] in explainer.shapes_of_one:
        data = data.reshape(-1, *(model.row_shape or ()))
    return rows_of(model, data)

"""A fitted `CVAEClassifier` as a run: its record, its folder and its page."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from tfcvae._data import DataOptions, Rows, Schema, read_for
from tfcvae._data.names import canonical, canonical_names, counted
from tfcvae._errors import InputError
from tfcvae._estimators.own_encoder import without_place
from tfcvae._explain.explainer import Explainer
from tfcvae._explain.modalities import explainer_for
from tfcvae._explain.reference import Reference
from tfcvae._fitting.fit import Fitted
from tfcvae._fitting.preparation import Prepared
from tfcvae._jobs.load_run import ClassifierRun, load_run
from tfcvae._jobs.scores import scored
from tfcvae._jobs.training.reporting import write_first_page
from tfcvae._model.predictor import Predictor
from tfcvae._report.page import Report
from tfcvae._runs.folder import claim
from tfcvae._runs.stored_classifier import RUN_TYPE
from tfcvae._runs.writing import write_classifier
from tfcvae._settings.training import Settings
from tfcvae._validate.drift.profile import Profile

_GIVEN = "given rows"


@dataclass(frozen=True)
class Fitting:
    """What only `fit` knew. An older pickle has none, and gets the defaults."""

    record: Mapping[str, Any] = field(default_factory=dict)
    history: tuple[dict[str, float], ...] = ()
    label: str | None = None  # the name of `y`
    profile: Profile | None = None

    @classmethod
    def of(cls, job: Prepared, fitted: Fitted, label: object) -> Self:
        record = {
            "chosen": without_place(job.chosen),
            "settings": without_place(asdict(fitted.settings)),
            "class_weights": job.class_weights.tolist(),
            "rows": {name: len(rows) for name, rows in vars(job.partition).items()},
            "unlabelled": job.unlabelled,
            **fitted.to_record(),
        }
        profile = Profile.fit(fitted.predictor, fitted.schema, job.partition.train)
        return cls(
            record, tuple(fitted.history), label if isinstance(label, str) else None, profile
        )


@dataclass(frozen=True)
class Unsaved:
    """`reader` takes what `predict` takes."""

    predictor: Predictor
    given_schema: Schema
    reference: Reference
    fitting: Fitting
    reader: Callable[[Any], Rows]

    @property
    def schema(self) -> Schema:
        """With classes as a file's labels are read, and `y`'s name for their column."""
        schema, label = self.given_schema, self.fitting.label
        names = tuple(canonical(name) or name for name in schema.classes)
        classes = names if len(set(names)) == len(names) else schema.classes
        label = None if label in [column.name for column in schema.columns] else label
        return replace(schema, classes=classes, options=replace(schema.options, label=label))

    @property
    def explainer(self) -> Explainer:
        return explainer_for(self.predictor, self.schema, self.reference)

    def record(self) -> dict[str, Any]:
        """No rows were held out for a test, and none can be read again."""
        predictor, schema = self.predictor, self.schema
        places = dict.fromkeys(("source", "test_source", "unlabelled", "fingerprint"))
        data = {"name": "CVAEClassifier", "kind": schema.kind, "options": asdict(schema.options)}
        record: dict[str, Any] = {
            "data": data | places,
            "chosen": {},
            "settings": asdict(Settings(splits="scorecard" if predictor.scorecards else "network")),
            "rows": {"train": round(predictor.tree.counts[0].sum()), "validation": 0, "test": 0},
            "unlabelled": 0,
            "epochs": len(self.fitting.history),
            "kept_epoch": 0,
            "scores": scored(self.predictor, schema, Rows(np.empty(0), None, np.empty(0))).scores,
            "baselines": {},
            "seconds": None,
            **self.fitting.record,
        }
        for key in ("chosen", "settings"):  # `fit` numbered the classes.
            if (positive := record[key].get("positive")) is not None:
                record[key] = {**record[key], "positive": schema.classes[int(positive)]}
        return record

    def save(self, path: Path, *, overwrite: bool, serving: bool) -> ClassifierRun:
        history = list(self.fitting.history)
        with claim(path, overwrite=overwrite) as folder:
            staging, record = folder.start_staging(), self.record()
            self.reference.save(staging)
            if self.fitting.profile:
                self.fitting.profile.save(staging)
            write_classifier(staging, self.predictor, self.schema, history, serving=serving)
            write_first_page(staging, self.explainer, record, pd.DataFrame(history), None, _GIVEN)
            folder.commit(RUN_TYPE, record)
        return load_run(path)

    def report(self, data: object, options: Mapping[str, object], *, no_rows: bool) -> Report:
        from tfcvae._report.classifier.page import report_of

        rows = None if data is None else self._rows(data, DataOptions.from_json(options))
        history = pd.DataFrame(self.fitting.history)
        return report_of(
            self.explainer, self.record(), history, rows, _GIVEN, options=options, no_rows=no_rows
        )

    def _rows(self, data: object, options: DataOptions) -> Rows:
        if not (isinstance(data, tuple) and len(data) == 2):
            is_source = isinstance(data, str | PathLike) or (
                isinstance(data, pd.DataFrame) and (options.label or self.fitting.label in data)
            )
            return read_for(self.schema, data, options=options) if is_source else self.reader(data)
        rows, labels = self.reader(data[0]), np.asarray(data[1], object).ravel()
        if len(labels) != len(rows):
            raise InputError(
                f"There are {counted(len(rows), 'row')} but {counted(len(labels), 'label')}. "
                "Give one label a row."
            )
        return replace(rows, labels=canonical_names(labels))

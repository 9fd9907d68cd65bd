"""From a `CVAE` that was fitted in Keras to a run, or to a run's page."""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tfcvae._cvae.recognising import is_a_cvae
from tfcvae._data import Data, DataOptions, Partition, Rows, Schema, read_for
from tfcvae._data.schema.modalities.images import PicturedSchema
from tfcvae._errors import InputError, notice, printable
from tfcvae._fitting.fit import Fitted
from tfcvae._fitting.positive import usual_positive
from tfcvae._fitting.preparation import Prepared
from tfcvae._jobs.explaining.models import GivenModel
from tfcvae._jobs.load_run import ClassifierRun
from tfcvae._jobs.scores import scored
from tfcvae._jobs.train import write_run
from tfcvae._report.page import Report
from tfcvae._runs.folder import check_free, claim
from tfcvae._settings.data_facts import DataFacts
from tfcvae._settings.fields import values_of
from tfcvae._settings.model import Augmentation, Objective
from tfcvae._settings.training import Settings
from tfcvae._validate.check import failures

if TYPE_CHECKING:
    from tfcvae._cvae.cvae import CVAE

_NO_ROWS = Rows(np.empty(0), None, np.empty(0))


def save_run(
    model: "CVAE",
    folder: str | PathLike[str],
    *,
    train: object,
    test: object = None,
    overwrite: bool = False,
    serving: bool = True,
) -> ClassifierRun:
    """Write a fitted `CVAE` as a run folder, which every command takes, and return the run.

    The model isn't trained or changed. The run keeps no copy of the data, so commands that need
    rows take them with `--data`.

    Args:
        model: A fitted `CVAE`. Its own layers must be registered with Keras.
        folder: The run's folder.
        train: The rows that it was fitted on, as `(x, y)` or a `tf.data.Dataset`. Explanations,
            novelty and drift compare new rows with these.
        test: Rows that it has not seen, in either form, for the scores and the checks.
        overwrite: Replace a run in `folder`.
        serving: False writes no SavedModel.
    """
    from tfcvae._cvae.for_runs import copy_for_run
    from tfcvae._cvae.predictor import KerasPredictor

    started, path = time.perf_counter(), Path(folder)
    _check_fitted(model)
    check_free(path, overwrite=overwrite)
    copy = copy_for_run(model)
    job = _prepared(model, train, test)
    fitted = _FittedInKeras(
        predictor=KerasPredictor(copy),
        schema=job.schema,
        settings=job.settings,
        history=_history(model),
        known=_record(model, job.schema, job.settings.positive),
    )
    with claim(path, overwrite=overwrite) as claimed:
        run = write_run(claimed, job, fitted, fitted.known, started, serving=serving)
    _tell_of(run)
    return run


def _tell_of(run: ClassifierRun) -> None:
    """Say what `train` would have printed that can't wait until the page is opened."""
    scores, page = run.record["scores"], printable(run.folder / "report.html")
    if scores["error"] is not None:
        notice(
            f"The error is {scores['error']:.2%} on {scores['examples']:,} test rows: see {page}"
        )
    for message in (*(each["message"] for each in run.record["warnings"]), *failures(run.record)):
        notice(message)


@dataclass(frozen=True, kw_only=True)
class _FittedInKeras(Fitted):
    """Its record lists only the settings that the model knows, since no recipe trained it."""

    known: Mapping[str, Any]

    def to_record(self) -> dict[str, Any]:
        return {**super().to_record(), **self.known}


def _check_fitted(model: Any) -> None:
    if not is_a_cvae(model):
        hint = " A CVAEClassifier has its own `save`." * hasattr(model, "predict_proba")
        raise InputError(f"Give a fitted CVAE, and not a {type(model).__name__}.{hint}")
    if not len(model.tree.splits):
        raise InputError("This model has no tree yet. Fit it, or load one that was fitted.")
    shape = model.row_shape
    is_photo = shape[2:] in ((1,), (3,)) and DataFacts("images", shape, 0, 0).is_photo
    if is_photo and min(shape[:2]) > 16 and not isinstance(_schema(model), PicturedSchema):
        raise InputError(
            "A run reads image files, so it must know which values are black and white, and this "
            "model's inputs have no such range. Move any preprocess_input or normalisation from "
            "the data into the encoder, or give CVAE a value_range."
        )


def _schema(model: "CVAE") -> Schema:
    from tfcvae._cvae.for_runs import schema_of

    return schema_of(model)


def _prepared(model: "CVAE", train: object, test: object) -> Prepared:
    rows, schema = _read(model, train, "train"), _schema(model)
    held = rows.take(slice(0)) if test is None else _read(model, test, "test")
    if rows.labels is None:
        if not model.found_clusters:
            raise InputError("`train` has no labels. Give (x, y), or a data set that yields both.")
        names = tuple(f"cluster {number + 1}" for number in range(model.num_classes))
        schema = replace(schema, clusters=True, classes=model.class_names or names)
        rows, held = (replace(each, labels=np.full(len(each), None)) for each in (rows, held))
    elif held.labels is None:
        raise InputError("`test` has no labels to score. Give (x, y), or leave it out.")
    else:
        held = held.take(pd.notna(held.labels))
        if len(set(rows.labels) - {None}) < model.num_classes:
            raise InputError("`train` lacks some of the classes. Give the rows that `fit` had.")
    if isinstance(schema, PicturedSchema):
        options = _image_options(model, train, rows)
        schema = replace(schema, options=options).fitted(rows.inputs)
    if test is None:
        schema = replace(schema, options=replace(schema.options, test_share=0))
    positive = None
    if model.num_classes == 2 and not schema.clusters:
        positive = schema.classes[usual_positive(schema.classes, schema.encode_labels(rows.labels))]
    data = Data(type(model).__name__, schema.kind, rows, held, schema.options)
    settings = Settings(**_settings(model, positive))
    partition, weights = Partition(rows, rows.take(slice(0)), held), _class_weights(model)
    return Prepared(data, partition, schema, settings, {}, weights, schema.classes)


def _read(model: "CVAE", data: object, name: str) -> Rows:
    from tfcvae._cvae.for_runs import rows_of

    try:
        return rows_of(model, data)
    except InputError as error:
        raise InputError(f"In `{name}`: {error}") from None


def _image_options(model: "CVAE", train: object, rows: Rows) -> DataOptions:
    """The run reads arrays on the model's scale, and resizes files as the data set did."""
    from tfcvae._cvae.training.datasets import noted_on
    from tfcvae._data.images.resizing import was_resized_plainly

    files = noted_on(train, "file_paths", through_maps=True)
    is_plain = bool(files) and was_resized_plainly(files, rows.inputs)
    stated = model.accepts.value_range if model.accepts.dtype != "uint8" else None
    return DataOptions(pixel_range=stated, plain_resizing=is_plain)


def _settings(model: "CVAE", positive: str | None) -> dict[str, Any]:
    known = values_of(model, Objective, Augmentation)
    for name in ("latent_dim", "dropout", "feature_dropout", "seed"):
        known[name] = getattr(model, name)
    if not model.has_own_encoder:
        known |= {"encoder": model.arguments["encoder"], "width": model.width}
    epochs = int(model.epochs_done.numpy())
    return {"splits": "network", "positive": positive, "epochs": epochs, **known}


def _record(model: "CVAE", schema: Schema, positive: str | None = None) -> dict[str, Any]:
    places = dict.fromkeys(("source", "test_source", "unlabelled", "fingerprint"))
    data = {"name": type(model).__name__, "kind": schema.kind, "options": asdict(schema.options)}
    settings = _settings(model, positive)
    epochs = {"epochs": settings["epochs"], "kept_epoch": settings["epochs"]}
    weights = {"class_weights": _class_weights(model).tolist()}
    return {"data": data | places, "chosen": {}, "settings": settings, **epochs, **weights}


def _class_weights(model: "CVAE") -> np.ndarray:
    """Weights shift the probabilities, which the checks and `edit --costs` must allow for."""
    return np.array(model.class_weights or np.ones(model.num_classes))


def _history(model: "CVAE") -> list[dict[str, float]]:
    """Keras keeps the logs of the last `fit` alone, and saves none."""
    logs, done = getattr(model, "history", None), int(model.epochs_done.numpy())
    if logs is None or not logs.history:
        return [{"epoch": done}]
    table = pd.DataFrame({name: pd.Series(each) for name, each in logs.history.items()})
    # With `validation_freq`, the scores are fewer than the epochs, and their own aren't recorded.
    table = table.dropna(axis=1).select_dtypes("number")
    first = max(1, done - len(table) + 1)  # Restoring the best weights turns `done` back.
    table.insert(0, "epoch", range(first, first + len(table)))
    return table.to_dict("records")


@dataclass(frozen=True)
class ModelInKeras:
    """This presents a `CVAE` to `write_report` as an estimator."""

    model: Any

    def _unsaved(self) -> "ModelInKeras":
        return self

    def report(self, data: object, options: Mapping[str, object], *, no_rows: bool) -> Report:
        return _report(self.model, data, options, no_rows=no_rows)


def _report(model: "CVAE", data: object, options: Mapping[str, object], *, no_rows: bool) -> Report:
    """A `CVAE` remembers no training rows, so `data`, or its own samples, stand in for those."""
    from tfcvae._cvae.for_runs import rows_of
    from tfcvae._report.classifier.page import report_of

    _check_fitted(model)
    rows = None
    if isinstance(data, str | PathLike):
        rows = read_for(_schema(model), data, options=DataOptions.from_json(options))
    elif data is not None:
        rows = rows_of(model, data)
    explainer = GivenModel.of(model, rows).explainer
    schema = replace(explainer.schema, options=DataOptions(test_share=0))
    record = {
        **_record(model, schema),
        "rows": {"train": round(model.tree.counts[0].sum()), "validation": 0, "test": 0},
        "unlabelled": 0,
        "scores": scored(explainer.predictor, schema, _NO_ROWS).scores,
        "baselines": {},
    }
    history = pd.DataFrame(_history(model))
    return report_of(
        explainer, record, history, rows, "given rows", options=options, no_rows=no_rows
    )

"""The `drift` job: new rows against those that a run was trained on. It needs no labels."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np

from tfcvae._data import DataOptions, Rows, Schema
from tfcvae._errors import InputError, notice, printable
from tfcvae._files import opening
from tfcvae._jobs.load_run import as_run
from tfcvae._jobs.scores import positive_of
from tfcvae._model.predictor import Predictor
from tfcvae._runs.origin import why_not_reloaded
from tfcvae._runs.run import Run, batches
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._runs.stored_regressor import StoredRegressor
from tfcvae._validate.drift.monitor import Monitor
from tfcvae._validate.drift.profile import FILE, Profile, probabilities_of

Predicting = StoredClassifier | StoredRegressor


def drift(run: Run | str | PathLike[str], source: object, **options: object) -> dict[str, object]:
    """The population stability index of each column and of the score, as `drift --json` gives it.

    `run` is from `load_run`, or its folder. `source` and `options` are as for `run.predict`.
    """
    if not isinstance(run := as_run(run, "drift"), Predicting):
        raise InputError(f"{printable(run.folder)} is no classifier's run, so it has no score.")
    given = DataOptions.from_json(options)
    return monitor_of(run).compare(_filled(batches(run.schema, source, given, weighted=True)))


def _filled(read: Iterator[Rows]) -> Iterator[Rows]:
    if not len(first := next(read)):
        raise InputError("There are no rows to compare.")
    yield first
    yield from read


def monitor_of(run: Predicting) -> Monitor:
    positive = positive_of(run) if isinstance(run, StoredClassifier) else None
    return Monitor(run.predictor, run.schema, _profile(run), positive)


def write_profile(
    folder: Path,
    predictor: Predictor,
    schema: Schema,
    train: Rows,
    held: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> None:
    """`held` are the probabilities of rows that the model wasn't fitted on, with `weights`."""
    Profile.fit(predictor, schema, train, held, weights).save(folder)


def _profile(run: Predicting) -> Profile:
    if FILE in run.record["files"]:
        with opening(run.folder / FILE):
            return Profile.load(run.folder)
    notice("This run keeps no profile of its training rows, so they are read again.")
    try:
        partition = run.own_parts()
    except InputError as error:
        cause = why_not_reloaded(error)
        raise InputError(f"{cause} Put the data back, or train again.") from error
    held = partition.validation
    scores = probabilities_of(run.predictor, run.schema, held) if len(held) else None
    return Profile.fit(run.predictor, run.schema, partition.train, scores)

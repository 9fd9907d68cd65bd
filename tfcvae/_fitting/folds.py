"""Cross-validation: the run's kind of model, trained anew on each fold. Test rows take no part."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from tfcvae._data import Rows
from tfcvae._data.partition.holding_out import VALIDATION_SHARE
from tfcvae._data.partition.times import spelled_time
from tfcvae._data.rows import concatenated
from tfcvae._errors import InputError, TrainingError, log, notice
from tfcvae._fitting.fit import Fitted, fit
from tfcvae._fitting.preparation import Prepared, prepare
from tfcvae._fitting.splits import LINEAR
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._validate import variation
from tfcvae._validate.drift.profile import probabilities_of, sampled
from tfcvae._validate.folds import Fold, folds_of
from tfcvae._validate.scores import Outcomes

_SCORES = ("error", "balanced_error", "auc", "log_loss", "calibration_error")
_ROWS_READ = 1_000


def planned(job: Prepared, count: int) -> tuple[Rows, list[Fold]]:
    """It refuses what can't be dealt, so it is also asked before any training."""
    if job.schema.clusters:
        raise InputError("With no labels there are no scores to cross-validate. Leave out --folds.")
    rows = concatenated(job.partition.train, job.partition.validation)
    return rows, folds_of(rows, count, job.settings.seed)


def cross_validate(
    job: Prepared, fitted: Fitted, count: int | None
) -> tuple[dict[str, Any], Outcomes | None]:
    """The record's `folds` and `cross_validation`, and all of the folds' held-out predictions."""
    nothing: tuple[dict[str, Any], None] = {"folds": [], "cross_validation": None}, None
    if not count:
        return nothing
    rows, folds = planned(job, count)
    shared, results = sampled(rows, _ROWS_READ), []
    for number, (train, held) in enumerate(folds, 1):
        notice(f"Fold {number} of {count}.")
        try:
            results.append(_quietly(_fold, job, fitted, rows.take(train), rows.take(held), shared))
        except (InputError, TrainingError) as error:  # The run's own model must be kept.
            notice(f"There is no cross-validation, because fold {number} failed. {error}")
            return nothing
    each, outcomes, readings = zip(*results, strict=True)
    fields = ("probabilities", "predicted", "labels")
    joined = {name: np.concatenate([getattr(each, name) for each in outcomes]) for name in fields}
    scored = rows.take(np.concatenate([held for _, held in folds]))
    together = Outcomes(
        **joined, groups=scored.groups, positive=job.positive, weights=scored.weights
    )
    pooled = together.scores()
    deviations = pd.DataFrame(each).filter(_SCORES).astype(float).std().dropna()
    summary = {
        **{key: pooled[key] for key in ("examples", *_SCORES, "intervals") if key in pooled},
        "sd": deviations.to_dict(),
        "columns": variation.ranked_columns(readings) if all(readings) else [],
        "curves": [],
    }
    if (cards := _column_cards(job, fitted)) and all(readings):
        summary["curves"] = list(variation.curves_of(readings, cards, fitted.schema.scales))
    return {"folds": list(each), "cross_validation": summary}, together


def _quietly(function: Callable[..., Any], *arguments: object) -> Any:
    """A fold would repeat the run's notices."""

    def drop(record: object) -> bool:
        return False

    log.addFilter(drop)
    try:
        return function(*arguments)
    finally:
        log.removeFilter(drop)


def _column_cards(job: Prepared, fitted: Fitted) -> ColumnCards | None:
    """The scorecards of a table or an array, whose columns are the same in every fold."""
    return cast(ColumnCards, fitted.predictor.scorecards) if job.schema.has_columns else None


def _fold(
    job: Prepared, final: Fitted, train: Rows, held: Rows, shared: Rows
) -> tuple[dict[str, Any], Outcomes, variation.Reading | None]:
    own = fit(_prepared(job, final, train))
    answer = partial(probabilities_of, own.predictor, own.schema)
    # A class that the fold never saw has no probability.
    probabilities = np.zeros((len(held), len(job.schema.classes)), np.float32)
    probabilities[:, job.schema.encode_labels(own.schema.classes)] = answer(held)
    labels = job.schema.encode_labels(held.labels)
    outcomes = Outcomes(
        probabilities, probabilities.argmax(axis=1), labels, held.groups, weights=held.weights
    )
    found = outcomes.point_scores()
    scores = {"examples": len(held), "training_rows": len(train)}
    scores |= {key: found[key] for key in _SCORES if key in found}
    period = {}
    if held.times is not None:
        period = {"from": spelled_time(held.times.min()), "to": spelled_time(held.times.max())}
    reading = None
    if cards := _column_cards(job, own):
        reading = variation.read_cards(cards, own.schema, final.schema.scales, shared)
    elif not own.predictor.cards:
        reading = variation.read_network(answer, own.schema, sampled(held, _ROWS_READ))
    return {**scores, **period}, outcomes, reading


def _prepared(job: Prepared, final: Fitted, train: Rows) -> Prepared:
    """All is learned again, but for the kind of splits and the class whose risk is scored."""
    fixed, splits = dict(job.chosen), final.settings.splits
    fixed |= {} if splits == LINEAR else {"splits": splits}
    if job.positive is not None:
        fixed["positive"] = job.schema.classes[job.positive]
    options = job.data.options
    if options.label:  # The run's labels have passed for classes, and fewer of them might not.
        options = replace(options, categorical=(*options.categorical, options.label))
    # Such scorecards choose nothing on validation rows, and would only be fitted twice.
    validation = 0 if _column_cards(job, final) and not job.unlabelled else VALIDATION_SHARE
    data = replace(job.data, train=train, test=None, options=options)
    return prepare(data, fixed, test=0, validation=validation)

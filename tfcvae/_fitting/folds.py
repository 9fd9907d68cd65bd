"""Cross-validation: the run's kind of model, trained anew on each fold. Test rows take no part."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from tfcvae._data import Rows
from tfcvae._data.partition.holding_out import VALIDATION_SHARE
from tfcvae._data.partition.times import spelled_time
from tfcvae._data.rows import concatenated
from tfcvae._data.schema.scales import Scale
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


@dataclass(frozen=True, eq=False)
class FoldResult:
    """This is what a fold found on the rows that it held out."""

    scores: dict[str, Any]  # as the record's `folds` has them
    outcomes: Any  # `Outcomes`, or an amount's
    reading: variation.Reading | None


def fold_scores(
    train: Rows, held: Rows, found: Mapping[str, Any], keys: Sequence[str]
) -> dict[str, Any]:
    scores: dict[str, Any] = {"examples": len(held), "training_rows": len(train)}
    scores |= {key: found[key] for key in keys if key in found}
    if held.times is not None:
        scores |= {"from": spelled_time(held.times.min()), "to": spelled_time(held.times.max())}
    return scores


def cross_validate(
    job: Prepared, fitted: Fitted, count: int | None
) -> tuple[dict[str, Any], Outcomes | None]:
    """The record's `folds` and `cross_validation`, and all of the folds' held-out predictions."""
    if not (results := fold_results(job, count, partial(_fold, job, fitted))):
        return {"folds": [], "cross_validation": None}, None
    fields = [vars(each.outcomes) for each in results]
    joined = {
        name: np.concatenate([each[name] for each in fields])
        for name in ("probabilities", "predicted", "labels", "groups", "weights")
        if fields[0][name] is not None
    }
    together, cards = Outcomes(**joined, positive=job.positive), _column_cards(job, fitted)
    scales = fitted.schema.scales if cards else ()
    return summary_of(results, together.scores(), _SCORES, cards, scales), together


def fold_results(
    job: Prepared, count: int | None, fold: Callable[[Rows, Rows, Rows], FoldResult]
) -> list[FoldResult]:
    """`fold` takes the rows to fit, those to score, and some that every fold reads."""
    if not count:
        return []
    rows, folds = planned(job, count)
    shared, results = sampled(rows, _ROWS_READ), []
    for number, (train, held) in enumerate(folds, 1):
        notice(f"Fold {number} of {count}.")
        try:
            result = _quietly(fold, rows.take(train), rows.take(held), shared)
        except (InputError, TrainingError) as error:  # The run's own model must be kept.
            notice(f"There is no cross-validation, because fold {number} failed. {error}")
            return []
        results.append(result)
    return results


def summary_of(
    results: Sequence[FoldResult],
    pooled: Mapping[str, Any],
    keys: Sequence[str],
    cards: ColumnCards | None,
    scales: Sequence[Scale],
) -> dict[str, Any]:
    """`pooled` has the scores of all folds' rows together. `cards` are the run's own."""
    each = [result.scores for result in results]
    readings = [result.reading for result in results if result.reading]
    are_read = len(readings) == len(results)
    summary = {
        **{key: pooled[key] for key in ("examples", *keys, "intervals") if key in pooled},
        "sd": pd.DataFrame(each).filter(keys).astype(float).std().dropna().to_dict(),
        "columns": variation.ranked_columns(readings) if are_read else [],
        "curves": list(variation.curves_of(readings, cards, scales)) if cards and are_read else [],
    }
    return {"folds": each, "cross_validation": summary}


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


def _fold(job: Prepared, final: Fitted, train: Rows, held: Rows, shared: Rows) -> FoldResult:
    own = fit(_prepared(job, final, train))
    answer = partial(probabilities_of, own.predictor, own.schema)
    # A class that the fold never saw has no probability.
    probabilities = np.zeros((len(held), len(job.schema.classes)), np.float32)
    probabilities[:, job.schema.encode_labels(own.schema.classes)] = answer(held)
    labels = job.schema.encode_labels(held.labels)
    outcomes = Outcomes(
        probabilities, probabilities.argmax(axis=1), labels, held.groups, weights=held.weights
    )
    reading = None
    if cards := _column_cards(job, own):
        reading = variation.read_cards(cards, own.schema, final.schema.scales, shared)
    elif not own.predictor.cards:
        reading = variation.read_network(answer, own.schema, sampled(held, _ROWS_READ))
    return FoldResult(fold_scores(train, held, outcomes.point_scores(), _SCORES), outcomes, reading)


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

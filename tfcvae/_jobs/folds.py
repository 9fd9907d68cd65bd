"""Cross-validation: the run's kind of model, trained anew on each fold. Test rows take no part."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._data import Rows
from tfcvae._data.rows import concatenated
from tfcvae._data.splitting import VALIDATION_SHARE
from tfcvae._data.times import spelled_time
from tfcvae._errors import InputError, TrainingError, log, notice
from tfcvae._jobs.preparation import Prepared, prepare
from tfcvae._scorecard.scorecards import Scorecards
from tfcvae._validate import variation
from tfcvae._validate.folds import Fold, folds_of
from tfcvae._validate.profile import probabilities_of, sampled
from tfcvae._validate.scores import Outcomes

_SCORES = ("error", "balanced_error", "auc", "log_loss", "calibration_error")
_ROWS_READ = 1_000


def planned(job: Prepared, count: int) -> tuple[Rows, list[Fold]]:
    """It refuses what can't be dealt, so it is also asked before any training."""
    if job.schema.clusters:
        raise InputError("With no labels there are no scores to cross-validate. Leave out --folds.")
    rows = concatenated(job.parts.train, job.parts.validation)
    return rows, folds_of(rows, count, job.settings.seed)


def cross_validate(job: Prepared, chosen: Mapping[str, Any], count: int | None) -> dict[str, Any]:
    """The record's `folds` and `cross_validation`."""
    nothing: dict[str, Any] = {"folds": [], "cross_validation": None}
    if not count:
        return nothing
    rows, folds = planned(job, count)
    shared, results = sampled(rows, _ROWS_READ), []
    for number, (train, held) in enumerate(folds, 1):
        notice(f"Fold {number} of {count}.")
        try:
            results.append(_quietly(_fold, job, chosen, rows.take(train), rows.take(held), shared))
        except (InputError, TrainingError) as error:  # The run's own model must be kept.
            notice(f"There is no cross-validation, because fold {number} failed. {error}")
            return nothing
    each, outcomes, readings = zip(*results, strict=True)
    fields = ("probabilities", "predicted", "labels")
    joined = (np.concatenate([getattr(part, name) for part in outcomes]) for name in fields)
    groups = rows.take(np.concatenate([held for _, held in folds])).groups
    pooled = Outcomes(*joined, groups=groups).scores()  # type: ignore[misc]
    deviations = pd.DataFrame(each).filter(_SCORES).astype(float).std().dropna()
    summary = {
        **{key: pooled[key] for key in ("examples", *_SCORES, "intervals") if key in pooled},
        "sd": deviations.to_dict(),
        "columns": variation.ranked_columns(readings) if all(readings) else [],
        "curves": [],
    }
    if (cards := _column_cards(job)) and all(readings):
        summary["curves"] = list(variation.curves_of(readings, cards, job.schema.scales))
    return {"folds": list(each), "cross_validation": summary}


def _quietly(function: Callable[..., Any], *arguments: object) -> Any:
    """A fold would repeat the run's notices."""

    def drop(record: object) -> bool:
        return False

    log.addFilter(drop)
    try:
        return function(*arguments)
    finally:
        log.removeFilter(drop)


def _column_cards(job: Prepared) -> Scorecards | None:
    """Scorecards whose terms are the same in every fold, which the parts of photos are not."""
    cards = job.choice.scorecards
    is_flat = len(job.parts.train.inputs.shape) == 2
    return cards if isinstance(cards, Scorecards) and is_flat else None


def _fold(
    job: Prepared, chosen: Mapping[str, Any], train: Rows, held: Rows, shared: Rows
) -> tuple[dict[str, Any], Outcomes, variation.Reading | None]:
    own = _prepared(job, chosen, train)
    answer = own.choice.fitted.probabilities if own.choice.fitted else _network(own)
    # A class that the fold never saw has no probability.
    probabilities = np.zeros((len(held), len(job.schema.classes)), np.float32)
    probabilities[:, job.schema.encode_labels(own.schema.classes)] = answer(held)
    labels = job.schema.encode_labels(held.labels)
    outcomes = Outcomes(probabilities, probabilities.argmax(axis=1), labels, held.groups)
    found = outcomes.point_scores()
    scores = {"examples": len(held), "training_rows": len(train)}
    scores |= {key: found[key] for key in _SCORES if key in found}
    period = {}
    if held.times is not None:
        period = {"from": spelled_time(held.times.min()), "to": spelled_time(held.times.max())}
    reading = None
    if cards := _column_cards(own):
        reading = variation.read_cards(cards, own.schema, job.schema.scales, shared)
    elif not own.choice.fitted:
        reading = variation.read_network(answer, own.schema, sampled(held, _ROWS_READ))
    return {**scores, **period}, outcomes, reading


def _prepared(job: Prepared, chosen: Mapping[str, Any], train: Rows) -> Prepared:
    """All is learned again, but for the kind of splits and the class whose risk is scored."""
    fixed = {**chosen, "splits": job.choice.splits}
    if (fitted := job.choice.fitted) and len(job.schema.classes) == 2:
        fixed["positive"] = job.schema.classes[fitted.tree.label[fitted.tree.right[0]]]
    options = job.data.options
    if options.label:  # The run's labels have passed for classes, and fewer of them might not.
        options = replace(options, categorical=(*options.categorical, options.label))
    # Such scorecards choose nothing on validation rows, and would only be fitted twice.
    validation = 0 if _column_cards(job) and not job.unlabelled else VALIDATION_SHARE
    data = replace(job.data, train=train, test=None, options=options)
    return prepare(data, fixed, test=0, validation=validation)


def _network(job: Prepared) -> Callable[[Rows], np.ndarray]:
    from tfcvae._cvae.predictor import KerasPredictor

    predictor = KerasPredictor(job.training().run().model)
    return lambda rows: probabilities_of(predictor, job.schema, rows)

"""Cross-validation of an amount: each fold fits its own terms and intervals, by the run's loss."""

from dataclasses import replace
from functools import partial
from typing import Any

from tfcvae._data import Rows
from tfcvae._fitting.amounts.fit import FittedAmount, fit_amount
from tfcvae._fitting.amounts.preparation import prepare_amount
from tfcvae._fitting.folds import FoldResult, fold_results, fold_scores, summary_of
from tfcvae._fitting.preparation import Prepared
from tfcvae._validate import variation
from tfcvae._validate.amounts.scores import SCORES, AmountOutcomes


def cross_validate_amount(
    job: Prepared, fitted: FittedAmount, count: int | None
) -> tuple[dict[str, Any], AmountOutcomes | None]:
    """The record's `folds` and `cross_validation`, and all of the folds' held-out predictions."""
    if not (results := fold_results(job, count, partial(_fold, job, fitted))):
        return {"folds": [], "cross_validation": None}, None
    together = AmountOutcomes.joined([each.outcomes for each in results])
    cards, scales = fitted.predictor.cards, fitted.schema.scales
    return summary_of(results, together.scores(), SCORES, cards, scales), together


def _fold(job: Prepared, final: FittedAmount, train: Rows, held: Rows, shared: Rows) -> FoldResult:
    options = replace(job.data.options, loss=final.predictor.loss.name)
    data = replace(job.data, train=train, test=None, options=options)
    own = fit_amount(prepare_amount(data, job.chosen, test=0))
    outcomes = AmountOutcomes.of(own.predictor, own.schema, held)
    reading = variation.read_cards(own.predictor.cards, own.schema, final.schema.scales, shared)
    return FoldResult(fold_scores(train, held, outcomes.point_scores(), SCORES), outcomes, reading)

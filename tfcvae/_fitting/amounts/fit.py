"""Fit an amount's card: on the training rows for the validation rows to judge, and then on both."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tfcvae._data import Rows, Schema
from tfcvae._data.names import quoted
from tfcvae._data.options import AMOUNT
from tfcvae._data.schema.axes import Axis
from tfcvae._fitting.amounts.choice import LabelForm, LossTrial, chosen_loss, form_of
from tfcvae._fitting.cards.columns import monotone_signs
from tfcvae._fitting.cards.constraints import contradicted, without_codes
from tfcvae._fitting.left_out import left_out_columns
from tfcvae._fitting.preparation import Prepared
from tfcvae._losses import LOSSES
from tfcvae._losses.base import AmountLoss
from tfcvae._model.amount_card import AmountCard
from tfcvae._model.cards.readout import positions_of
from tfcvae._scorecard.columns.fit import CardFit, Labelled, fit_card
from tfcvae._scorecard.intervals import HeldOut, fit_intervals, widening
from tfcvae._settings.training import Settings
from tfcvae._validate.drift.profile import sampled

_MOST_TRIAL_ROWS, _MOST_CHECKED_ROWS = 100_000, 50_000

CardFitter = Callable[..., CardFit]  # a function like `fit_card`


@dataclass(frozen=True, kw_only=True)
class FittedAmount:
    """An amount's card, with what its run records of how it came about."""

    predictor: AmountCard
    schema: Schema
    settings: Settings
    why: str = ""  # a sentence on the choice of the loss
    # Each loss that was tried has its scores on the validation rows, from before the refit.
    validation: dict[str, dict[str, float]] = field(default_factory=dict)
    conflicts: Sequence[str] = ()  # a sentence for each constraint that the rows contradict
    left_out: dict[str, Any] = field(default_factory=dict)  # why a column has no points

    def to_record(self) -> dict[str, Any]:
        choice = {"why": self.why, "validation": self.validation}
        return {"choice": choice, "left_out": self.left_out}


@dataclass(frozen=True, eq=False)
class _AmountRows:
    """Some rows as a card's fit takes them. The schema's knots come from these rows."""

    rows: Rows
    schema: Schema
    positions: np.ndarray

    @classmethod
    def of(cls, schema: Schema, rows: Rows) -> "_AmountRows":
        schema = schema.for_scorecards(rows.inputs)
        return cls(rows, schema, positions_of(schema, rows))

    @property
    def axes(self) -> list[Axis]:
        return [scale.axis for scale in self.schema.scales]

    def fitted(self, fitter: CardFitter, loss: AmountLoss, settings: Settings) -> CardFit:
        rows, monotone = self.rows, monotone_signs(self.schema, settings)
        labelled = Labelled(rows.labels / rows.covers, rows.weights, None, rows.exposure, loss)
        return fitter(self.positions, self.axes, labelled, monotone=monotone)


def fit_amount(
    job: Prepared, fitter: CardFitter | None = None, barred: Collection[int] = ()
) -> FittedAmount:
    """`fitter` takes the place of the search for terms. No interval reads a `barred` column."""
    settings, validation = job.settings, job.partition.validation
    fitter = fitter or partial(fit_card, pairs=settings.pairs, max_terms=settings.max_terms)
    form = _form(job)
    # The matrices are too small to gain from threads.
    with threadpool_limits(1):
        tried = _on_validation(job, fitter, form.losses) if len(validation) else {}
        loss, why = chosen_loss(form, validation, list(tried.values()))
        own = _AmountRows.of(job.schema, job.every)
        found = own.fitted(fitter, loss, settings)
        card, left_out = found.card, own.rows.covers * loss.link.amount(found.left_out_totals())
        del found  # It holds the design matrix, which is most of a large table's memory.
        widen_by = 1.0
        if tried:
            last = left_out[len(job.partition.train) :]
            widen_by = widening(
                _held_out(validation, last), _held_out(validation, tried[loss.name].predicted)
            )
        own.positions[:, list(barred)] = 0
        held = _held_out(own.rows, left_out)
        intervals = fit_intervals(own.positions, own.axes, held, loss.link, widen_by)
    options = replace(own.schema.options, target=AMOUNT, loss=loss.name)
    schema = replace(own.schema, options=options)
    model = AmountCard.of(schema, card, loss, intervals)
    return FittedAmount(
        predictor=model,
        schema=schema,
        settings=settings,
        why="" if job.schema.options.loss else why,
        validation={name: _scores(validation, each.predicted) for name, each in tried.items()},
        left_out=left_out_columns(job, model, loss),
        conflicts=_conflicts(job, model, schema),
    )


def _form(job: Prepared) -> LabelForm:
    if name := job.schema.options.loss:
        return LabelForm("was given it", (LOSSES[name],))
    parts = vars(job.partition).values()
    return form_of(job.every, min(rows.labels.min() for rows in parts if len(rows)))


def _on_validation(
    job: Prepared, fitter: CardFitter, losses: Sequence[AmountLoss]
) -> dict[str, LossTrial]:
    """Fit a card by each loss, on the training rows alone."""
    train = _AmountRows.of(job.schema, sampled(job.partition.train, _MOST_TRIAL_ROWS))
    held = job.partition.validation
    positions, found = positions_of(train.schema, held), {}
    for loss in losses:
        fit, rows = train.fitted(fitter, loss, job.settings), train.rows
        errors = rows.labels - rows.covers * loss.link.amount(fit.left_out_totals())
        found[loss.name] = LossTrial(
            held.covers * loss.link.amount(fit.card.log_odds(positions)),
            float(np.average(errors**2, weights=rows.weights)),
        )
    return found


def _held_out(rows: Rows, predicted: np.ndarray) -> HeldOut:
    assert rows.labels is not None
    return HeldOut(rows.labels, predicted, rows.stands_for)


def _scores(rows: Rows, predicted: np.ndarray) -> dict[str, float]:
    errors = np.abs(rows.labels - predicted)
    mae, mse = (float(np.average(each, weights=rows.weights)) for each in (errors, errors**2))
    return {"rmse": mse**0.5, "mae": mae}


def _conflicts(job: Prepared, model: AmountCard, schema: Schema) -> list[str]:
    if not (signs := monotone_signs(schema, job.settings)):
        return []
    rows = sampled(job.every, _MOST_CHECKED_ROWS)
    predicted = model.decide(schema.transform(rows.inputs, quiet=True)).expected[:, 0]
    cells, rates = without_codes(schema, rows), rows.labels / rows.covers
    weights, found = rows.stands_for * rows.covers, []
    for column, sign in signs.items():
        if contradicted(
            sign, cells.iloc[:, column], (rates, weights), (rates - predicted, weights)
        ):
            flag, said, seen = (
                ("--increasing", "raise", "lowers")
                if sign > 0
                else ("--decreasing", "lower", "raises")
            )
            found.append(
                f"{flag} says that a larger {quoted(cells.columns[column])} can only {said} the "
                f"amount, but in the training rows it clearly {seen} it."
            )
    return found

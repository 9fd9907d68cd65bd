"""The checks and warnings that need only the predictions of an amount."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tfcvae._model.prediction_intervals import COVERAGE
from tfcvae._spelling import spelled_amount
from tfcvae._validate.amounts.scores import AmountOutcomes
from tfcvae._validate.check import FAIL, OF_SCORES, PASS, WEAK, Check, RunWarning

_SURE = 0.99
_FAIR_COVERAGE, _POOR_COVERAGE = 0.87, 0.8
# The mean prediction may be off by these shares: of the mean under a log link, or else of the sd.
_SLIGHT_BIAS, _SERIOUS_BIAS = 0.05, 0.15
_FEW_ROWS = 30
_LEAST_RATIO, _STANDARD_ERRORS = 1.2, 3.1


def amount_checks(outcomes: AmountOutcomes | None) -> list[Check]:
    """Give `skill`, and then `calibration`."""
    if outcomes is None:
        return [Check.skipped(name, "There are no test rows.") for name in OF_SCORES]
    return [_skill(outcomes), _calibration(outcomes)]


def _skill(outcomes: AmountOutcomes) -> Check:
    explained, sure = outcomes.deviance_explained, outcomes.interval_of_explained(_SURE)
    if explained is None or sure is None:
        return Check.skipped("skill", "These rows all have the same amount, so they can't tell.")
    message = "The share of the deviance that the model explains, against predicting the mean."
    if sure[0] > 0:
        verdict = PASS
    elif explained > 0:
        verdict, message = WEAK, f"{message} It is above 0, but its 99% interval is not."
    else:
        verdict, message = FAIL, f"{message} The mean does as well."
    interval = outcomes.interval_of_explained()
    return Check(
        name="skill",
        value=explained,
        interval=interval,
        control=0.0,
        verdict=verdict,
        message=message,
    )


def _calibration(outcomes: AmountOutcomes) -> Check:
    """Judge whether the intervals hold enough rows, and the predictions add up to the amounts."""
    predicted, true = outcomes.mean(outcomes.predicted), outcomes.mean(outcomes.amounts)
    message = (
        f"The share of amounts that lie inside their {COVERAGE:.0%} intervals. The mean prediction "
        f"is {spelled_amount(predicted)}, and the mean amount is {spelled_amount(true)}."
    )
    spread = outcomes.mean((outcomes.amounts - true) ** 2) ** 0.5
    scale = max(predicted, true) if outcomes.loss.link.multiplies else spread
    least, most = outcomes.interval_of_mean(outcomes.residuals)
    bias = max(least, -most, 0) / scale if spread and len(outcomes) >= _FEW_ROWS else 0.0
    low, high = outcomes.coverage.interval()
    if high < _POOR_COVERAGE or bias > _SERIOUS_BIAS:
        what = "intervals" if high < _POOR_COVERAGE else "predictions"
        verdict, message = FAIL, f"{message} The {what} can't be taken at face value."
    elif high < _FAIR_COVERAGE:
        verdict, message = WEAK, f"{message} The intervals are somewhat too narrow."
    elif bias > _SLIGHT_BIAS:
        verdict, message = WEAK, f"{message} Those differ beyond chance."
    elif low < _POOR_COVERAGE - 0.05:
        verdict, message = WEAK, f"{message} The rows are too few to be sure of the intervals."
    else:
        verdict = PASS
        if low > COVERAGE and (zeros := outcomes.mean(outcomes.amounts == 0)) > 0.8:
            message += f" {zeros:.0%} of the amounts are 0, and every interval holds those."
    return Check(
        name="calibration",
        value=outcomes.coverage.value,
        interval=(low, high),
        control=COVERAGE,
        verdict=verdict,
        message=message,
    )


def amount_warnings(
    outcomes: AmountOutcomes | None,
    skill: Check,
    validation: Mapping[str, Any] | None,
    *,
    timed: bool,
) -> Iterator[RunWarning]:
    """`validation` has the `examples` and `mae` of the validation rows, if these are test rows."""
    if skill.verdict == FAIL:
        yield RunWarning(
            "learned_nothing",
            "The model doesn't beat always predicting the mean. The labels may be out of line with "
            "their rows, the inputs may not bear on them, or the rows may be too few. Check the "
            "labels, or add rows or better inputs. Until then its explanations describe noise.",
        )
    if outcomes is not None and validation:
        yield from _differing(outcomes, validation["mae"], validation["examples"], timed)
    if outcomes is None or len(outcomes) < _FEW_ROWS:
        yield RunWarning(
            "few_test_rows",
            f"An amount's scores can't be judged by under {_FEW_ROWS} rows. Add rows, or score on "
            "more of them with --folds 5.",
        )


def _differing(test: AmountOutcomes, mae: float, rows: int, timed: bool) -> Iterator[RunWarning]:
    own = test.mean(np.abs(test.residuals))
    low, high = test.interval_of_mean(np.abs(test.residuals))
    # The validation rows' errors are taken to vary as the test rows' do.
    doubt = (high - low) / 4 * np.sqrt(1 + len(test) / rows) * max(mae / (own or 1), 1)
    if max(own, mae) <= _LEAST_RATIO * min(own, mae) or abs(own - mae) <= _STANDARD_ERRORS * doubt:
        return
    if own < mae:
        cause = "These rows are easier, so their scores may flatter. Check how they were chosen."
    elif timed:
        cause = (
            "The rows or their amounts have changed over time. Expect the worse figure, see which "
            "columns moved with `drift`, and train on recent rows."
        )
    else:
        cause = (
            "Either these rows come from another source, or training has near copies of the "
            "validation rows. Expect the worse figure, and keep related rows together with --group."
        )
    yield RunWarning(
        "test_differs",
        f"The mean absolute error is {spelled_amount(own)} on the test rows and "
        f"{spelled_amount(mae)} on the validation rows, which differ beyond chance. {cause}",
    )

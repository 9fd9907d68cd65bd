"""The checks that need only a classifier's answers: `skill` and `calibration`."""

import numpy as np

from tfcvae._validate.check import FAIL, PASS, WEAK, Check
from tfcvae._validate.scores import Outcomes

# A model of nothing gets past an interval of this level once in 200 times.
_SURE = 0.99
_SLIGHT, _SERIOUS, _UNKNOWN = 0.02, 0.05, 0.1  # calibration errors


def score_checks(outcomes: Outcomes, *, balanced: bool = False) -> list[Check]:
    return [skill(outcomes, balanced=balanced), calibration(outcomes)]


def skill(outcomes: Outcomes, *, balanced: bool = False) -> Check:
    """Against always answering the commonest class of these rows.

    A model with class weights or a cut-off doesn't aim at the least error, so is `balanced`.
    """
    classes = int(np.count_nonzero(outcomes.class_rows))
    share, control = outcomes.error, float(1 - outcomes.class_rows.max() / len(outcomes))
    if balanced:
        share, control = outcomes.balanced_error, 1 - 1 / classes
    message = f"The {'balanced ' * balanced}error, against always answering the commonest class."
    ranks = outcomes.auc is not None and outcomes.auc.interval(_SURE)[0] > 0.5
    if share.interval(_SURE)[1] < control:
        verdict = PASS
    elif classes < 2:
        verdict, message = WEAK, f"{message} These rows have one class, so they can't tell."
    elif ranks or outcomes.balanced_error.interval(_SURE)[1] < 1 - 1 / classes:
        verdict = WEAK
        message += (
            " The model tells the classes apart, but doesn't clearly make fewer mistakes. To find "
            "more of a rare class, set a cut-off with `edit`, or use --class-weight balanced."
        )
    elif share.value <= control / 3:
        verdict, message = WEAK, f"{message} It is far lower, but the rows are too few to be sure."
    else:
        verdict, message = FAIL, f"{message} It is not lower beyond chance."
    return Check(
        name="skill",
        value=share.value,
        interval=share.interval(),
        control=control,
        verdict=verdict,
        message=message,
    )


def calibration(outcomes: Outcomes) -> Check:
    found = outcomes.calibration
    low, high = found.interval
    message = "The gap between confidence and accuracy, against what chance alone would leave."
    if low > _SERIOUS:
        verdict, message = FAIL, f"{message} The probabilities can't be taken at face value."
    elif low > _SLIGHT:
        verdict, message = WEAK, f"{message} The probabilities are somewhat off."
    elif high > _UNKNOWN:
        verdict, message = WEAK, f"{message} The rows are too few to rule out a wide gap."
    else:
        verdict = PASS
    return Check(
        name="calibration",
        value=found.error,
        interval=found.interval,
        control=found.by_chance,
        verdict=verdict,
        message=message,
    )

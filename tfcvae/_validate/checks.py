"""Run the checks that need only a classifier's answers: `skill` and `calibration`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfcvae._data.names import quoted
from tfcvae._validate.calibration import Calibration
from tfcvae._validate.check import FAIL, PASS, WEAK, Check
from tfcvae._validate.intervals import quantile, share_of, variance_of
from tfcvae._validate.metrics import log_losses
from tfcvae._validate.scores import Outcomes

# A model with no skill gets past an interval of this level once in 200 times.
_SURE = 0.99
_ROUNDING = 1e-6  # A log loss must be lower by more than this to count.
_SLIGHT, _SERIOUS, _UNKNOWN = 0.02, 0.05, 0.1  # calibration errors
# A rare event's rate is wrong by this factor long before it is wrong by five points.
_SERIOUS_FACTOR, _FEWEST_EVENTS = 1.5, 10
_WEIGHTED = (
    " The model was trained with class weights, so its probabilities are those of the weighted mix "
    "of classes. They are judged here on the rows' own mix, unweighted."
)


def has_class_weights(record: Mapping[str, Any]) -> bool:
    """Say whether the run whose `run.json` is `record` weighted its classes."""
    is_uneven = len(set(record.get("class_weights", ()))) > 1
    return is_uneven or record["settings"].get("class_weight", "none") != "none"


def score_checks(
    outcomes: Outcomes, classes: Sequence[str], *, weighted: bool = False, has_cutoff: bool = False
) -> list[Check]:
    return [
        skill(outcomes, weighted=weighted, has_cutoff=has_cutoff),
        calibration(outcomes, classes, weighted=weighted),
    ]


def skill(outcomes: Outcomes, *, weighted: bool = False, has_cutoff: bool = False) -> Check:
    """Compare the error and the log loss with those of a model that ignores the inputs.

    Either one may show skill, since a rare class leaves a good model's error at the control's.
    A model with class weights or a cut-off doesn't aim at the least error, so its balanced error
    is judged.
    """
    classes, balanced = int(np.count_nonzero(outcomes.class_rows)), weighted or has_cutoff
    share, control = outcomes.error, float(1 - outcomes.class_shares.max())
    if balanced:
        share, control = outcomes.balanced_error, 1 - 1 / classes
    loss, plain_loss, has_lower_loss = _against_class_shares(outcomes, weighted)
    message = (
        f"The {'balanced ' * balanced}error, against always answering the commonest class. The "
        f"{'balanced ' * weighted}log loss is {loss:.3f}, against {plain_loss:.3f} from the "
        "classes' shares alone."
    )
    advice = "" if balanced else " To find more of a rare class, set a cut-off with `edit`."
    ranks = outcomes.auc is not None and outcomes.auc.interval(_SURE)[0] > 0.5
    if share.interval(_SURE)[1] < control:
        verdict = PASS
    elif classes < 2:
        verdict, message = WEAK, f"{message} These rows have one class, so they can't tell."
    elif has_lower_loss:
        verdict, message = PASS, f"{message} Only the log loss is clearly lower.{advice}"
    elif ranks or outcomes.balanced_error.interval(_SURE)[1] < 1 - 1 / classes:
        verdict = WEAK
        message += f" The model tells the classes apart, but neither is clearly lower.{advice}"
    elif share.value <= control / 3:
        verdict = WEAK
        message += " The error is far lower, but the rows are too few to be sure."
    else:
        verdict, message = FAIL, f"{message} Neither is lower beyond chance."
    return Check(
        name="skill",
        value=share.value,
        interval=share.interval(),
        control=control,
        verdict=verdict,
        message=message,
    )


def _against_class_shares(outcomes: Outcomes, weighted: bool) -> tuple[float, float, bool]:
    """Give the log loss, that of the classes' shares, and whether the first is clearly lower."""
    labels = outcomes.labels
    weights = outcomes.worth / (outcomes.class_shares[labels] if weighted else 1)
    weights /= weights.sum()
    own = log_losses(outcomes.probabilities, labels)
    plain = np.abs(np.log(np.bincount(labels, weights)[labels]))
    lead = weights @ (plain - own)
    doubt = np.sqrt(variance_of(weights * (plain - own - lead), outcomes.units))
    is_lower = lead > quantile(outcomes.units, _SURE) * doubt + _ROUNDING
    return float(weights @ own), float(weights @ plain), bool(is_lower)


def calibration(outcomes: Outcomes, classes: Sequence[str], *, weighted: bool = False) -> Check:
    """Judge the positive class's probability, or with more classes the worst probability."""
    label, found = outcomes.worst_calibration(beyond=_SLIGHT)
    low, high = found.interval
    mean, rate = f"{found.mean_probability:.1%}", f"{found.rate:.1%}"
    if label is None:
        judged = "the likeliest class's probability and how often that class is right"
    else:
        judged = f"the probability of {quoted(classes[label])} and its observed rate"
    message = (
        f"The gap between {judged}, against what chance alone would leave. The mean probability "
        f"is {mean}, and the rate is {rate}."
    )
    if len(classes) > 2:
        message += " Each class's own probability was judged too, and none is clearly worse."
    if low > _SERIOUS or (len(classes) == 2 and _misjudges_a_rare_class(found)):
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
        message=message + _WEIGHTED * weighted,
    )


def _misjudges_a_rare_class(found: Calibration) -> bool:
    """Say whether the rarer class's rate is clearly a large factor from its mean probability."""
    expected, happened = found.mean_probability, found.happened
    if expected > 0.5:
        expected, happened = 1 - expected, ~happened
    if max(expected * found.worth.sum(), happened.sum()) < _FEWEST_EVENTS:
        return False
    low, high = share_of(happened, found.units, found.weights).interval(_SURE)
    return low > expected * _SERIOUS_FACTOR or high < expected / _SERIOUS_FACTOR

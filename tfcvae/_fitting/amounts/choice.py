"""Choose an amount's loss: its form suggests one, and the validation rows may overrule that."""

from dataclasses import dataclass

import numpy as np

from tfcvae._data import Rows
from tfcvae._losses import LOSSES
from tfcvae._losses.base import AmountLoss
from tfcvae._spelling import spelled_amount
from tfcvae._validate.intervals import units_of, variance_of

# Whole numbers are counts unless even the small ones are above this, as prices in whole units are.
_LARGEST_SMALL_COUNT = 30
_SKEWED = 0.5  # A label whose sd is above this share of its mean suggests a log link.
_STANDARD_ERRORS = 1.645  # Chance makes so large a lead once in twenty.


@dataclass(frozen=True)
class LabelForm:
    """`losses` are those that suit the label, with the likeliest first."""

    words: str  # as in "the label WORDS"
    losses: tuple[AmountLoss, ...]


def form_of(rows: Rows, least: float) -> LabelForm:
    """`least` is the smallest amount that the loss must take, which may be a test row's."""
    assert rows.labels is not None
    amounts, squared = rows.labels, LOSSES["squared"]
    if least < 0 or not amounts.any():
        return LabelForm("has negative amounts" if least < 0 else "is always 0", (squared,))
    is_small = np.quantile(amounts[amounts > 0], 0.05) <= _LARGEST_SMALL_COUNT
    is_exposed_count = rows.exposure is not None and least > 0
    if (is_small or is_exposed_count) and (amounts == amounts.round()).all():
        words, logged = "holds counts", LOSSES["poisson"]
    elif least == 0:
        words, logged = "is sometimes 0 and never less", LOSSES["tweedie"]
    else:
        words, logged = "is always above 0", LOSSES["gamma"]
    if rows.exposure is not None:
        return LabelForm(f"{words}, with an exposure", (logged,))
    is_skewed = amounts.std() > _SKEWED * amounts.mean()
    return LabelForm(words, (logged, squared) if is_skewed else (squared, logged))


@dataclass(frozen=True, eq=False)
class LossTrial:
    """How a card that was fitted by one loss, and never saw the validation rows, has fared."""

    predicted: np.ndarray  # for the validation rows
    left_out_error: float  # the mean squared error of its own rows, each left out in turn


def chosen_loss(
    form: LabelForm, validation: Rows, trials: list[LossTrial]
) -> tuple[AmountLoss, str]:
    """Return the loss, and a sentence that says why. There is a trial of each of the form's."""
    first, *others = form.losses
    if not others or not trials:
        return first, f"It is fitted by {first.title}, since the label {form.words}."
    shares = validation.stands_for / validation.stands_for.sum()
    squares = [(validation.labels - each.predicted) ** 2 for each in trials]
    lead = shares @ (squares[0] - squares[1])
    influence = shares * (squares[0] - squares[1] - lead)
    doubt = np.sqrt(variance_of(influence, units_of(validation.groups)))
    is_clear = abs(lead) > _STANDARD_ERRORS * doubt
    # A few large errors can decide among few validation rows, so the training rows must agree.
    best = int(is_clear and lead > 0 and trials[1].left_out_error < trials[0].left_out_error)
    own, other = (spelled_amount(np.sqrt(shares @ squares[at])) for at in (best, 1 - best))
    by_chance = ", a gap that chance could make" * bool(not is_clear or (lead > 0) != best)
    return form.losses[best], (
        f"It is fitted by {form.losses[best].title}. The label {form.words}, and on "
        f"{len(validation):,} validation rows the RMSE is {own}, against {other} with --loss "
        f"{form.losses[1 - best].name}{by_chance}."
    )

"""A loss says how a card's total becomes a prediction, and what it costs to miss a label.

Each is one file. `LOSSES` has those for amounts, by the names that `--loss` takes.
"""

from tfcvae._losses.base import AmountLoss
from tfcvae._losses.gamma import Gamma
from tfcvae._losses.poisson import Poisson
from tfcvae._losses.squared import Squared
from tfcvae._losses.tweedie import Tweedie

LOSSES: dict[str, AmountLoss] = {
    loss.name: loss for loss in (Squared(), Poisson(), Gamma(), Tweedie())
}

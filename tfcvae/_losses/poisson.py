"""The Poisson loss, for counts. An amount's variance grows in proportion to its mean."""

import numpy as np
from scipy.special import kl_div

from tfcvae._losses.base import AmountLoss
from tfcvae._losses.links import Log


class Poisson(AmountLoss):
    name, title, link = "poisson", "the Poisson loss", Log()
    variance_power = 1
    needs = "no number below 0"

    def takes(self, amounts: np.ndarray) -> np.ndarray:
        return amounts >= 0

    def of(self, labels: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return self.link.amount(totals) - labels * totals

    def derivatives(self, labels: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = self.link.amount(totals)
        return labels - means, means

    def deviance(self, amounts: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return 2 * kl_div(amounts, predicted)

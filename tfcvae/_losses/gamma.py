"""The Gamma loss, for prices and sizes. An amount's errors grow in proportion to its mean."""

import numpy as np

from tfcvae._losses.base import AmountLoss
from tfcvae._losses.links import Log


class Gamma(AmountLoss):
    name, title, link = "gamma", "the Gamma loss", Log()
    variance_power = 2
    needs = "only numbers above 0"

    def takes(self, amounts: np.ndarray) -> np.ndarray:
        return amounts > 0

    def of(self, labels: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return labels / self.link.amount(totals) + totals

    def derivatives(self, labels: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ratios = labels / self.link.amount(totals)
        return ratios - 1, ratios

    def deviance(self, amounts: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        ratios = amounts / predicted
        return 2 * (ratios - 1 - np.log(ratios))

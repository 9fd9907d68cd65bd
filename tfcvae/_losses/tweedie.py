"""The Tweedie loss of power 1.5, for costs that are often 0 and otherwise vary widely."""

import numpy as np

from tfcvae._losses.base import AmountLoss
from tfcvae._losses.links import Log


class Tweedie(AmountLoss):
    name, title, link = "tweedie", "the Tweedie loss", Log()
    variance_power = 1.5
    needs = "no number below 0"

    def takes(self, amounts: np.ndarray) -> np.ndarray:
        return amounts >= 0

    def of(self, labels: np.ndarray, totals: np.ndarray) -> np.ndarray:
        roots = np.sqrt(self.link.amount(totals))
        return 2 * (labels / roots + roots)

    def derivatives(self, labels: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        roots = np.sqrt(self.link.amount(totals))
        return labels / roots - roots, (labels / roots + roots) / 2

    def deviance(self, amounts: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return 4 * (np.sqrt(amounts) - np.sqrt(predicted)) ** 2 / np.sqrt(predicted)

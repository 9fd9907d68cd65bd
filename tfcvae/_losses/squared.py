"""Squared error, for amounts whose errors are about as large whatever the amount."""

import numpy as np

from tfcvae._losses.base import AmountLoss
from tfcvae._losses.links import Identity


class Squared(AmountLoss):
    name, title, link = "squared", "squared error", Identity()
    variance_power = 0

    def of(self, labels: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return (labels - totals) ** 2 / 2

    def derivatives(self, labels: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return labels - totals, np.ones(len(totals))

    def deviance(self, amounts: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return (amounts - predicted) ** 2

"""The log loss of a class against the rest. A label is 0 or 1, and a total is log odds."""

import numpy as np
from scipy.special import expit

from tfcvae._losses.base import Loss


class Logistic(Loss):
    def of(self, labels: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return np.maximum(totals, 0) + np.log1p(np.exp(-np.abs(totals))) - totals * labels

    def derivatives(self, labels: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances = expit(totals)
        return labels - chances, chances * (1 - chances)

    def start(self, labels: np.ndarray, weights: np.ndarray) -> float:
        own, total = weights[labels > 0].sum(dtype=float), weights.sum(dtype=float)
        return float(np.log((own + 0.5) / (total - own + 0.5)))


LOGISTIC = Logistic()

"""What every loss answers. `labels` and `totals` have an entry for each row."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from tfcvae._losses.links import Link


class Loss(ABC):
    """A loss is a negative log likelihood, which is all that a card's fit needs to know."""

    # Whether the label's noise has a scale of its own, which the fit must estimate.
    has_dispersion: ClassVar[bool] = False

    @abstractmethod
    def of(self, labels: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Return each row's loss at a dispersion of 1, up to a constant."""

    @abstractmethod
    def derivatives(self, labels: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's residual, which is minus the loss's slope, and its curvature."""

    def standardised(
        self, labels: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, float, float]:
        """Return the labels to fit, and the factor and offset that give the totals their units."""
        return labels, 1.0, 0.0

    def start(self, labels: np.ndarray, weights: np.ndarray) -> float:
        """Return the total of a card with no terms, for standardised labels."""
        return 0.0

    def imbalance(self, labels: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> float:
        """Return what the base lacks for the predictions to add up to the labels."""
        return 0.0


class AmountLoss(Loss):
    """A loss for amounts has a link, and may refuse some labels."""

    name: ClassVar[str]
    title: ClassVar[str]  # as in "it is fitted by TITLE"
    link: ClassVar[Link]
    variance_power: ClassVar[float]  # An amount's variance grows as this power of its mean.
    needs: ClassVar[str] = "any finite number"  # as in "it takes NEEDS"
    has_dispersion = True

    def takes(self, amounts: np.ndarray) -> np.ndarray:
        return np.isfinite(amounts)

    @abstractmethod
    def deviance(self, amounts: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return each row's unit deviance, which is 0 where the prediction is the amount."""

    def standardised(
        self, labels: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, float, float]:
        factor, offset = self.link.units(labels, weights)
        if self.link.multiplies:
            return labels / np.exp(offset), factor, offset
        return (labels - offset) / factor, factor, offset

    def imbalance(self, labels: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> float:
        own, predicted = (
            np.average(each, weights=weights) for each in (labels, self.link.amount(totals))
        )
        return float(self.link.total(own) - self.link.total(predicted))

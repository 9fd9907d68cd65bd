"""A link turns an amount into a card's total, and back."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

LARGEST_LOG = 80.0
"""Under a log link a total counts as within this of 0, so that float32 can hold its amount."""


class Link(ABC):
    # Whether points multiply the amount, and so are shown as factors.
    multiplies: ClassVar[bool]

    @abstractmethod
    def total(self, amounts: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def amount(self, totals: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def slope(self, amounts: np.ndarray) -> np.ndarray:
        """Return how much each amount rises for one more point."""

    @abstractmethod
    def units(self, amounts: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        """Return the factor and the offset that turn a standard total into these amounts' own.

        The prior's scales suit standard totals, whatever unit the label has.
        """


class Identity(Link):
    multiplies = False

    def total(self, amounts: np.ndarray) -> np.ndarray:
        return amounts

    def amount(self, totals: np.ndarray) -> np.ndarray:
        return totals

    def slope(self, amounts: np.ndarray) -> np.ndarray:
        return np.ones_like(amounts)

    def units(self, amounts: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        mean = float(np.average(amounts, weights=weights))
        return float(np.sqrt(np.average((amounts - mean) ** 2, weights=weights))) or 1.0, mean


class Log(Link):
    multiplies = True

    def total(self, amounts: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(amounts, np.exp(-LARGEST_LOG)))

    def amount(self, totals: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(totals, -LARGEST_LOG, LARGEST_LOG))

    def slope(self, amounts: np.ndarray) -> np.ndarray:
        return amounts

    def units(self, amounts: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        return 1.0, float(self.total(np.average(amounts, weights=weights)))

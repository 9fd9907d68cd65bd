"""A cut-off for two classes moves rows between leaves, and leaves the probabilities alone."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self, TypeVar

import numpy as np

_Matrix = TypeVar("_Matrix")


@dataclass(frozen=True)
class Cutoff:
    """A row gets the class `positive` where that class's probability is above `probability`.

    That moves the root's threshold by `offset` standard deviations of the row's own posterior.
    `scale` is their usual size, which for a scorecard is 1 in every row. Where no one split parts
    the classes, as in a cart tree, `offset` is 0 and only the probability says where a row goes.

    A cut-off that release 0.2 stored `swaps`: it judges probabilities that are swapped where the
    leaf's class isn't the likelier one, so that its rows keep their classes.
    """

    positive: int
    probability: float
    offset: float = 0.0
    scale: float = 1.0
    swaps: bool = True

    def is_passed(self, probabilities: _Matrix) -> _Matrix:
        """Say which rows pass, from an array or tensor of (rows, 2).

        The test compares odds, which keep their digits where a probability is near 1.
        """
        own, other = (probabilities[:, at] for at in (self.positive, 1 - self.positive))  # type: ignore[index]
        return own * (1 - self.probability) > other * self.probability

    def log_odds(self, labels: np.ndarray | int) -> np.ndarray:
        """Return the log odds that a row must exceed to get each of `labels`."""
        odds = np.log(self.probability) - np.log1p(-self.probability)
        return np.where(np.equal(labels, self.positive), odds, -odds)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"cutoff_{name}": np.array(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self | None:
        if "cutoff_positive" not in arrays:
            return None
        keys = (f"cutoff_{each.name}" for each in fields(cls))
        return cls(*(arrays[key].item() for key in keys if key in arrays))

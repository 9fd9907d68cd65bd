"""The scale on which a points card gives its score."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from tfcvae._errors import InputError
from tfcvae._settings.fields import as_names

if TYPE_CHECKING:
    import numpy as np

# Each total is lowered by these log odds. A score that lies just on a cut-off then gets the
# negative class in every form of the model, however that form rounds.
TIE_MARGIN = 1e-5
# Past these, whole points are too coarse to rank rows, or too fine to add up exactly in float32.
_DOUBLINGS, _MOST_POINTS = (5, 1_000), 100_000


def _rounded(points: "np.ndarray | float") -> "np.ndarray":
    import numpy as np  # A bad flag is refused before NumPy is imported.

    return np.rint(points).astype(np.int64)


@dataclass(frozen=True)
class ScoreScale:
    """A row scores `points` at `odds` to 1 against the positive class.

    It gains `doubling` points each time that those odds double, so a higher score is a lower risk.
    """

    points: float
    odds: float
    doubling: float

    @classmethod
    def of(cls, given: object, name: str = "--scale") -> Self:
        """Read "600,50,20", or three numbers."""
        cells = as_names(given)
        try:
            scale = cls(*map(float, cells))
        except (TypeError, ValueError):
            scale = cls(0, 0, 0)
        least, most = _DOUBLINGS
        is_sensible = abs(scale.points) <= _MOST_POINTS and 1e-6 <= scale.odds <= 1e6
        if not (is_sensible and least <= scale.doubling <= most):
            raise InputError(
                f"{name} takes POINTS,ODDS,DOUBLING. 600,50,20 gives 600 points at odds of 50 to 1 "
                f"against the positive class, and 20 more for each doubling, which may be from "
                f"{least} to {most:,}; got {','.join(cells)!r}."
            )
        return scale

    @property
    def factor(self) -> float:
        """The points for each unit of the positive class's log odds. It is negative."""
        return -self.doubling / math.log(2)

    @property
    def offset(self) -> float:
        """The score at a total of 0."""
        return self.points + self.factor * (math.log(self.odds) + TIE_MARGIN)

    def score(self, totals: "np.ndarray | float") -> "np.ndarray":
        return _rounded(self.offset + self.factor * totals)

    def total(self, score: float) -> float:
        return (score - self.offset) / self.factor

    def whole(self, points: "np.ndarray") -> "np.ndarray":
        """Turn a term's log odds into whole points."""
        return _rounded(self.factor * points)

    def least_negative(self, needed: float) -> int:
        """The lowest score of the negative class, where the positive one needs this total."""
        return math.ceil(self.offset + self.factor * needed)

    def __str__(self) -> str:
        return (
            f"{self.points:g} points at odds of {self.odds:g} to 1, and {self.doubling:g} more for "
            "each doubling"
        )

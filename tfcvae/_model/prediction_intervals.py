"""A prediction's 90% interval, whose width follows the prediction and a card of its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from tfcvae._losses.links import Link
from tfcvae._model.cards.card import Card

COVERAGE = 0.9
_PREFIX = "interval_"
_BY_KNOT = ("knots", "below", "above")


@dataclass(frozen=True, eq=False)
class PredictionIntervals:
    """Each end lies `unit` × `below` or `above` from the prediction.

    Those two are linear in the prediction between `knots`, and flat beyond them. The unit is the
    exponential of the `spread` card's total, and under a log link also times the prediction.
    """

    spread: Card
    knots: np.ndarray  # rising predictions
    below: np.ndarray  # at most 0
    above: np.ndarray  # at least 0
    has_floor: bool  # No training label was below 0, so no prediction or interval is.

    def around(
        self, predicted: np.ndarray, positions: np.ndarray, link: Link
    ) -> tuple[np.ndarray, np.ndarray]:
        unit = link.slope(predicted) * np.exp(self.spread.log_odds(positions))
        low, high = (
            predicted + unit * np.interp(predicted, self.knots, reach)
            for reach in (self.below, self.above)
        )
        return np.maximum(low, 0) if self.has_floor else low, high

    def to_arrays(self) -> dict[str, np.ndarray]:
        own = {_PREFIX + name: np.asarray(getattr(self, name)) for name in (*_BY_KNOT, "has_floor")}
        return own | self.spread.to_arrays(_PREFIX)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        knots, below, above = (arrays[_PREFIX + name] for name in _BY_KNOT)
        has_floor = bool(arrays[_PREFIX + "has_floor"])
        return cls(Card.from_arrays(arrays, _PREFIX), knots, below, above, has_floor)

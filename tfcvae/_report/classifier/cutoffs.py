"""What each cut-off would do to some labelled rows of two classes."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score, confusion_matrix_at_thresholds

_DRAWN = 300  # points of a curve


@dataclass(frozen=True, eq=False)
class Curve:
    """A curve plots one share against another. `chance` is the line of a blind guess."""

    key: str
    title: str
    across: str
    up: str
    x: np.ndarray
    y: np.ndarray
    chance: tuple[float, float]  # its heights at the two ends

    @property
    def points(self) -> str:
        """The curve's points, as a polyline in an SVG of 100 by 100 takes them."""
        pairs = zip(self.x, self.y, strict=True)
        return " ".join(f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in pairs)


@dataclass(frozen=True, eq=False)
class Cutoffs:
    """A row is flagged where its probability of the class `name` is above the cut-off."""

    name: str
    chances: np.ndarray
    is_positive: np.ndarray
    own: float  # the run's cut-off
    weights: np.ndarray | None = None

    @property
    def average_precision(self) -> float:
        return float(
            average_precision_score(self.is_positive, self.chances, sample_weight=self.weights)
        )

    def curves(self) -> list[Curve]:
        _, false, _, true, _ = confusion_matrix_at_thresholds(
            self.is_positive, self.chances, sample_weight=self.weights
        )
        # Evenly along the ROC curve, so that a rare class's few rows are all drawn.
        length = true / true[-1] + false / false[-1]
        kept = np.unique(np.searchsorted(length, np.linspace(0, 2, _DRAWN)).clip(max=len(true) - 1))
        true, false = np.r_[0, true[kept]], np.r_[0, false[kept]]
        recall, flagged, base = (
            true / true[-1],
            true + false,
            float(true[-1] / (true[-1] + false[-1])),
        )
        found, precision = "share found (recall)", true[1:] / flagged[1:]
        return [
            Curve("roc", "ROC", "false positive rate", found, false / false[-1], recall, (0, 1)),
            Curve(
                "precision",
                "Precision and recall",
                found,
                "share of flags that are right (precision)",
                recall[1:],
                precision,
                (base, base),
            ),
            Curve(
                "gains",
                "Gains",
                "share of rows flagged",
                found,
                flagged / flagged[-1],
                recall,
                (0, 1),
            ),
        ]

    def stops(self) -> np.ndarray:
        """List the slider's cut-offs: whole percents, and finer ones near an end that has rows."""
        rows = np.quantile(self.chances, np.linspace(0, 1, 101))
        ends = [_rounded(p) for p in rows if 1e-6 < p < 0.01]
        ends += [round(1 - _rounded(1 - p), 8) for p in rows if 1e-6 < 1 - p < 0.01]
        return np.unique([*(np.arange(1, 100) / 100), *ends, self.own])

    def to_json(self) -> dict[str, object]:
        stops = self.stops()
        # Weighted rows are counted as many as they are, in the population's proportions.
        own = (
            np.ones(len(self.chances))
            if self.weights is None
            else self.weights / self.weights.mean()
        )
        passed = np.searchsorted(stops, self.chances)  # how many stops lie below each row
        true, false = (
            np.bincount(passed, own * side, len(stops) + 1)[::-1].cumsum()[::-1].round().astype(int)
            for side in (self.is_positive, ~self.is_positive)
        )
        return {
            "stops": stops.tolist(),
            "own": int(np.searchsorted(stops, self.own)),
            "true": true[1:].tolist(),
            "false": false[1:].tolist(),
            "positives": int(true[0]),
            "negatives": int(false[0]),
        }


def _rounded(share: float) -> float:
    return float(f"{share:.2g}")

"""A classifier's answers beside the truth, and their scores with intervals."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tfcvae._tree.errors import log_losses, odds_of, scores_of
from tfcvae._validate.calibration import Miscalibration, miscalibration
from tfcvae._validate.check import Interval
from tfcvae._validate.intervals import (
    Share,
    auc_share,
    balanced_share,
    mean_interval,
    quantile,
    share_of,
    units_of,
)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Of at least one row. After a cut-off, `predicted` need not be the likeliest class."""

    probabilities: np.ndarray  # (rows, classes)
    predicted: np.ndarray
    labels: np.ndarray
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "Outcomes":
        groups = None if self.groups is None else self.groups[rows]
        return Outcomes(self.probabilities[rows], self.predicted[rows], self.labels[rows], groups)

    @cached_property
    def units(self) -> np.ndarray | None:
        return units_of(self.groups)

    @cached_property
    def class_rows(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=self.probabilities.shape[1])

    @cached_property
    def error(self) -> Share:
        return share_of(self.predicted != self.labels, self.units)

    @cached_property
    def balanced_error(self) -> Share:
        return balanced_share(self.predicted != self.labels, self.labels, self.units)

    @cached_property
    def auc(self) -> Share | None:
        if len(self.class_rows) != 2 or not self.class_rows.all():
            return None
        return auc_share(odds_of(self.probabilities), self.labels == 1, self.units)

    @cached_property
    def calibration(self) -> Miscalibration:
        return miscalibration(self.probabilities, self.labels, self.units)

    def point_scores(self) -> dict[str, Any]:
        scores = scores_of(self.probabilities, self.labels, self.predicted)
        return {**scores, "calibration_error": self.calibration.error}

    def scores(self) -> dict[str, Any]:
        intervals = {
            "error": self.error.interval(),
            "balanced_error": self.balanced_error.interval(),
            **({"auc": self.auc.interval()} if self.auc else {}),
            "log_loss": self._log_loss_interval(),
            "calibration_error": self.calibration.interval,
        }
        return {**self.point_scores(), "intervals": {k: list(v) for k, v in intervals.items()}}

    def _log_loss_interval(self) -> Interval:
        """Rows without a mistake can't show what mistakes cost, but the probabilities can.

        So the interval is at least as wide as it would be if labels fell as the model says.
        """
        losses = log_losses(self.probabilities, self.labels)
        low, high = mean_interval(losses, self.units)
        chances = np.maximum(self.probabilities, np.finfo(np.float32).eps)
        logs = np.log(chances)
        expected = np.einsum("ij,ij->i", chances, logs)
        variance = np.maximum(np.einsum("ij,ij,ij->i", chances, logs, logs) - expected**2, 0)
        half = quantile(self.units) * np.sqrt(variance.sum(dtype=float)) / len(self)
        return max(low, 0.0), max(high, float(losses.mean() + half))

"""Hold a classifier's answers beside the truth, and give their scores with intervals."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tfcvae._validate.calibration import Calibration
from tfcvae._validate.check import Interval
from tfcvae._validate.intervals import (
    Share,
    auc_share,
    balanced_share,
    mean_interval,
    quantile,
    share_of,
    units_of,
    worth,
)
from tfcvae._validate.metrics import log_losses, odds_of, scores_of


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Outcomes are a classifier's answers for at least one row, beside their labels.

    After a cut-off, `predicted` need not be the likeliest class. Of two classes, `positive` is the
    one whose probability is judged, by default the second.
    """

    probabilities: np.ndarray  # (rows, classes)
    predicted: np.ndarray
    labels: np.ndarray
    groups: np.ndarray | None = None
    positive: int | None = field(default=None, kw_only=True)
    weights: np.ndarray | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "Outcomes":
        groups = None if self.groups is None else self.groups[rows]
        answers = self.probabilities[rows], self.predicted[rows], self.labels[rows]
        weights = None if self.weights is None else self.weights[rows]
        return Outcomes(*answers, groups, positive=self.positive, weights=weights)

    @cached_property
    def units(self) -> np.ndarray | None:
        return units_of(self.groups)

    @cached_property
    def worth(self) -> np.ndarray:
        """Return how many independent rows each row is worth."""
        return worth(self.weights, len(self))

    @cached_property
    def class_shares(self) -> np.ndarray:
        return np.bincount(self.labels, self.worth, self.probabilities.shape[1]) / self.worth.sum()

    @cached_property
    def class_rows(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=self.probabilities.shape[1])

    @cached_property
    def error(self) -> Share:
        return share_of(self.predicted != self.labels, self.units, self.weights)

    @cached_property
    def balanced_error(self) -> Share:
        return balanced_share(self.predicted != self.labels, self.labels, self.units, self.weights)

    @cached_property
    def auc(self) -> Share | None:
        if len(self.class_rows) != 2 or not self.class_rows.all():
            return None
        return auc_share(odds_of(self.probabilities), self.labels == 1, self.units, self.weights)

    @property
    def judged_class(self) -> int | None:
        """Return the positive class, or None if there are more than two classes."""
        if len(self.class_rows) != 2:
            return None
        return 1 if self.positive is None else self.positive

    def calibration_of(self, label: int) -> Calibration:
        return Calibration(
            self.probabilities[:, label], self.labels == label, self.units, self.weights
        )

    @cached_property
    def calibration(self) -> Calibration:
        """Return the positive class's calibration, or with more classes each row's likeliest's."""
        if self.judged_class is not None:
            return self.calibration_of(self.judged_class)
        is_right = self.probabilities.argmax(axis=1) == self.labels
        return Calibration(self.probabilities.max(axis=1), is_right, self.units, self.weights)

    def worst_calibration(self, *, beyond: float) -> tuple[int | None, Calibration]:
        """Give `calibration`, or a class's own where that is surely worse and `beyond` an error.

        The first value is the class, or None for each row's likeliest.
        """
        label, worst = self.judged_class, self.calibration
        if label is None:
            for other in range(len(self.class_rows)):
                own, least = self.calibration_of(other), max(beyond, worst.interval[0])
                if own.error > least and own.interval[0] > least:  # The interval takes far longer.
                    label, worst = other, own
        return label, worst

    def point_scores(self) -> dict[str, Any]:
        scores = scores_of(self.probabilities, self.labels, self.predicted, self.weights)
        if self.weights is not None:
            scores["effective_rows"] = float(self.worth.sum())
        found = self.calibration
        if self.judged_class is not None:
            scores |= {"base_rate": found.rate, "mean_probability": found.mean_probability}
        return {**scores, "calibration_error": found.error}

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
        """Return an interval at least as wide as if labels fell as the model says.

        Rows without a mistake can't show what mistakes cost, but the probabilities can.
        """
        losses = log_losses(self.probabilities, self.labels)
        low, high = mean_interval(losses, self.units, self.weights)
        chances = np.maximum(self.probabilities, np.finfo(np.float32).eps)
        logs = np.log(chances)
        expected = np.einsum("ij,ij->i", chances, logs)
        variance = np.maximum(np.einsum("ij,ij,ij->i", chances, logs, logs) - expected**2, 0)
        half = quantile(self.units) * np.sqrt(self.worth**2 @ variance) / self.worth.sum()
        return max(low, 0.0), max(high, float(np.average(losses, weights=self.worth) + half))

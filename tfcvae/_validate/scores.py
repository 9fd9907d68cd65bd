"""Hold a classifier's answers beside the truth, and give their scores with intervals."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from tfcvae._settings.score_scale import ScoreScale
from tfcvae._validate.bands import score_bands
from tfcvae._validate.calibration import Calibration
from tfcvae._validate.check import Interval
from tfcvae._validate.intervals import (
    Separation,
    Share,
    balanced_share,
    ks_interval,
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
    card_scores: np.ndarray | None = field(default=None, kw_only=True)  # in whole points

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "Outcomes":
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        taken: dict[str, Any] = {k: v[rows] for k, v in own.items() if isinstance(v, np.ndarray)}
        return replace(self, **taken)

    def on_scale(self, scale: ScoreScale | None) -> "Outcomes":
        """Add each row's score, if the model is a points card with this `scale`."""
        if scale is None:
            return self
        log_odds = np.log(odds_of(self.probabilities) + 1e-300)
        return replace(self, card_scores=scale.score(log_odds if self.judged_class else -log_odds))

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
    def separations(self) -> dict[str, Separation]:
        """Return `auc` and `ks`, which need two classes that both have rows."""
        if len(self.class_rows) != 2 or not self.class_rows.all():
            return {}
        ranked = odds_of(self.probabilities), self.labels == 1, self.weights
        return {"auc": Separation.auc(*ranked), "ks": Separation.ks(*ranked)}

    @property
    def auc(self) -> Share | None:
        return self.separations["auc"].share(self.units) if self.separations else None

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
            scores |= {"gini": None, "ks": None}
        if self.separations:
            scores |= {"gini": 2 * scores["auc"] - 1, "ks": self.separations["ks"].value}
        return {**scores, "calibration_error": found.error}

    def scores(self) -> dict[str, Any]:
        intervals = {
            "error": self.error.interval(),
            "balanced_error": self.balanced_error.interval(),
            **self._separation_intervals(),
            "log_loss": self._log_loss_interval(),
            "calibration_error": self.calibration.interval,
        }
        scores = self.point_scores()
        if self.judged_class is not None:
            scores["bands"] = score_bands(self.calibration, self.card_scores)
        return {**scores, "intervals": {name: list(ends) for name, ends in intervals.items()}}

    def _separation_intervals(self) -> dict[str, Interval]:
        if self.auc is None:
            return {}
        low, high = self.auc.interval()
        ks = ks_interval(self.separations["ks"], self.units)
        return {"auc": (low, high), "gini": (2 * low - 1, 2 * high - 1), "ks": ks}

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

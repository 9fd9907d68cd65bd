"""Score two classifiers on the same rows, with an interval for each difference.

An interval comes from each row's own difference, so the luck that both models share cancels.
Differences are always the second model's score less the first's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tfcvae._validate.check import Interval
from tfcvae._validate.intervals import (
    mean_interval,
    quantile,
    share_of,
    variance_of,
)
from tfcvae._validate.metrics import log_losses
from tfcvae._validate.scores import Outcomes

_HIGHER_IS_BETTER = ("auc", "gini", "ks", "deviance_explained")
_NEITHER_IS_BETTER = ("coverage",)


@dataclass(frozen=True)
class PairedScore:
    """`reach` is how far the difference's 95% interval goes below it and above it."""

    name: str
    first: float
    second: float
    reach: Interval

    @property
    def difference(self) -> float:
        return self.second - self.first

    @property
    def interval(self) -> Interval:
        return self.difference - self.reach[0], self.difference + self.reach[1]

    @property
    def better(self) -> str | None:
        """Name the model that is better beyond chance, if one is."""
        low, high = self.interval
        if low <= 0 <= high or self.name in _NEITHER_IS_BETTER:
            return None
        return "second" if (low > 0) == (self.name in _HIGHER_IS_BETTER) else "first"

    def to_json(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("name", "first", "second", "difference")}
        return {**own, "interval": [*self.interval], "better": self.better}


def reach_of_mean(
    values: np.ndarray, units: np.ndarray | None, weights: np.ndarray | None
) -> Interval:
    low, high = mean_interval(values, units, weights)
    mean = float(np.average(values, weights=weights))
    return max(mean - low, 0), max(high - mean, 0)


def reach_of_shares(
    changes: np.ndarray, strata: np.ndarray, units: np.ndarray | None, weights: np.ndarray
) -> Interval:
    """Give the reach of the mean over `strata` of their mean `changes`, which are −1, 0 or 1.

    Few rows may change, or none. So, as Bonett and Price do, each stratum is allowed one more row
    that changes in each direction.
    """
    strata = np.unique(strata, return_inverse=True)[1]
    shares, count = weights / np.bincount(strata, weights)[strata], strata.max() + 1
    influence = shares * (changes - np.bincount(strata, shares * changes)[strata]) / count
    plain, grouped = variance_of(influence, None), variance_of(influence, units)
    unseen = 2 * np.sum(np.bincount(strata, shares**2) ** 2) / count**2
    half = quantile(units) * float(np.sqrt(grouped + unseen * max(grouped / (plain or 1), 1)))
    return half, half


def paired_scores(first: Outcomes, second: Outcomes) -> list[PairedScore]:
    """Both must have the same labels, weights and groups. Equal answers leave no doubt."""
    units, labels = first.units, first.labels
    changes = (second.predicted != labels).astype(int) - (first.predicted != labels)
    losses = log_losses(second.probabilities, labels) - log_losses(first.probabilities, labels)
    reaches = {
        "error": reach_of_shares(changes, np.zeros(len(labels)), units, first.worth),
        "balanced_error": reach_of_shares(changes, labels, units, first.worth),
        **_of_separations(first, second),
        "log_loss": reach_of_mean(losses, units, first.weights),
    }
    if np.array_equal(first.probabilities, second.probabilities):
        has_swaps = bool(np.any(first.predicted != second.predicted))
        kept = ("error", "balanced_error") if has_swaps else ()
        reaches = {name: reaches[name] if name in kept else (0.0, 0.0) for name in reaches}
    ours, theirs = first.point_scores(), second.point_scores()
    return [PairedScore(name, ours[name], theirs[name], reach) for name, reach in reaches.items()]


def _of_separations(first: Outcomes, second: Outcomes) -> dict[str, Interval]:
    halves = {}
    for name, ours in first.separations.items():
        gap = replace(ours, influence=second.separations[name].influence - ours.influence)
        halves[name] = quantile(first.units) * gap.variance(first.units) ** 0.5
        if name == "auc":
            halves["gini"] = 2 * halves[name]
    return {name: (half, half) for name, half in halves.items()}


def crossings(first: Outcomes, second: Outcomes, classes: Sequence[str]) -> list[dict[str, Any]]:
    """Describe the rows that have each pair of predictions, from the largest share down.

    Of two classes, `rate` is the positive one's observed rate there, with its `interval`.
    """
    cells, found = first.predicted * len(classes) + second.predicted, []
    for cell in np.unique(cells):
        own, (ours, theirs) = first.take(rows := cells == cell), divmod(cell, len(classes))
        entry = {
            "first": classes[ours],
            "second": classes[theirs],
            "rows": len(own),
            "share": float(np.average(rows, weights=first.weights)),
            "labels": {classes[at]: int(own.class_rows[at]) for at in np.unique(own.labels)},
            "first_right": float(own.class_shares[ours]),
            "second_right": float(own.class_shares[theirs]),
        }
        if first.judged_class is not None:
            rate = share_of(own.labels == first.judged_class, own.units, own.weights)
            entry |= {"rate": rate.value, "interval": list(rate.interval())}
        found.append(entry)
    return sorted(found, key=lambda entry: -entry["share"])

"""Score two models of an amount on the same rows, with an interval for each difference."""

from typing import Any

import numpy as np

from tfcvae._validate.amounts.scores import AmountOutcomes
from tfcvae._validate.check import Interval
from tfcvae._validate.intervals import worth
from tfcvae._validate.paired import PairedScore, reach_of_mean, reach_of_shares

SIDES = ("below", "above")


def paired_amount_scores(first: AmountOutcomes, second: AmountOutcomes) -> list[PairedScore]:
    """Both must have the same amounts, exposure, loss, weights and groups."""
    ours, theirs = first.point_scores(), second.point_scores()

    def reach(values: np.ndarray) -> Interval:
        return reach_of_mean(values, first.units, first.weights)

    # To first order, a root or a ratio of means varies as the mean of these values does.
    halves = [
        each.residuals**2 / (2 * scores["rmse"] or 1)
        for each, scores in ((first, ours), (second, theirs))
    ]
    reaches = {
        "rmse": reach(halves[1] - halves[0]),
        "mae": reach(np.abs(second.residuals) - np.abs(first.residuals)),
    }
    if ours["deviance_explained"] is not None:
        (own, plain), other = first.deviances, second.deviances[0]
        gain = theirs["deviance_explained"] - ours["deviance_explained"]
        reaches["deviance_explained"] = reach((own - other - gain * plain) / first.mean(plain))
    reaches["coverage"] = (0.0, 0.0)
    if np.any(first.low != second.low) or np.any(first.high != second.high):
        changes = second.is_covered.astype(int) - first.is_covered
        shares = worth(first.weights, len(first))
        reaches["coverage"] = reach_of_shares(changes, np.zeros(len(first)), first.units, shares)
    return [PairedScore(name, ours[name], theirs[name], each) for name, each in reaches.items()]


def sides_of(outcomes: AmountOutcomes) -> np.ndarray:
    """Index `SIDES`: whether each row is predicted above the rows' mean, for its exposure."""
    return (outcomes.predicted > outcomes.usual * outcomes.exposure).astype(int)


def amount_crossings(first: AmountOutcomes, second: AmountOutcomes) -> list[dict[str, Any]]:
    """Describe the rows that have each pair of sides. Means are for one unit of any exposure.

    `interval` is that of `mean_amount`.
    """
    cells, found = 2 * sides_of(first) + sides_of(second), []
    for cell in np.unique(cells):
        own, (ours, theirs) = first.take(rows := cells == cell), divmod(cell, 2)
        unit = own.mean(own.exposure)
        ends = own.interval_of_mean(own.usual + (own.amounts - own.usual * own.exposure) / unit)
        found.append(
            {
                "first": SIDES[ours],
                "second": SIDES[theirs],
                "rows": len(own),
                "share": first.mean(rows),
                "mean_first": own.mean(own.predicted) / unit,
                "mean_second": own.mean(second.predicted[rows]) / unit,
                "mean_amount": own.usual,
                "interval": list(ends) if np.ptp(own.amounts) else None,
            }
        )
    return sorted(found, key=lambda entry: -entry["share"])

"""Compute confidence intervals in a pass or two over the rows.

`units` numbers each row's group from 0, or is None where rows are independent. Rows of one unit
may be alike, so a variance is that of the units' totals. `weights` say how many rows of the
population each row stands for, at any scale, or are None.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import stats

from tfcvae._data.rows import effective_weights
from tfcvae._validate.check import Interval
from tfcvae._validate.metrics import outranked_shares, widest_gap

LEVEL = 0.95
_RESAMPLES, _MOST_BLOCKS = 2_000, 400


def units_of(groups: np.ndarray | None) -> np.ndarray | None:
    """Number the rows' independent units, or return None if each row is one.

    A row with no group is a unit by itself, and so is each row where all share one group.
    """
    if groups is None:
        return None
    codes = pd.factorize(groups)[0]
    codes[codes < 0] = codes.max(initial=-1) + 1 + np.arange((codes < 0).sum())
    return codes if 1 < codes.max(initial=0) + 1 < len(codes) else None


def quantile(units: np.ndarray | None, level: float = LEVEL) -> float:
    """Return how many standard errors an interval reaches to each side.

    Groups use Student's t, since a variance from few of them is itself in doubt.
    """
    tail = (1 + level) / 2
    if units is None:
        return float(stats.norm.ppf(tail))
    sizes = np.bincount(units).astype(float)
    return float(stats.t.ppf(tail, max(sizes.sum() ** 2 / (sizes @ sizes) - 1, 1)))


def variance_of(influence: np.ndarray, units: np.ndarray | None) -> float:
    """Return the variance of an estimate whose error is the sum of its rows' `influence`.

    The influence must average 0.
    """
    if units is None:
        return float(influence @ influence)
    totals = np.bincount(units, influence)
    return float(totals @ totals) * len(totals) / (len(totals) - 1)


@dataclass(frozen=True, eq=False)
class Share:
    """This estimate, from 0 to 1, is as sure as a share of `size` independent rows would be."""

    value: float
    size: float
    units: np.ndarray | None = None

    def interval(self, level: float = LEVEL) -> Interval:
        """Return Wilson's score interval."""
        p, shift = self.value, quantile(self.units, level) ** 2 / self.size
        centre, half = p + shift / 2, np.sqrt(shift * p * (1 - p) + shift**2 / 4)
        low, high = np.clip(np.array([centre - half, centre + half]) / (1 + shift), 0, 1)
        return min(float(low), p), max(float(high), p)


def share_interval(hits: float, total: float) -> Interval:
    return Share(hits / total, total).interval()


def worth(weights: np.ndarray | None, rows: int) -> np.ndarray:
    """Return how many independent rows each row is worth, which is 1 without weights."""
    return np.ones(rows) if weights is None else effective_weights(weights)


def share_of(
    hits: np.ndarray, units: np.ndarray | None = None, weights: np.ndarray | None = None
) -> Share:
    own = worth(weights, len(hits))
    value, rows = float(np.average(hits, weights=own)), float(own.sum())
    if units is None and weights is None:
        return Share(value, rows)
    if 0 < value < 1 and (variance := variance_of(own * (hits - value) / rows, units)):
        return Share(value, min(value * (1 - value) / variance, rows), units)
    if units is None or 0 < value < 1:
        return Share(value, rows, units)
    return Share(value, min(int(units.max()) + 1, rows), units)


def balanced_share(
    hits: np.ndarray,
    labels: np.ndarray,
    units: np.ndarray | None,
    weights: np.ndarray | None = None,
) -> Share:
    """Return the mean of each class's share of `hits`, over the classes that have rows."""
    labels, own = pd.factorize(labels)[0], worth(weights, len(hits))
    own = own * (np.bincount(labels, own) / np.bincount(labels, own**2))[labels]
    rows, found = np.bincount(labels, own), np.bincount(labels, own * hits)
    shares, classes = found / rows, len(rows)
    influence = own * (hits - shares[labels]) / (classes * rows[labels])
    plain = variance_of(influence, None)
    widening = max(variance_of(influence, units) / plain, 1) if plain else 1
    # A small class without a mistake is still in doubt.
    eased = (found + 0.5) / (rows + 1)
    variance = widening * np.sum(eased * (1 - eased) / rows) / classes**2
    return Share(float(shares.mean()), eased.mean() * (1 - eased.mean()) / variance, units)


@dataclass(frozen=True, eq=False)
class Separation:
    """This says how well a score parts two classes. Its error is the sum of the rows' `influence`.

    `fewest` is the effective number of rows in the smaller class.
    """

    value: float
    influence: np.ndarray
    fewest: float

    @classmethod
    def auc(cls, odds: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None) -> Self:
        """DeLong's influence comes from the share of the other class that each row outranks."""
        outranked = outranked_shares(odds, is_positive, weights)
        means, influence, fewest = _by_class(outranked, is_positive, weights)
        return cls(float(means[1]), influence, fewest)

    @classmethod
    def ks(cls, odds: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None) -> Self:
        marked = widest_gap(odds, is_positive, weights)
        means, influence, fewest = _by_class(marked, is_positive, weights)
        return cls(float(np.clip(means[1] - means[0], 0, 1)), influence, fewest)

    def variance(self, units: np.ndarray | None) -> float:
        # A few rows of the rarer class may include none of its hard ones, or all have one rank.
        return variance_of(self.influence, units) + 1 / (2 * self.fewest) ** 2

    def share(self, units: np.ndarray | None) -> Share:
        value = self.value
        size = max(value * (1 - value) / self.variance(units), self.fewest * (value in (0, 1)))
        return Share(value, size, units)


def _by_class(
    values: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, float]:
    """Give each class's mean, the rows' influence on the means' difference, and `fewest`."""
    own, side = worth(weights, len(values)), is_positive.astype(int)
    rows = np.bincount(side, own)
    means = np.bincount(side, own * values) / rows
    influence = (2 * side - 1) * own * (values - means[side]) / rows[side]
    return means, influence, float(np.min(rows**2 / np.bincount(side, own**2)))


def ks_interval(ks: Separation, units: np.ndarray | None) -> Interval:
    """The widest of many noisy gaps lies too high, so the interval reaches further down.

    By Chernoff's cube-root law, that excess goes as the variance to the power of two thirds.
    """
    variance = ks.variance(units)
    half = quantile(units) * variance**0.5
    return max(ks.value - half - 2 * variance ** (2 / 3), 0), min(ks.value + half, 1)


def mean_interval(
    values: np.ndarray, units: np.ndarray | None = None, weights: np.ndarray | None = None
) -> Interval:
    """Return an interval for the mean by the studentised bootstrap, which allows for skew.

    Units are first dealt into a few hundred blocks, whose totals are independent as well.
    """
    values, random = np.asarray(values, float), np.random.default_rng(0)
    own = np.ones(len(values)) if weights is None else weights / weights.mean()
    mean = float(np.average(values, weights=own))
    blocks = np.arange(len(values)) if units is None else units
    blocks = (random.permutation(blocks.max() + 1) % _MOST_BLOCKS)[blocks]
    totals, rows = np.bincount(blocks, own * (values - mean)), np.bincount(blocks, own)
    error = float(np.sqrt(totals @ totals) / len(values))
    if not error or len(rows) < 2:
        return mean, mean
    half = float(stats.t.ppf((1 + LEVEL) / 2, len(rows) - 1)) * error
    half *= np.sqrt(len(rows) / (len(rows) - 1))
    if len(rows) < 8:  # Resamples would often repeat one block alone.
        return mean - half, mean + half

    def pivot(totals: np.ndarray, rows: np.ndarray, axis: int) -> np.ndarray:
        shift = totals.sum(axis, keepdims=True) / rows.sum(axis, keepdims=True)
        spread = np.sqrt(np.square(totals - shift * rows).sum(axis))
        return totals.sum(axis) / np.maximum(spread, error * len(values) / 100)

    low, high = stats.bootstrap(
        (totals, rows), pivot, paired=True, n_resamples=_RESAMPLES, method="percentile", rng=random
    ).confidence_interval
    return float(mean - max(high * error, half)), float(mean + max(-low * error, half))

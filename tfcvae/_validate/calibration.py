"""Measure the expected calibration error, and how much of it may be chance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tfcvae._validate.check import Interval
from tfcvae._validate.intervals import quantile, worth

BINS = 15
_DRAWS = 2_000
# The interval's lower end is the higher of two bounds, so the second one takes a stricter level.
_LEVEL_OF_THE_MEAN = 0.99


@dataclass(frozen=True, eq=False)
class Calibration:
    """This compares each row's probability of an event with its outcome, in equal-width bins."""

    probabilities: np.ndarray
    happened: np.ndarray
    units: np.ndarray | None = None
    weights: np.ndarray | None = None

    @cached_property
    def worth(self) -> np.ndarray:
        return worth(self.weights, len(self.happened))

    @property
    def mean_probability(self) -> float:
        return float(np.average(self.probabilities, weights=self.worth))

    @property
    def rate(self) -> float:
        return float(np.average(self.happened, weights=self.worth))

    @cached_property
    def _bins(self) -> np.ndarray:
        return np.minimum((self.probabilities * BINS).astype(int), BINS - 1)

    @cached_property
    def _sums(self) -> np.ndarray:
        """Return each bin's rows, its expected events and its observed events, (3, BINS)."""
        weights = self.worth, self.worth * self.probabilities, self.worth * self.happened
        return np.array([np.bincount(self._bins, each, BINS) for each in weights])

    def curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give the mean probability, the observed rate and the size of each bin that has rows."""
        rows, expected, observed = self._sums[:, self._sums[0] > 0]
        return expected / rows, observed / rows, rows

    @property
    def error(self) -> float:
        """Return the gap between probability and rate in each bin, averaged over the rows."""
        rows, expected, observed = self._sums
        return float(np.abs(observed - expected).sum() / rows.sum())

    @cached_property
    def interval(self) -> Interval:
        """Return an interval for the true calibration error.

        Noise only adds to the error on average, so a bootstrap would lie above the truth. Noise
        adds at most the sum of the bins' absolute noise, which gives one lower bound. The error is
        also at least the gap between the mean probability and the rate, which gives another.
        """
        covariance, rows, reach = self._covariance(), self.worth.sum(), quantile(self.units)
        random = np.random.default_rng(0)
        noise = random.multivariate_normal(np.zeros(BINS), covariance, _DRAWS, method="eigh")
        added = np.abs(noise).sum(axis=1) / rows
        by_bins = self.error - added.mean() - reach * added.std()
        doubt = quantile(self.units, _LEVEL_OF_THE_MEAN) * np.sqrt(max(covariance.sum(), 0)) / rows
        by_mean = abs(self.rate - self.mean_probability) - doubt
        signs = np.sign(self._sums[2] - self._sums[1])
        spread = np.sqrt(max(signs @ covariance @ signs, covariance.trace())) / rows
        return float(max(by_bins, by_mean, 0)), float(min(self.error + reach * spread, 1))

    def _covariance(self) -> np.ndarray:
        """Return the covariance of the bins' observed less expected events, (BINS, BINS)."""
        (counts, expected, observed), bins = self._sums, self._bins
        chances = self.probabilities.astype(float)
        centred = self.happened - chances - ((observed - expected) / np.maximum(counts, 1e-9))[bins]
        centred *= self.worth
        units = np.arange(len(bins)) if self.units is None else self.units
        by_unit = sparse.csr_array((centred, (units, bins)), shape=(units.max() + 1, BINS))
        covariance = (by_unit.T @ by_unit).toarray()
        # A bin with few rows, or no mistake, varies at least as its probabilities say.
        least = np.bincount(bins, self.worth * chances * (1 - chances), BINS) + 0.25 * (counts > 0)
        return covariance + np.diag(np.maximum(least - covariance.diagonal(), 0))

    @property
    def by_chance(self) -> float:
        """Return the error that a model whose probabilities are true would show on these rows."""
        rows, expected, _ = self._sums
        chances = np.minimum(expected / np.maximum(rows, 1e-9), 1)
        whole = rows.round().astype(int)
        observed = np.random.default_rng(0).binomial(whole, chances, (_DRAWS, BINS))
        return float(np.abs(observed - whole * chances).sum(axis=1).mean() / rows.sum())

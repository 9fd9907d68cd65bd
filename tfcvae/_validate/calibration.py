"""The expected calibration error, and how much of it may be chance."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tfcvae._validate.check import Interval
from tfcvae._validate.intervals import quantile

BINS = 15
_DRAWS = 2_000


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The bins of confidence that have rows, and the expected calibration error."""

    confidence: np.ndarray
    accuracy: np.ndarray
    rows: np.ndarray
    error: float


def _bins_of(confidence: np.ndarray) -> np.ndarray:
    return np.minimum((confidence * BINS).astype(int), BINS - 1)


def binned(confidence: np.ndarray, is_right: np.ndarray) -> Calibration:
    bins = _bins_of(confidence)
    rows = np.bincount(bins)
    claimed, met = (np.bincount(bins, each)[rows > 0] for each in (confidence, is_right))
    error, rows = float(np.abs(claimed - met).sum() / len(bins)), rows[rows > 0]
    return Calibration(confidence=claimed / rows, accuracy=met / rows, rows=rows, error=error)


@dataclass(frozen=True)
class Miscalibration:
    """`by_chance` is what a model whose probabilities are true would show on these rows."""

    error: float
    interval: Interval
    by_chance: float


def miscalibration(
    probabilities: np.ndarray, labels: np.ndarray, units: np.ndarray | None
) -> Miscalibration:
    """Of the likeliest class, whatever the cut-off, in bins of equal width.

    Noise can only add to the error on average, so a bootstrap's interval would lie above the truth.
    It adds at most the sum of the bins' absolute noise, which gives the lower end.
    """
    confidence, rows = probabilities.max(axis=1).astype(float), len(labels)
    bins = _bins_of(confidence)
    gaps = (probabilities.argmax(axis=1) == labels) - confidence
    counts, totals = np.bincount(bins, minlength=BINS), np.bincount(bins, gaps, BINS)
    error = float(np.abs(totals).sum() / rows)

    centred = gaps - (totals / np.maximum(counts, 1))[bins]
    by_unit = sparse.csr_array((centred, (np.arange(rows) if units is None else units, bins)))
    by_unit.resize(by_unit.shape[0], BINS)
    covariance = (by_unit.T @ by_unit).toarray()
    # A bin with few rows, or no mistake, varies at least as its probabilities say.
    claimed = np.bincount(bins, confidence * (1 - confidence), BINS) + 0.25 * (counts > 0)
    covariance += np.diag(np.maximum(claimed - covariance.diagonal(), 0))
    random, reach = np.random.default_rng(0), quantile(units)
    noise = random.multivariate_normal(np.zeros(BINS), covariance, _DRAWS, method="eigh")
    added = np.abs(noise).sum(axis=1) / rows
    signs = np.sign(totals)
    spread = np.sqrt(max(signs @ covariance @ signs, covariance.trace())) / rows
    interval = max(error - added.mean() - reach * added.std(), 0), min(error + reach * spread, 1)

    claims = np.bincount(bins, confidence, BINS)
    right = random.binomial(counts, claims / np.maximum(counts, 1), (_DRAWS, BINS))
    by_chance = float(np.abs(right - claims).sum(axis=1).mean() / rows)
    return Miscalibration(error, (float(interval[0]), float(interval[1])), by_chance)

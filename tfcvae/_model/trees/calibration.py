"""Fit the map from the tree's integral to probabilities that mean what they say.

The map is `softmax(-sharpness * (-log P) ** power)`, where P is the posterior's mass in each
class's leaves. A temperature alone can't mend the integral's Gaussian tails, which fall far faster
than error rates do; a power of one half makes them logistic.
"""

import numpy as np
from scipy.special import log_softmax

UNCALIBRATED = (1.0, 1.0)
# This floor on -log P keeps the power's gradient finite where P is 1.
SURPRISE_FLOOR = 1e-7
# `LEAST_MASS` is the integral's floor, at about 12 standard deviations. Below a log of `DEEP_TAIL`
# the integral is about to reach it. `NO_LEAF` is the log for a class that has no leaf.
LEAST_MASS, DEEP_TAIL, NO_LEAF = 1e-35, -70.0, -1e9


def calibrated_logits(log_probabilities: np.ndarray, sharpness: float, power: float) -> np.ndarray:
    return -sharpness * np.maximum(-log_probabilities, SURPRISE_FLOOR) ** power


def fit_calibration(
    log_probabilities: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """Return the `(sharpness, power)` with the least weighted log loss on held-out rows."""
    from scipy.optimize import minimize  # `predict` shouldn't wait for this import.

    rows, classes = log_probabilities.shape
    log_surprise = np.log(np.maximum(-log_probabilities.astype(float), SURPRISE_FLOOR))
    # As in Platt scaling, n rows without a mistake only show that mistakes are rarer than 1/n.
    doubt = 0.5 / (rows + 1)
    targets = np.full((rows, classes), doubt / classes)
    targets[np.arange(rows), labels] += 1 - doubt
    weights = (weights / weights.mean())[:, None]

    def loss_and_gradient(logs: np.ndarray) -> tuple[float, np.ndarray]:
        power = np.exp(logs[1])
        logits = -np.exp(logs[0] + power * log_surprise)
        calibrated = log_softmax(logits, axis=1)
        slope = weights * (np.exp(calibrated) - targets) * logits
        # The unit Gaussian prior on the two logs steadies a fit on a handful of rows.
        loss = -np.sum(weights * targets * calibrated) + logs @ logs / 2
        gradient = np.array([slope.sum(), power * np.sum(slope * log_surprise)]) + logs
        return loss / rows, gradient / rows

    best = minimize(loss_and_gradient, np.zeros(2), jac=True, bounds=[(-4, 3), (-2, 1)], tol=1e-6)
    sharpness, power = np.exp(best.x)
    return float(sharpness), float(power)

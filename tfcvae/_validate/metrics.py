"""Compute a classifier's metrics. `calibration.py` has the calibration error."""

from typing import Any

import numpy as np


def error_rates(
    labels: np.ndarray, predicted: np.ndarray, num_classes: int, weights: np.ndarray | None = None
) -> dict[str, Any]:
    """Count the errors.

    `confusion` has a row for each true class, and a class with no rows has no recall. With
    `weights`, it counts as many rows as there are, in the population's proportions.
    """
    confusion = np.zeros((num_classes, num_classes))
    np.add.at(confusion, (labels, predicted), 1 if weights is None else weights / weights.mean())
    rows, right = confusion.sum(axis=1), confusion.diagonal()
    recall = [
        float(hits / total) if total else None for hits, total in zip(right, rows, strict=True)
    ]
    known = [value for value in recall if value is not None]
    return {
        "examples": len(labels),
        "error": float(np.average(labels != predicted, weights=weights)) if known else None,
        "balanced_error": 1 - float(np.mean(known)) if known else None,
        "recall": recall,
        "confusion": confusion.round().astype(int).tolist(),
    }


def log_losses(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each row's log loss in nats.

    As in scikit-learn, a probability counts as at least float32's step.
    """
    own = probabilities[np.arange(len(labels)), labels].astype(float)
    return -np.log(np.maximum(own, np.finfo(np.float32).eps))


def brier_scores(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each row's Brier score, from 0 to 2."""
    return np.square(probabilities - np.eye(probabilities.shape[1])[labels]).sum(axis=1)


def odds_of(probabilities: np.ndarray) -> np.ndarray:
    """Return the odds of the second of two classes.

    Near 1, its float32 probability ties rows that the first class's still tells apart.
    """
    return probabilities[:, 1] / (probabilities[:, 0].astype(float) + 1e-300)


def outranked_shares(
    odds: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Give each row's share of the other class that has lower odds. A tie counts as a half."""
    ranks, shares = np.unique(odds, return_inverse=True)[1], np.empty(len(odds))
    for side in (is_positive, ~is_positive):
        others = np.bincount(ranks, ~side * (1.0 if weights is None else weights))
        shares[side] = (others.cumsum() - others / 2)[ranks[side]] / others.sum()
    return shares


def auc(odds: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Give the chance that a positive row has higher odds than a negative one."""
    shares = outranked_shares(odds, is_positive, weights)[is_positive]
    return float(np.average(shares, weights=None if weights is None else weights[is_positive]))


def widest_gap(
    odds: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Mark the rows on one side of the cut that parts the classes' distributions the most.

    The marked share of the positive rows, less that of the others, is the Kolmogorov-Smirnov
    distance.
    """
    ranks, own = np.unique(odds, return_inverse=True)[1], 1.0 if weights is None else weights
    of_positives, of_others = (np.bincount(ranks, own * s) for s in (is_positive, ~is_positive))
    gaps = np.cumsum(of_others / of_others.sum() - of_positives / of_positives.sum())
    cut = np.abs(gaps).argmax()
    return (ranks > cut) == (gaps[cut] >= 0)


def probability_scores(
    probabilities: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, float | None]:
    """Return `log_loss`, and for two classes `auc`, which is None unless both have rows."""
    losses = log_losses(probabilities, labels)
    loss = float(np.average(losses, weights=weights)) if len(labels) else None
    if probabilities.shape[1] != 2:
        return {"log_loss": loss}
    if len(set(labels)) < 2:
        return {"log_loss": loss, "auc": None}
    return {"log_loss": loss, "auc": auc(odds_of(probabilities), labels == 1, weights)}


def scores_of(
    probabilities: np.ndarray,
    labels: np.ndarray,
    predicted: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> dict[str, Any]:
    """Return the basic metrics.

    `predicted` defaults to the likeliest class; a cut-off may differ.
    """
    predicted = probabilities.argmax(axis=1) if predicted is None else predicted
    rates = error_rates(labels, predicted, probabilities.shape[1], weights)
    return {**rates, **probability_scores(probabilities, labels, weights)}

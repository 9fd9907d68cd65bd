"""Measure whether what is shown is true. Each check has a control that it should beat."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tfcvae._predictor.protocol import Predictor

_BINS = 15


@dataclass(frozen=True, kw_only=True)
class SplitCheck:
    """The share of `rows` that change side under the move that is shown, and under its control."""

    split: int
    rows: int
    moved: float
    control: float | None
    is_weak: bool


@dataclass(frozen=True, kw_only=True)
class ReasonCheck:
    """The mean fall in the predicted class's probability, by what was reset."""

    rows: int
    top: float
    random: float


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The bins of confidence that have rows, and the expected calibration error."""

    confidence: np.ndarray
    accuracy: np.ndarray
    rows: np.ndarray
    error: float


def calibration(confidence: np.ndarray, is_right: np.ndarray) -> Calibration:
    """Over 15 bins of equal width, for the predicted class."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    rows = np.bincount(bins)
    claimed, met = (np.bincount(bins, each)[rows > 0] for each in (confidence, is_right))
    error, rows = float(np.abs(claimed - met).sum() / len(bins)), rows[rows > 0]
    return Calibration(confidence=claimed / rows, accuracy=met / rows, rows=rows, error=error)


def split_check(
    predictor: Predictor, split: int, went_left: np.ndarray, tried: np.ndarray, weak_below: float
) -> SplitCheck:
    """`tried` holds the moved rows, and then their controls if there are any."""
    tree, (codes, _) = predictor.head.tree, predictor.encode(tried)
    goes_left = codes[:, tree.dim[split]] <= tree.routing[split]
    moved, *control = (goes_left.reshape(-1, len(went_left)) != went_left).mean(axis=1).tolist()
    return SplitCheck(
        split=split,
        rows=len(went_left),
        moved=moved,
        control=control[0] if control else None,
        is_weak=moved < weak_below,
    )


def reason_check(predictor: Predictor, tried: np.ndarray, labels: np.ndarray) -> ReasonCheck:
    """`tried` holds the rows, then those with their top reasons reset, then the controls."""
    odds, _ = predictor.log_odds(tried, np.tile(labels, 3))
    before, top, random = expit(odds.astype(float)).reshape(3, -1).mean(axis=1).tolist()
    return ReasonCheck(rows=len(labels), top=before - top, random=before - random)

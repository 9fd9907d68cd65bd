"""Put cards that were each fitted against all other classes on the one scale of a softmax.

A card's total is then `log(p / (1 − p))` for its class's probability `p`. Where two classes
compete, the difference of their totals is twice their log odds, and among many unlikely classes it
is those log odds themselves. So the totals need a factor from ½ to 1, and their bases need to move.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from tfcvae._data.rows import effective_weights

_FACTORS = (0.4, 1.0)
_MOST_CELLS = 4_000_000
_OFFSET_VARIANCE = 100.0  # The prior on the offsets only keeps them finite.
_LEAST_WEIGHT = 1e-12


def fit_softmax(
    totals: np.ndarray,
    labels: np.ndarray,
    class_weights: np.ndarray,
    is_blank: np.ndarray,
    weights: np.ndarray | None = None,
) -> tuple[float, np.ndarray]:
    """Return one factor for all the `totals`, (rows, classes), and an offset for each class.

    The totals should be from fits that left their rows out. `is_blank` marks cards with no terms.
    Class weights multiply the odds, so they are added to the offsets as logs. As weights of rows,
    those of a rare class would leave the effective number of rows at a handful.
    """
    kept, shares = _sample(labels, totals.shape[1])
    shares = shares if weights is None else shares * effective_weights(weights)[kept]
    totals, is_own = totals[kept], labels[kept, None] == np.arange(totals.shape[1])

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        factor, offsets = values[0], values[1:]
        logs = log_softmax(factor * totals + offsets, axis=1)
        slopes = shares[:, None] * (np.exp(logs) - is_own)
        loss = offsets @ offsets / (2 * _OFFSET_VARIANCE) - shares @ logs[is_own]
        return loss, np.r_[np.sum(slopes * totals), slopes.sum(axis=0) + offsets / _OFFSET_VARIANCE]

    start, bounds = np.r_[1.0, np.zeros(len(is_blank))], [_FACTORS, *[(None, None)] * len(is_blank)]
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-12).x
    factor, offsets = float(best[0]), best[1:]
    lifts = np.log(np.maximum(class_weights / class_weights.max(), _LEAST_WEIGHT))
    if is_blank.any() and not is_blank.all():
        lifts = _held_back(factor * totals + offsets, lifts, is_blank)
    return factor, offsets + lifts - np.mean(offsets + lifts)


def _held_back(totals: np.ndarray, lifts: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
    """Cap the class weight of a card with no terms, so that the weight alone wins it no row."""
    weakest_winner = (totals + lifts)[:, ~is_blank].max(axis=1).min()
    most = np.maximum(weakest_winner - totals.max(axis=0), lifts[~is_blank].max())
    return np.where(is_blank, np.minimum(lifts, most), lifts)


def _sample(labels: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return evenly spaced rows of each class, and the number of rows that each stands for."""
    counts, order = np.bincount(labels, minlength=classes), np.argsort(labels, kind="stable")
    steps = np.maximum(-(-counts * classes**2 // _MOST_CELLS), 1)
    ranks = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    kept = order[ranks % steps[labels[order]] == 0]
    return kept, (counts / np.bincount(labels[kept], minlength=classes).clip(1))[labels[kept]]

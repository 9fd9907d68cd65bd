"""One split's scorecard over parts: a sparse logistic regression on their presence."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from tfcvae._scorecard.card import Card, Term

MOST_PARTS = 12  # of a card, unless it tells many classes apart
_L1, _L2 = (
    0.03,
    0.01,
)  # on a part's points from absent to fully present, against the summed log loss
_BAND = 1.6449  # standard deviations that hold 90%
_ENDS = np.array([0.0, 1.0])


def fit_part_card(
    presence: np.ndarray, sides: np.ndarray, is_right: np.ndarray, weights: np.ndarray, most: int
) -> Card:
    """A part's presence can only speak for its side: +1 for right, −1 for left, or 0 for neither.

    `presence` is (rows, parts), and `weights` are the rows' class weights, at any scale.
    """
    if not weights.any():
        return Card(0.0, ())
    used, weights = np.flatnonzero(sides), weights / weights.mean()
    means = presence.mean(axis=0, dtype=float)
    while True:
        x = np.column_stack([np.ones(len(presence)), (presence - means)[:, used] * sides[used]])
        fitted = _fitted(x, is_right, weights)
        importance = fitted[1:] * np.abs(x[:, 1:]).mean(axis=0)
        count = int((importance > 1e-6).sum())
        if count == len(used) <= most:
            break
        # A few at a time, since parts that are alike share their points.
        count -= (count > most) * max(1, (count - most) // 4)
        used = used[np.argsort(-importance, kind="stable")[:count]]
    p = expit(x @ fitted)
    curvature = (x.T * (weights * p * (1 - p))) @ x + _L2 * np.eye(len(fitted))
    deviations = np.sqrt(np.diag(np.linalg.inv(curvature)))[1:]
    terms = []
    for index in np.argsort(-importance, kind="stable"):
        part = int(used[index])
        away = _ENDS - means[part]
        points, half = sides[part] * fitted[1 + index] * away, _BAND * deviations[index] * abs(away)
        rows = len(presence) * np.array([1 - means[part], means[part]])
        band = points - half, points + half
        terms.append(Term((part,), (), points, *band, rows, float(importance[index])))
    return Card(float(fitted[0]), tuple(terms))


def _fitted(x: np.ndarray, is_right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The base, and then slopes that are at least 0."""
    signs = np.where(is_right, 1, -1)

    def loss_and_slope(values: np.ndarray) -> tuple[float, np.ndarray]:
        margins, slopes = signs * (x @ values), values[1:]
        loss = _L1 * slopes.sum() + _L2 / 2 * slopes @ slopes - weights @ log_expit(margins)
        return loss, np.r_[0, _L1 + _L2 * slopes] - (weights * signs * expit(-margins)) @ x

    bounds = [(None, None)] + [(0, None)] * (x.shape[1] - 1)
    start = np.zeros(x.shape[1])
    return minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x

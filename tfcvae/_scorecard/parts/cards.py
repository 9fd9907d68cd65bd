"""Cards over parts: a sparse multinomial regression, in which a part speaks for its own class."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from tfcvae._data.rows import effective_weights
from tfcvae._model.cards.card import Card, Term

# The penalties on a part's points from absent to fully present, against the summed log loss.
_L1, _L2 = 0.03, 0.01
_BAND = 1.6449  # This many standard deviations on each side hold 90% of a Gaussian.
_ENDS = np.array([0.0, 1.0])


def fit_part_cards(
    presence: np.ndarray,
    owners: np.ndarray,
    labels: np.ndarray,
    class_weights: np.ndarray,
    right: int | None = None,
    most: int | None = None,
    row_weights: np.ndarray | None = None,
) -> tuple[Card, ...]:
    """A card for each class, with at most `most` terms. `presence` is (rows, parts).

    `owners` has each part's class. Two classes share one card, which speaks for the class `right`.
    A part has 0 points at its mean presence over all rows, so only more than that speaks for it.
    """
    classes, means = len(class_weights), presence.mean(axis=0, dtype=float)
    own = np.ones(len(labels)) if row_weights is None else effective_weights(row_weights)
    weights = own * class_weights[labels] / (np.average(class_weights[labels], weights=own) or 1)
    cards = owners if right is None else np.zeros_like(owners)
    used = np.arange(len(owners))
    while True:
        x, is_owner = (presence - means)[:, used], owners[used, None] == np.arange(classes)
        bases, slopes = _fitted(x, is_owner, labels, weights)
        importance = slopes * np.abs(x).mean(axis=0)
        kept = _strongest(importance, cards[used], most or len(owners))
        if len(kept) == len(used):
            break
        used = used[kept]
    chances = softmax(x * slopes @ is_owner + bases, axis=1)
    deviations = _deviations(x, is_owner, chances, weights)
    terms: list[list[Term]] = [[] for _ in range(classes if right is None else 1)]
    for index in np.argsort(-importance, kind="stable"):
        part = int(used[index])
        sign, away = -1 if right not in (None, owners[part]) else 1, _ENDS - means[part]
        points, half = sign * slopes[index] * away, _BAND * deviations[index] * abs(away)
        rows = len(presence) * np.array([1 - means[part], means[part]])
        band = points - half, points + half
        terms[cards[part]].append(Term((part,), (), points, *band, rows, float(importance[index])))
    bases = bases - bases.mean() if right is None else bases[[right]] - bases[1 - right]
    return tuple(Card(float(base), tuple(own)) for base, own in zip(bases, terms, strict=True))


def _strongest(importance: np.ndarray, cards: np.ndarray, most: int) -> np.ndarray:
    """The parts to try next. Few go at a time, since parts that are alike share their points."""
    order, kept = np.argsort(-importance, kind="stable"), []
    for card in np.unique(cards):
        own = order[(cards[order] == card) & (importance[order] > 1e-6)]
        kept += own[: len(own) - (len(own) > most) * max(1, (len(own) - most) // 4)].tolist()
    return np.array(kept, int)


def _fitted(
    x: np.ndarray, is_owner: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> list[np.ndarray]:
    """Each class's base, and each part's slope, which is at least 0."""
    classes = is_owner.shape[1]
    is_label = labels[:, None] == np.arange(classes)

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        bases, slopes = np.split(values, [classes])
        logs = log_softmax(x * slopes @ is_owner + bases, axis=1)
        errors = weights[:, None] * (np.exp(logs) - is_label)
        loss = _L1 * slopes.sum() + _L2 / 2 * slopes @ slopes - weights @ logs[is_label]
        by_part = np.sum(x * (errors @ is_owner.T), axis=0) + _L1 + _L2 * slopes
        return loss, np.r_[errors.sum(axis=0), by_part]

    bounds = [(None, None)] * classes + [(0, None)] * x.shape[1]
    best = minimize(loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds, tol=1e-12)
    return np.split(best.x, [classes])


def _deviations(
    x: np.ndarray, is_owner: np.ndarray, chances: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each slope's standard deviation, by Laplace's approximation."""
    classes = is_owner.shape[1]
    features = np.hstack([np.ones((len(x), classes)), x])
    owners = np.r_[np.arange(classes), is_owner.argmax(axis=1)]
    expected = features * chances[:, owners]
    within = (expected.T * weights) @ features * (owners[:, None] == owners)
    curvature = within - (expected.T * weights) @ expected + _L2 * np.eye(len(owners))
    return np.sqrt(np.diag(np.linalg.inv(curvature)))[classes:]

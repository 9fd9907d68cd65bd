"""Find reasons by occlusion: what the answer loses when a feature of the input is reset."""

import numpy as np
from scipy.special import expit, log_expit

from tfcvae._explain.features import Features

# A row with more features has only this many measured: those that a screening points to.
MEASURED = 32
_SCREENED = 4  # A round of screening tries this many groups for each that it keeps.
_CELLS_A_CALL = 2**20
_LEAST_DOUBT = 1e-4


def occlusion(
    features: Features, x: np.ndarray, labels: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the heaviest features, their weights and the probabilities without them, by rank.

    A feature's weight is the fall in its row's log odds when it takes other rows' values, and NaN
    at the ranks that a short text doesn't fill. Probabilities are averaged over those values. One
    fixed value would not do: being the commonest category could then never be a reason.
    """
    is_measured, most = features.held_by(x), max(count, MEASURED)
    for row in np.flatnonzero(is_measured.sum(axis=1) > most):
        is_measured[row] = _screened(features, x[row], labels[row], most)
    own = features.log_odds(x, labels)[0].astype(float)
    without = np.full(is_measured.shape, np.inf)
    without.T[is_measured.T] = _log_odds_without(features, x, labels, own, is_measured)
    order = np.argsort(without, axis=1, kind="stable")[:, :count]
    without = np.take_along_axis(without, order, axis=1)
    weights = np.where(without < np.inf, _bounded(own)[:, None] - _bounded(without), np.nan)
    return order, weights, expit(without)


def _log_odds_without(
    features: Features, x: np.ndarray, labels: np.ndarray, own: np.ndarray, is_measured: np.ndarray
) -> np.ndarray:
    """Return the log odds after a reset, for each measured pair of a feature and a row.

    `own` are the rows' log odds as they are.
    """
    measured, rows = np.nonzero(is_measured.T)  # A feature's pairs lie together.
    resets, shares = _resets(features, np.unique(measured))
    shares = shares[measured]
    # A value that the row has already needs no new answer.
    differs = [np.logical_or.reduceat(x != reset, features.starts, axis=1) for reset in resets]
    pairs, values = np.nonzero((shares > 0) & np.stack(differs, axis=2)[rows, measured])
    odds, step = np.tile(own[rows, None], len(resets)), max(1, _CELLS_A_CALL // x.shape[1])
    for start in range(0, len(pairs), step):
        pair, value = pairs[start : start + step], values[start : start + step]
        variants = x[rows[pair]]
        for feature in np.unique(measured[pair]):
            run = slice(*np.searchsorted(measured[pair], [feature, feature + 1]))
            variants[run, features.span(feature)] = resets[value[run], features.span(feature)]
        odds[pair, value], _ = features.log_odds(variants, labels[rows[pair]])
    with np.errstate(divide="ignore"):
        is_so, is_not = np.logaddexp.reduce(np.log(shares) + log_expit([odds, -odds]), axis=2)
    return is_so - is_not


def _resets(features: Features, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return tensor rows that hold each feature's values, and their shares, (features, values)."""
    options = {feature: features.resets(feature) for feature in wanted}
    most = max((len(each.weights) for each in options.values()), default=1)
    resets = np.zeros((most, len(features.owners)), np.float32)
    shares = np.zeros((len(features.starts), most))
    for feature, each in options.items():
        resets[: len(each.weights), features.span(feature)] = each.encoded
        shares[feature, : len(each.weights)] = each.weights
    return resets, shares


def _screened(features: Features, row: np.ndarray, label: int, most: int) -> np.ndarray:
    """Mark the `most` features whose loss costs the row most.

    Columns go to their mean and words are deleted: in groups while there are many, and then singly.
    """
    usual = np.where(features.is_word[features.owners], 0, features.reference.mean_input)
    is_kept = features.held_by(row)
    while (count := is_kept.sum()) > most:
        groups = np.arange(min(count, _SCREENED * most))
        group_of = np.where(is_kept, np.cumsum(is_kept) % len(groups), -1)
        variants = np.where(group_of[features.owners] == groups[:, None], usual, row)
        is_kept = np.isin(group_of, np.argsort(features.log_odds(variants, label)[0])[:most])
    return is_kept


def _bounded(odds: np.ndarray) -> np.ndarray:
    """Make the log odds level off: a fall from one certainty to another is no strong reason."""
    is_so, is_not = np.logaddexp(log_expit([odds, -odds]), np.log(_LEAST_DOUBT))
    return is_so - is_not

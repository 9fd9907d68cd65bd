"""Exact reasons, for splits that are scorecards: each column's points on the row's path."""

import numpy as np
from scipy.special import log_expit

from tfcvae._scorecard.scorecards import Scorecards
from tfcvae._tree.axis import Tree


def exact_reasons(
    scorecards: Scorecards, tree: Tree, x: np.ndarray, leaves: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(rows, ranks): the heaviest columns, their weights, and the probabilities without them.

    A column's weight is its points toward the row's leaf, against the average row's, and NaN at the
    ranks that the path's columns don't fill. Without the column, those points are 0.
    """
    positions = scorecards.positions(x)
    weights, log_without = np.zeros((2, *positions.shape))
    is_used = np.zeros(positions.shape, bool)
    for _, card, rows, sides in scorecards.on_paths(tree, leaves):
        toward = sides[:, None] * card.by_column(positions[rows])
        total = sides * card.base + toward.sum(axis=1)
        weights[rows] += toward
        log_without[rows] += log_expit(total[:, None] - toward)
        is_used[rows] |= scorecards.importance(card) > 0
    weights[~is_used] = np.nan
    order = np.argsort(-weights, axis=1, kind="stable")[:, :count]
    weights, log_without = (np.take_along_axis(each, order, 1) for each in (weights, log_without))
    return order, weights, np.exp(log_without)

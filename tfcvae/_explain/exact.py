"""Exact reasons, for splits that are scorecards: each column's points on the row's path."""

import numpy as np
from scipy import sparse
from scipy.special import log_expit

from tfcvae._scorecard.scorecards import Scorecards
from tfcvae._scorecard.words import WordCards, log_probability, split_odds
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
    texts = scorecards.text_points(x)
    for _, dim, rows, sides in scorecards.paths(tree, leaves):
        card = scorecards.cards[dim]
        toward = card.by_column(positions[rows])
        for column, points in texts.items():
            toward[:, column] = points[rows, dim]
        toward *= sides[:, None]
        total = sides * card.base + toward.sum(axis=1)
        weights[rows] += toward
        log_without[rows] += log_expit(total[:, None] - toward)
        is_used[rows] |= scorecards.importance(card) > 0
    weights[~is_used] = np.nan
    order = np.argsort(-weights, axis=1, kind="stable")[:, :count]
    weights, log_without = (np.take_along_axis(each, order, 1) for each in (weights, log_without))
    return order, weights, np.exp(log_without)


def word_reasons(
    cards: WordCards, x: sparse.csr_matrix, labels: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The same for a text's terms, and then each row's runner-up.

    A term's weight is its points for the row's class rather than the runner-up. Without the term,
    its points for every class are 0, and the other terms keep theirs.
    """
    totals = cards.totals(x)
    rivals = cards.runners_up(totals, labels)
    points = cards.between(x, labels, rivals)
    rows = np.repeat(np.arange(len(labels)), np.diff(points.indptr))
    order = np.lexsort([points.indices, -points.data, rows])
    ranks = np.arange(len(order)) - points.indptr[rows]
    entries, at = order[ranks < count], (rows[ranks < count], ranks[ranks < count])
    terms = np.zeros((len(labels), min(count, len(cards.terms))), int)
    weights, without = np.full((2, *terms.shape), np.nan)
    terms[at], weights[at] = points.indices[entries], points.data[entries]
    rest = totals[at[0]] - x.data[entries, None] * cards.weights[terms[at]]
    without[at] = np.exp(log_probability(split_odds(rest, cards.sides), cards.sides, labels[at[0]]))
    return terms, weights, without, rivals

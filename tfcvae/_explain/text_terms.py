"""Exact reasons for a table with text, in which a text is one reason that names its words."""

import numpy as np
from scipy import sparse

from tfcvae._explain.exact import exact_reasons
from tfcvae._explain.explainer import Batch
from tfcvae._explain.features import as_cells
from tfcvae._explain.results import Reasons
from tfcvae._scorecard.scorecards import Scorecards
from tfcvae._scorecard.text_term import TextTerm
from tfcvae._tree.axis import Tree

_WORDS = 3


def reasons_with_texts(cards: Scorecards, batch: Batch, leaves: np.ndarray, count: int) -> Reasons:
    tree, columns = batch.predictor.head.tree, batch.schema.columns
    ranked, weights, without = exact_reasons(cards, tree, batch.x, leaves, count)
    cells = np.column_stack([as_cells(each, batch.rows.inputs[each.name]) for each in columns])
    values = np.take_along_axis(cells, ranked, axis=1)
    for text in cards.texts:
        points = _toward(text, tree, batch.x, leaves)
        for row, rank in zip(*np.nonzero(ranked == text.column), strict=True):
            words = text.words.names[_strongest(points, row, -1 if weights[row, rank] < 0 else 1)]
            values[row, rank] = ", ".join(f"“{word}”" for word in words) or "(no telling word)"
    names, kinds = np.array(cards.names, object)[ranked], np.full(ranked.shape, "column")
    return Reasons(feature=names, value=values, weight=weights, without=without, kind=kinds)


def named_words(cards: Scorecards, batch: Batch, leaves: np.ndarray) -> list[list[int]]:
    """For each row, the places in the tensor of the words that speak most for its leaf."""
    places: list[list[int]] = [[] for _ in leaves]
    for text in cards.texts:
        points = _toward(text, batch.predictor.head.tree, batch.x, leaves)
        for row, own in enumerate(places):
            own += (text.start + _strongest(points, row, 1)).tolist()
    return places


def _toward(text: TextTerm, tree: Tree, x: np.ndarray, leaves: np.ndarray) -> sparse.csr_matrix:
    """(rows, terms): each word's points toward the row's leaf, summed over its path."""
    words, tf_idf = text.words, text.tf_idf(x)
    totals, points = words.totals(tf_idf), sparse.csr_matrix(tf_idf.shape)
    for _, dim, rows, turns in words.paths(tree, leaves):
        factors = np.zeros((len(leaves), 1))
        factors[rows, 0] = turns * text.slopes[dim]
        left, right = words.rivals(totals, dim)
        points += words.between(tf_idf, right, left).multiply(factors).tocsr()
    return points


def _strongest(points: sparse.csr_matrix, row: int, sign: int) -> np.ndarray:
    own = slice(*points.indptr[row : row + 2])
    sizes = sign * points.data[own]
    order = np.argsort(-sizes, kind="stable")[:_WORDS]
    return points.indices[own][order[sizes[order] > 0]]


def promise_of_places(
    cards: Scorecards, starts: np.ndarray, x: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """In the shape of `x`: a column's importance at its start, and a word's pull to the target."""
    promise = np.zeros_like(x)
    promise[:, starts] = sum(map(cards.importance, cards.cards))
    for text in cards.texts:
        words = text.words
        rivals = words.runners_up(words.totals(text.tf_idf(x)), targets)
        pulls = text.slopes.max() * (words.weights[:, targets] - words.weights[:, rivals])
        promise[:, text.start : text.start + len(pulls)] = pulls.T
    return promise

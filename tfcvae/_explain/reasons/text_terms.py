"""A table's scorecards take a text as one term. These functions find the words behind it."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from tfcvae._explain.explainer import Batch
from tfcvae._model.cards.base import ExactReasons
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.cards.comparison import runners_up
from tfcvae._model.cards.text_term import TextTerm

_WORDS = 3


def telling_words(
    cards: ColumnCards, batch: Batch, found: ExactReasons
) -> Iterator[tuple[tuple[int, int], str]]:
    """Yield the row and rank of each reason that is a text, and the words behind its weight."""
    for text, points in _word_points(cards, batch):
        for row, rank in zip(*np.nonzero(found.names == text.column), strict=True):
            sign = -1 if found.weights[row, rank] < 0 else 1
            words = text.words.names[_strongest(points, row, sign)]
            yield (row, rank), ", ".join(f"“{word}”" for word in words) or "(no telling word)"


def named_words(cards: ColumnCards, batch: Batch) -> list[list[int]]:
    """Return each row's places in the tensor of the words that speak most for its class."""
    places: list[list[int]] = [[] for _ in batch.labels]
    for text, points in _word_points(cards, batch):
        for row, own in enumerate(places):
            own += (text.start + _strongest(points, row, 1)).tolist()
    return places


def _word_points(cards: ColumnCards, batch: Batch) -> Iterator[tuple[TextTerm, sparse.csr_matrix]]:
    """Yield each text term, with its words' points toward each row's class, (rows, terms)."""
    if cards.texts:
        factors = cards.comparison.toward(cards.totals(batch.x), batch.labels)
        yield from ((text, text.word_points(batch.x, factors)) for text in cards.texts)


def _strongest(points: sparse.csr_matrix, row: int, sign: int) -> np.ndarray:
    own = slice(*points.indptr[row : row + 2])
    sizes = sign * points.data[own]
    order = np.argsort(-sizes, kind="stable")[:_WORDS]
    return points.indices[own][order[sizes[order] > 0]]


def promise_of_places(
    cards: ColumnCards, starts: np.ndarray, x: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Estimate what changing each place of `x` could do for the target.

    A column has its importance at its start, and a word has its pull toward the target.
    """
    promise = np.zeros_like(x)
    promise[:, starts] = cards.importances.sum(axis=0)
    for text in cards.texts:
        words = text.words
        rivals = runners_up(words.totals(text.tf_idf(x)), targets)
        pulls = text.slopes.max() * (words.weights[:, targets] - words.weights[:, rivals])
        promise[:, text.start : text.start + len(pulls)] = pulls.T
    return promise

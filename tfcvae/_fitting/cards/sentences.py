"""The splits over a sentence model's vectors: one linear layer.

A hidden layer would have to learn each split by itself, which costs points where labels are few.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.preprocessing import normalize

from tfcvae._fitting.cards.candidates import (
    Candidate,
    FittedCards,
    class_centres,
    class_tree,
    spread,
)
from tfcvae._fitting.preparation import Prepared
from tfcvae._model.cards.comparison import sides_of
from tfcvae._model.cards.vectors import VectorCards
from tfcvae._scorecard.words.regression import Regression
from tfcvae._scorecard.words.search import Fold, best_sharpness, enough, folds_of

_STRENGTHS = (1.5, 4.0, 10.0, 25.0, 60.0, 150.0)  # for vectors of about length 1
_UNTRIED = 10.0


@dataclass(frozen=True, eq=False)
class _Problem:
    x: np.ndarray
    class_weights: np.ndarray
    sides: np.ndarray
    row_weights: np.ndarray

    def fits(
        self, rows: np.ndarray, labels: np.ndarray, strengths: Sequence[float]
    ) -> Iterator[VectorCards]:
        """Each starts from the last. `labels` are those of `rows`, or -1."""
        size, start = self.x.shape[1], None
        regression = Regression(
            self.x[rows[labels >= 0]],
            labels[labels >= 0],
            self.class_weights,
            np.full(size, 1 / math.sqrt(size), np.float32),
            np.empty((0, 0), np.float32),
            self.row_weights[rows[labels >= 0]],
        )
        for strength in strengths:
            start = regression.fit(strength, start)
            yield VectorCards(*regression.weights(start), sides=self.sides)

    def search(self, labels: np.ndarray, folds: Sequence[Fold]) -> tuple[float, float]:
        """The strength and the sharpness of least log loss on the folds' held rows."""
        if not folds:
            return _UNTRIED, 1.0
        paths = [self.fits(fold.fitted, labels[fold.fitted], _STRENGTHS) for fold in folds]
        held, least = np.concatenate([fold.held for fold in folds]), np.inf
        truth = labels[held]
        best = _UNTRIED, 1.0
        for strength, *fits in zip(_STRENGTHS, *paths, strict=True):
            totals = [fit.totals(self.x[f.held]) for fit, f in zip(fits, folds, strict=True)]
            weights = self.class_weights[truth] * self.row_weights[held]
            sharpness, loss = best_sharpness(np.vstack(totals), truth, weights)
            if loss > least:
                break
            best, least = (strength, sharpness), loss
        return best


def sentence_candidate(job: Prepared) -> Candidate:
    """Held-out rows choose the penalty, and then join the last fit."""
    schema, partition, every = job.schema, job.partition, job.every
    schema.adapt_extractor(partition.train.inputs)
    x, labels = schema.transform(every.inputs, quiet=True), schema.encode_labels(every.labels)
    centres = normalize(class_centres(x, labels, len(schema.classes)))
    tree = class_tree(centres, job.positive)
    problem, rows = (
        _Problem(x, job.class_weights, sides_of(tree), every.stands_for),
        np.arange(len(x)),
    )
    train, held = np.split(rows, [len(partition.train)])
    folds = [Fold(train, held)] * bool(len(held)) + folds_of(labels[train], partition.train.groups)
    strength, sharpness = problem.search(labels, enough(folds))

    def fit(rows: np.ndarray, is_spread: bool) -> FittedCards:
        own = spread(x[rows], labels[rows], tree.num_classes) if is_spread else labels[rows]
        (cards,) = problem.fits(rows, own, [strength])
        factor = np.float32(sharpness)
        cards = replace(cards, weights=factor * cards.weights, bases=factor * cards.bases)
        return FittedCards(schema, tree, cards)

    if not len(held):
        return Candidate(partial(fit, rows, False))
    ways = [False, True] if job.repays_pseudo_labels else [False]
    tried = [fit(train, way).probabilities(partition.validation) for way in ways]
    best = job.held.best_of(tried)
    return Candidate(partial(fit, rows, ways[best]), tried[best])

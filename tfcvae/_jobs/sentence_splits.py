"""The splits over a sentence model's vectors: one linear layer, fitted before the first epoch.

A hidden layer would have to learn each split by itself, which costs points where labels are few.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.preprocessing import normalize

from tfcvae._data import Schema
from tfcvae._jobs.choice import Choice, Contest
from tfcvae._jobs.scorecards import ScorecardTree, class_centres, class_tree, spread
from tfcvae._jobs.word_search import Fold, best_sharpness, enough, folds_of
from tfcvae._scorecard.regression import Regression
from tfcvae._scorecard.vectors import VectorCards
from tfcvae._scorecard.words import sides_of
from tfcvae._settings import scorecards as asks

_STRENGTHS = (1.5, 4.0, 10.0, 25.0, 60.0, 150.0)  # for vectors of about length 1
_UNTRIED = 10.0


def fits_ahead(schema: Schema, chosen: Mapping[str, object]) -> bool:
    """Whether the input suits such splits, and no flag needs training to move them."""
    flags = asks.asking_for_a_network(chosen)
    flags += asks.ruling_out_scorecards(chosen, len(schema.classes))
    return schema.is_embedded and not flags


@dataclass(frozen=True, eq=False)
class _Problem:
    x: np.ndarray
    class_weights: np.ndarray
    sides: np.ndarray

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
        )
        for strength in strengths:
            start = regression.fit(strength, start)
            yield VectorCards(*regression.weights(start), self.sides)

    def search(self, labels: np.ndarray, folds: Sequence[Fold]) -> tuple[float, float]:
        """The strength and the sharpness of least log loss on the folds' held rows."""
        if not folds:
            return _UNTRIED, 1.0
        paths = [self.fits(fold.fitted, labels[fold.fitted], _STRENGTHS) for fold in folds]
        truth, least = labels[np.concatenate([fold.held for fold in folds])], np.inf
        best = _UNTRIED, 1.0
        for strength, *fits in zip(_STRENGTHS, *paths, strict=True):
            odds = [fit.split_odds(self.x[f.held]) for fit, f in zip(fits, folds, strict=True)]
            weights = self.class_weights[truth]
            sharpness, loss = best_sharpness(np.vstack(odds), self.sides, truth, weights)
            if loss > least:
                break
            best, least = (strength, sharpness), loss
        return best


def fit_sentence_splits(contest: Contest) -> Choice:
    """Held-out rows choose the penalty, and then join the last fit."""
    schema, parts, every = contest.schema, contest.parts, contest.every
    schema.adapt_extractor(parts.train.inputs)
    x, labels = schema.transform(every.inputs, quiet=True), schema.encode_labels(every.labels)
    centres = normalize(class_centres(x, labels, len(schema.classes)))
    tree = class_tree(centres, schema, labels, contest.settings)
    problem, rows = _Problem(x, contest.class_weights, sides_of(tree)), np.arange(len(x))
    train, held = np.split(rows, [len(parts.train)])
    folds = [Fold(train, held)] * bool(len(held)) + folds_of(labels[train], parts.train.groups)
    strength, sharpness = problem.search(labels, enough(folds))

    def fit(rows: np.ndarray, is_spread: bool) -> ScorecardTree:
        own = spread(x[rows], labels[rows], tree.num_classes) if is_spread else labels[rows]
        (cards,) = problem.fits(rows, own, [strength])
        factor = np.float32(sharpness)
        cards = replace(cards, weights=factor * cards.weights, bases=factor * cards.bases)
        return ScorecardTree(schema, tree, cards)

    if not len(held):
        return Choice("network", fitted=fit(rows, False))
    ways = [False, True] if contest.repays_pseudo_labels else [False]
    tried = [contest.held.scores(fit(train, way).probabilities(parts.validation)) for way in ways]
    best = int(np.argmin([scores["brier"] for scores in tried]))
    return Choice("network", "", {"scorecard": tried[best]}, fit(rows, ways[best]))

"""Held-out texts choose a regression's phrases, its penalty, and how sure it may be."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from tfcvae._scorecard.words.corpus import Corpus, Way

FOLDS = 5
_STRENGTHS = (1.0, 5.0, 25.0, 100.0)
_SHARINGS = (1.0, 2.5)
_ENOUGH_HELD = 800  # The training rows lend folds until this many texts are held out.
_LOG_SHARPNESS = (-3.0, 3.0)


@dataclass(frozen=True)
class Fold:
    fitted: np.ndarray
    held: np.ndarray


@dataclass(frozen=True, eq=False)
class Trial:
    way: Way
    sharpness: float  # the factor on all points that calibrates the probabilities
    loss: float
    totals: np.ndarray  # those of each fold's held-out rows in turn, before that factor


def folds_of(labels: np.ndarray, groups: np.ndarray | None) -> list[Fold]:
    """Return folds that hold out each labelled row once, by its group or else within its class."""
    order = np.random.default_rng(0).permutation(len(labels))
    turns = np.argsort(order[np.argsort(labels[order], kind="stable")])
    if groups is not None:
        turns = pd.factorize(groups, use_na_sentinel=False)[0]
    held = [(turns % FOLDS == fold) & (labels >= 0) for fold in range(FOLDS)]
    usable = (each for each in held if 0 < each.sum() < (labels >= 0).sum())
    return [Fold(np.flatnonzero(~each), np.flatnonzero(each)) for each in usable]


def enough(folds: Sequence[Fold]) -> Sequence[Fold]:
    """Return the first few folds, which together hold out enough texts."""
    held = np.cumsum([len(each.held) for each in folds])
    return folds[: 1 + int(np.searchsorted(held, _ENOUGH_HELD))]


def search(corpus: Corpus, labels: np.ndarray, folds: Sequence[Fold]) -> Trial:
    """Choose the settings one at a time, by the log loss on the held-out rows."""
    sharings = _SHARINGS if corpus.vectors.shape[1] else (0.0,)
    if not folds:
        return Trial(
            Way(sharing=sharings[0]), 1.0, np.nan, np.empty((0, len(corpus.class_weights)))
        )

    def best_of(ways: Sequence[Way], strengths: Sequence[float], *others: Trial) -> Trial:
        tried = (trial(corpus, labels, folds, way, strengths) for way in ways)
        return min(itertools.chain(others, tried), key=lambda each: each.loss)

    best = best_of([Way(sharing=sharing) for sharing in sharings], _STRENGTHS)
    if not corpus.is_phrase.any():
        return best
    stronger = [strength for strength in _STRENGTHS if strength >= best.way.strength]
    return best_of([replace(best.way, phrases=True)], stronger, best)


def trial(
    corpus: Corpus,
    labels: np.ndarray,
    folds: Sequence[Fold],
    way: Way,
    strengths: Sequence[float],
) -> Trial:
    """Return the way's best trial among the rising `strengths`. It stops once the loss rises."""
    paths = [corpus.fits(fold.fitted, labels[fold.fitted], way, strengths) for fold in folds]
    held, found = np.concatenate([fold.held for fold in folds]), []
    truth = labels[held]
    for strength, *fits in zip(strengths, *paths, strict=True):
        by_fold = zip(fits, folds, strict=True)
        totals = np.vstack([fit.totals(corpus.counts[fold.held]) for fit, fold in by_fold])
        scores = best_sharpness(
            totals, truth, corpus.class_weights[truth] * corpus.row_weights[held]
        )
        found.append(Trial(replace(way, strength=strength), *scores, totals))
        if len(found) > 1 and found[-1].loss > found[-2].loss:
            break
    return min(found, key=lambda each: each.loss)


def best_sharpness(
    totals: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """Return the factor on the `totals` that has the least loss, and that loss.

    A weak prior keeps the factor finite where no row is wrong.
    """
    weights = weights / (weights.mean() or 1)

    def loss(log: float) -> float:
        logs = log_softmax(np.exp(log) * totals, axis=1)
        return log**2 / 2 - weights @ logs[np.arange(len(labels)), labels]

    found = minimize_scalar(loss, bounds=_LOG_SHARPNESS, options={"xatol": 1e-3})
    return float(np.exp(found.x)), float(found.fun)

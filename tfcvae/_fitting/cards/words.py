"""Fit cards over the words of a text, and a small network to compare them with."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.decomposition import TruncatedSVD
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import normalize

from tfcvae._errors import InputError, notice
from tfcvae._fitting.cards.candidates import Candidate, FittedCards, class_tree, spread
from tfcvae._fitting.choice import Rival
from tfcvae._fitting.preparation import Prepared
from tfcvae._model.cards.comparison import sides_of
from tfcvae._scorecard.words.corpus import Corpus, TermLimits, WordFit
from tfcvae._scorecard.words.search import Fold, enough, folds_of, search

# Each class has a weight for each word, so many classes get fewer words.
_WEIGHTS_IN_ALL, _FEWEST_WORDS, _MOST_WORDS = 2_000_000, 4_000, 20_000
_RIVAL_WORDS, _RIVAL_WIDTH, _RIVAL_STEPS, _RIVAL_BATCH = 4_000, 64, 600, 128
_TOPICS = 100
_CELLS_WORTH_A_NOTICE = 50_000  # texts times classes


def word_candidate(job: Prepared, dropped: Sequence[str] = ()) -> Candidate:
    schema, settings, every = job.schema, job.settings, job.every
    if settings.increasing or settings.decreasing:
        raise InputError("--increasing and --decreasing name columns of numbers, and this is text.")
    if len(every) * len(schema.classes) > _CELLS_WORTH_A_NOTICE:
        notice("Fitting scorecards, and a small network to compare them with.")
    (column,), labels = schema.text_columns, schema.encode_labels(every.labels)
    texts, model = every.inputs[column.name], settings.word_vectors
    limits = replace(_limits(job), dropped=dropped)
    corpus = Corpus.of(column, texts, job.class_weights, limits, model, every.weights)
    x = corpus.column.weighted(corpus.counts)
    tree = class_tree(word_centres(x, labels, len(schema.classes)), job.positive)
    sides, rows = sides_of(tree), np.arange(len(every))
    train, held = np.split(rows, [len(job.partition.train)])
    folds = [Fold(train, held)] * bool(len(held))
    folds += folds_of(labels[train], job.partition.train.groups)
    found, is_spread = search(corpus, labels, enough(folds)), False

    def fit(rows: np.ndarray) -> WordFit:
        own = labels[rows]
        own = spread(_topics(x[rows]), own, tree.num_classes) if is_spread else own
        return corpus.fit(rows, own, found.way).sharpened(found.sharpness)

    def finished() -> FittedCards:
        column, cards = corpus.finished(fit(rows), sides)
        return FittedCards(replace(schema, shape=(column.stop,), columns=(column,)), tree, cards)

    if not len(held):
        return Candidate(finished)
    tried = [softmax(found.sharpness * found.totals[: len(held)], axis=1)]
    if is_spread := job.repays_pseudo_labels:
        tried.append(softmax(fit(train).totals(corpus.counts[held]), axis=1))
        is_spread = bool(job.held.best_of(tried))
    rival = _small_network(job, corpus, x, labels, Fold(train[labels[train] >= 0], held))
    return Candidate(finished, tried[is_spread], rival)


def word_centres(x: sparse.csr_matrix, labels: np.ndarray, classes: int) -> np.ndarray:
    """Each class's mean text, at length 1: that of a varied class would be near all others."""
    return normalize(np.vstack([x[labels == label].sum(axis=0).A1 for label in range(classes)]))


def _topics(x: sparse.csr_matrix) -> np.ndarray:
    """Where texts on one subject are neighbours, though they share no word."""
    return normalize(TruncatedSVD(min(_TOPICS, *x.shape), random_state=0).fit_transform(x))


def _limits(job: Prepared) -> TermLimits:
    settings, classes = job.settings, len(job.schema.classes)
    words = int(np.clip(_WEIGHTS_IN_ALL // classes, _FEWEST_WORDS, _MOST_WORDS))
    phrases = words // 2 if settings.pairs is None else settings.pairs
    return TermLimits(words, phrases, words // 2, settings.max_terms)


def _small_network(
    job: Prepared, corpus: Corpus, x: sparse.csr_matrix, labels: np.ndarray, fold: Fold
) -> Rival:
    """One hidden layer on the commonest words, at its best on the validation rows.

    Boosted trees, the rival for tables, are both slow and weak on words.
    """
    holders = np.where(corpus.is_phrase, 0, x[fold.fitted].getnnz(axis=0))
    words = int(np.clip(np.count_nonzero(holders), 1, _RIVAL_WORDS))
    x = normalize(x[:, np.argsort(-holders, kind="stable")[:words]])
    network = MLPClassifier(
        (_RIVAL_WIDTH,), batch_size=_RIVAL_BATCH, learning_rate_init=0.01, random_state=0
    )
    classes, random = np.arange(len(job.class_weights)), np.random.default_rng(0)
    steps = min(math.ceil(len(fold.fitted) / _RIVAL_BATCH), _RIVAL_STEPS // 10)
    tried = []
    for _ in range(min(_RIVAL_STEPS // steps, 60)):
        rows = np.resize(random.permutation(fold.fitted), steps * _RIVAL_BATCH)
        weights = job.class_weights[labels[rows]] * corpus.row_weights[rows]
        network.partial_fit(x[rows], labels[rows], classes=classes, sample_weight=weights)
        tried.append(network.predict_proba(x[fold.held]))
        losses = [job.held.brier(each).mean() for each in tried]
        if steps * (len(losses) - 1 - np.argmin(losses)) >= _RIVAL_STEPS // 10:
            break
    return Rival("small_network", "a small network", tried[np.argmin(losses)])

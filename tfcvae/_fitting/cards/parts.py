"""Scorecards over parts of photos: learn the parts, fit the cards, and compare with a probe."""

from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression

from tfcvae._data import Rows, Schema
from tfcvae._data.images.parts import NO_PATCH, Parts, directions
from tfcvae._data.schema.modalities.parts import PartsSchema
from tfcvae._data.spool import Spool, SpooledArray
from tfcvae._errors import InputError
from tfcvae._fitting.cards.candidates import Candidate, FittedCards, class_centres, class_tree
from tfcvae._fitting.cards.columns import cards_for
from tfcvae._fitting.choice import Rival
from tfcvae._fitting.preparation import Prepared
from tfcvae._model.cards.card import Card
from tfcvae._scorecard.parts.cards import fit_part_cards
from tfcvae._scorecard.parts.learning import distinct, learn_parts, made_real
from tfcvae._settings.checks import flag

# Parts are learned from a sample, whose patches wait on disk. The cards see every photo.
_MOST_PHOTOS, _FEWEST_A_CLASS = 2_000, 20


def parts_candidate(job: Prepared) -> Candidate | None:
    """There is none where so many photos are unlabelled that a network should learn from them."""
    train, validation = job.partition.train, job.partition.validation
    for name in ("pairs", "increasing", "decreasing"):
        if getattr(job.settings, name):
            raise InputError(f"{flag(name)} is for a table's columns, not for parts of photos.")
    if job.repays_pseudo_labels and job.settings.splits == "auto":
        return None
    job.schema.adapt_extractor(train.inputs, validation.inputs, job.partition.test.inputs)
    if not len(validation):
        return Candidate(partial(fit_parts, job, train))
    words = "a logistic regression on pooled features, which stands in for a network,"
    rival = Rival("logistic_regression", words, _probed(job))
    probabilities = fit_parts(job, train).probabilities(validation)
    return Candidate(partial(fit_parts, job, job.every), probabilities, rival)


def _probed(job: Prepared) -> np.ndarray:
    """The validation rows' probabilities, under the penalty that suits them best."""
    fitter = job.baselines.same_inputs
    models = (LogisticRegression(C=c, max_iter=200) for c in job.baselines.settings.strengths)
    tried = [fitter.probabilities(fitter.fitted(each), job.partition.validation) for each in models]
    return tried[job.held.best_of(tried)]


def fit_parts(job: Prepared, rows: Rows) -> FittedCards:
    """The result's schema looks for the parts that its cards use, numbered class by class."""
    schema, labels = job.schema, job.schema.encode_labels(rows.labels)
    if (labels < 0).any():
        rows, labels = rows.take(labels >= 0), labels[labels >= 0]
    parts = _learned(schema, rows, labels)
    x = PartsSchema.of(schema, parts).transform(rows.inputs, quiet=True)
    presence, pooled = np.hsplit(x, [len(parts.names)])
    tree = class_tree(class_centres(pooled, labels, len(schema.classes)), job.positive)
    cards = fit_part_cards(
        presence,
        parts.classes,
        labels,
        job.class_weights,
        job.positive,
        job.settings.max_terms,
        rows.weights,
    )
    used = sorted({term.columns[0] for card in cards for term in card.terms}) or [0]
    parts = parts.take(np.array(used))
    parts = replace(parts, numbers=1 + np.arange(len(used)), last_number=len(used))
    schema = PartsSchema.of(schema, parts)
    return FittedCards(schema, tree, cards_for(schema, tree, [_among(c, used) for c in cards]))


def _among(card: Card, used: list[int]) -> Card:
    terms = (replace(term, columns=(used.index(term.columns[0]),)) for term in card.terms)
    return replace(card, terms=tuple(terms))


def _learned(schema: Schema, rows: Rows, labels: np.ndarray) -> Parts:
    random, backbone = np.random.default_rng(0), schema.extractor
    chosen = _sample(labels, _MOST_PHOTOS, random)
    sample, labels, centre = rows.take(chosen), labels[chosen], backbone.mean_patch
    spool = Spool((backbone.side**2, len(centre)), np.float16)
    for batch in backbone.raw_patches(sample.inputs):
        spool.append(directions(batch, centre))
    patches = SpooledArray(spool)
    vectors, owners = learn_parts(patches, labels, random)
    vectors, photos, places = made_real(vectors, owners, patches, labels)
    parts = Parts(
        centre=centre,
        side=backbone.side,
        vectors=vectors,
        numbers=1 + np.arange(len(vectors)),
        classes=owners,
        source_ids=np.where(photos == NO_PATCH, "", sample.ids.astype(str)[photos]),
        source_patches=places,
        erased=vectors[:0],
        last_number=len(vectors),
    )
    return parts.take(distinct(vectors, owners))


def _sample(labels: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """Labelled rows, in order: all, or about `most`, of which the largest classes give up most."""
    order = random.permutation(np.flatnonzero(labels >= 0))
    counts = np.bincount(labels[order])
    by_class = order[np.argsort(labels[order], kind="stable")]
    ranks = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(by_class[ranks <= max(np.sort(ranks)[:most][-1], _FEWEST_A_CLASS - 1)])

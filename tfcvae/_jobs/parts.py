"""Scorecards over parts of photos: learn the parts, fit the cards, and compare with a probe."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from tfcvae._data import Rows, Schema
from tfcvae._data.modalities.parts import PartsSchema
from tfcvae._data.spool import Spool, SpooledArray
from tfcvae._errors import InputError
from tfcvae._jobs.choice import Choice, Contest, Rival
from tfcvae._jobs.scorecards import ScorecardTree, class_centres, class_tree
from tfcvae._scorecard.card import Card
from tfcvae._scorecard.part_cards import MOST_PARTS, fit_part_card
from tfcvae._scorecard.part_learning import distinct, learn_parts, made_real
from tfcvae._scorecard.parts import NO_PATCH, Parts, directions
from tfcvae._scorecard.readout import Readout
from tfcvae._scorecard.scorecards import Scorecards
from tfcvae._settings.checks import flag
from tfcvae._settings.scorecards import SplitSettings
from tfcvae._tree.axis import Tree

# Parts are learned from a sample, whose patches wait on disk. The cards see every photo.
_MOST_PHOTOS, _FEWEST_A_CLASS = 2_000, 20


def choose_parts(contest: Contest) -> Choice:
    schema, train, validation = contest.schema, contest.parts.train, contest.parts.validation
    for name in ("pairs", "increasing", "decreasing"):
        if getattr(contest.settings, name):
            raise InputError(f"{flag(name)} is for a table's columns, not for parts of photos.")
    if contest.repays_pseudo_labels and not contest.is_forced:
        return Choice("network", "Splits test a network, which learns from unlabelled photos too.")

    def fit(rows: Rows) -> ScorecardTree:
        return fit_parts(schema, rows, contest.settings, contest.class_weights)

    schema.adapt_extractor(train.inputs, validation.inputs, contest.parts.test.inputs)
    if not len(validation):
        return contest.unopposed(fit(train))
    words = "a logistic regression on pooled features, which stands in for a network,"
    rival = Rival("logistic_regression", words, _probed(contest))
    return contest.decided(fit(train).probabilities(validation), rival, lambda: fit(contest.every))


def _probed(contest: Contest) -> np.ndarray:
    """The validation rows' probabilities, under the penalty that suits them best."""
    fitter = contest.baselines.same_inputs
    models = (LogisticRegression(C=c, max_iter=200) for c in contest.schema.baseline_strengths)
    tried = (fitter.probabilities(fitter.fitted(each), contest.parts.validation) for each in models)
    return min(tried, key=lambda each: contest.held.brier(each).mean())


def fit_parts(
    schema: Schema, rows: Rows, settings: SplitSettings, class_weights: np.ndarray
) -> ScorecardTree:
    """The result's schema looks for the parts that its cards use, numbered class by class."""
    labels = schema.encode_labels(rows.labels)
    if (labels < 0).any():
        rows, labels = rows.take(labels >= 0), labels[labels >= 0]
    parts = _learned(schema, rows, labels)
    x = PartsSchema.of(schema, parts).transform(rows.inputs, quiet=True)
    presence, pooled = np.hsplit(x, [len(parts.names)])
    tree = class_tree(class_centres(pooled, labels, len(schema.classes)), schema, labels, settings)

    def fit(split: int) -> Card:
        below, right = tree.classes_below(split), tree.classes_below(tree.right[split])
        sides = np.isin(parts.classes, below) * np.where(np.isin(parts.classes, right), 1, -1)
        arrives = np.isin(labels, below)
        own, most = labels[arrives], settings.max_terms or max(MOST_PARTS, 2 * len(below))
        return fit_part_card(
            presence[arrives], sides, np.isin(own, right), class_weights[own], most
        )

    cards = [fit(split) for split in tree.splits]
    used = sorted({term.columns[0] for card in cards for term in card.terms}) or [0]
    parts = parts.take(np.array(used))
    parts = replace(parts, numbers=1 + np.arange(len(used)), last_number=len(used))
    return with_cards(PartsSchema.of(schema, parts), tree, [_among(each, used) for each in cards])


def with_cards(schema: PartsSchema, tree: Tree, cards: Sequence[Card]) -> ScorecardTree:
    scorecards = Scorecards(Readout.of(schema.scales), schema.parts, tuple(cards))
    return ScorecardTree(schema, tree, scorecards)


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

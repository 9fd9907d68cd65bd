"""Fit cards over the columns of a table or an array."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from tfcvae._batches import flattened
from tfcvae._data import Rows, Schema
from tfcvae._data.names import quoted
from tfcvae._data.picking import monotone_columns
from tfcvae._data.rows import effective_weights
from tfcvae._errors import InputError, notice
from tfcvae._fitting.baselines import Baselines
from tfcvae._fitting.cards.bins import as_points_card, with_bins
from tfcvae._fitting.cards.candidates import (
    Candidate,
    FittedCards,
    class_centres,
    class_tree,
    spread,
)
from tfcvae._fitting.choice import Rival
from tfcvae._fitting.preparation import Prepared
from tfcvae._model.cards.card import Card
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.cards.comparison import LEFT, RIGHT, sides_of
from tfcvae._model.cards.readout import Readout, positions_of
from tfcvae._model.cards.text_term import TextTerm
from tfcvae._model.trees.axis import Tree
from tfcvae._scorecard.columns.fit import CardFit, Labelled, fit_card, refit_card
from tfcvae._scorecard.softmax import fit_softmax
from tfcvae._scorecard.words.text_columns import (
    LINE,
    TextFit,
    as_totals,
    fit_texts,
    on_line,
    with_texts,
)
from tfcvae._settings.scorecards import SplitSettings

_CELLS_WORTH_A_NOTICE = 2_000_000


def column_candidate(job: Prepared) -> Candidate:
    train, validation = job.partition.train, job.partition.validation
    if math.prod(train.inputs.shape) * len(job.schema.classes) > _CELLS_WORTH_A_NOTICE:
        notice("Fitting scorecards, and boosted trees to compare them with.")

    def refit(pseudo_labels: bool = False) -> FittedCards:
        return searched(job, ColumnProblem.of(job, job.every, pseudo_labels), job.every)

    if not len(validation):
        return Candidate(refit)
    ways = [False, True] if job.repays_pseudo_labels else [False]
    tried: list[np.ndarray] = []
    for way in reversed(ways):  # The rival gets the texts of the last, which has real labels alone.
        problem = ColumnProblem.of(job, train, way)
        tried.insert(0, searched(job, problem, train).probabilities(validation))
    words, best = "boosted trees, which stand in for a network,", job.held.best_of(tried)
    rival = Rival("boosted_trees", words, _boosted(job, problem.texts))
    return Candidate(partial(refit, ways[best]), tried[best], rival)


@dataclass(frozen=True, eq=False)
class ColumnProblem:
    """Some rows, in the form in which each card's fit takes them. Nothing in a fit is random."""

    schema: Schema
    tree: Tree
    positions: np.ndarray
    labels: np.ndarray  # −1 for a row that takes no part
    class_weights: np.ndarray
    monotone: Mapping[int, int]
    texts: Sequence[TextFit]
    row_weights: np.ndarray | None = None

    @classmethod
    def of(cls, job: Prepared, rows: Rows, pseudo_labels: bool) -> "ColumnProblem":
        """The schema's knots, and all else in it, come from these rows."""
        schema, weights = job.schema.for_scorecards(rows.inputs), job.class_weights
        monotone = monotone_signs(schema, job.settings)
        x = flattened(schema.transform(rows.inputs, quiet=True))
        labels = schema.encode_labels(rows.labels)
        tree = class_tree(class_centres(x, labels, len(weights)), job.positive)
        labels = spread(x, labels, len(weights)) if pseudo_labels else labels
        positions = Readout.of(schema.scales).positions(x)
        del x
        texts = fit_texts(
            schema, rows, labels, card_sides(tree), weights, job.settings.word_vectors
        )
        return cls(schema, tree, positions, labels, weights, monotone, texts, rows.weights)

    def in_bins(self, card: Card, rows: Rows, most: int) -> FittedCards:
        """Choose bins that follow the curves of `card`, and fit their points under its constraints.

        That fit leaves some neighbours with about the same points, so a second round merges those.
        """
        known, problem = self.labels >= 0, self
        weights = effective_weights(rows.stands_for[known] * self.class_weights[self.labels[known]])
        for _ in range(2):
            schema, terms = with_bins(
                problem.schema, card, rows.inputs[known], problem.positions[known], weights, most
            )
            problem = replace(self, schema=schema, positions=positions_of(schema, rows))
            fitted = problem.fitted([partial(refit_card, terms)])
            (card,) = cast(ColumnCards, fitted.cards).cards
        return fitted

    def fitted(self, fits: Sequence[Callable[..., CardFit]]) -> FittedCards:
        """`fits` has a function like `fit_card` for each card."""
        # A card sees a text as a number with a rising line and no pairs, so its words still add up.
        lines, known = {text.place: 1 for text in self.texts}, self.labels >= 0
        axes = [LINE if at in lines else scale.axis for at, scale in enumerate(self.schema.scales)]
        labels, sides, is_alone = self.labels[known], card_sides(self.tree), len(fits) == 1
        # Where there are several cards, `fit_softmax` brings in the class weights.
        emphasis = self.class_weights[labels] if is_alone else None
        weights = None if self.row_weights is None else self.row_weights[known]

        def fit(card: int) -> tuple[Card, np.ndarray]:
            at = self.positions[known]
            for text in self.texts:
                at[:, text.place] = on_line(text.held_odds(card, known))
            is_own, monotone = sides[card, labels] == RIGHT, {**self.monotone, **lines}
            found = fits[card](at, axes, Labelled(is_own, weights, emphasis), monotone=monotone)
            return found.card, np.empty(0) if is_alone else found.left_out_totals()

        # The matrices are too small to share among threads, so the cards are shared instead.
        with threadpool_limits(1):
            found = Parallel(-1, backend="threading")(map(delayed(fit), range(len(fits))))
        cards, totals = zip(*found, strict=True)
        if not is_alone:
            is_blank = np.array([not card.terms for card in cards])
            totals_by_row = np.column_stack(totals)
            factor, offsets = fit_softmax(
                totals_by_row, labels, self.class_weights, is_blank, weights
            )
            cards = tuple(map(Card.scaled, cards, [factor] * len(cards), offsets.tolist()))
        return self._with_texts(cards)

    def _with_texts(self, cards: Sequence[Card]) -> FittedCards:
        """Each text's line leaves the cards, and becomes a term of its own."""
        schema, places = with_texts(self.schema, self.texts), {text.place for text in self.texts}
        known = self.labels >= 0
        texts = (text.term(schema.columns[text.place].start, cards, known) for text in self.texts)
        others = (
            replace(card, terms=tuple(term for term in card.terms if term.columns[0] not in places))
            for card in cards
        )
        return FittedCards(schema, self.tree, cards_for(schema, self.tree, [*others], [*texts]))


def searched(job: Prepared, problem: ColumnProblem, rows: Rows) -> FittedCards:
    """The cards whose terms the evidence chooses. `rows` are those of the `problem`."""
    settings, bins = job.settings, job.settings.most_bins
    pairs = 0 if bins and settings.pairs is None else settings.pairs
    fit = partial(fit_card, pairs=pairs, max_terms=settings.max_terms)
    fitted = problem.fitted([fit] * len(card_sides(problem.tree)))
    if bins:
        fitted = problem.in_bins(cast(ColumnCards, fitted.cards).cards[0], rows, bins)
    return finished(job, fitted, rows)


def finished(job: Prepared, fitted: FittedCards, rows: Rows) -> FittedCards:
    """A card of bins gets any whole points, and the rates of these rows. Others don't change."""
    if not job.settings.most_bins:
        return fitted
    assert job.positive is not None
    cards, scale = cast(ColumnCards, fitted.cards), job.settings.score_scale
    return replace(fitted, cards=as_points_card(cards, fitted.schema, rows, job.positive, scale))


def cards_for(
    schema: Schema, tree: Tree, cards: Sequence[Card], texts: Sequence[TextTerm] = ()
) -> ColumnCards:
    readout, names = Readout.of(schema.scales), tuple(scale.name for scale in schema.scales)
    return ColumnCards(readout, names, tuple(cards), tuple(texts), sides=sides_of(tree))


def card_sides(tree: Tree) -> np.ndarray:
    """(cards, classes): `RIGHT` for the class that a card speaks for, and `LEFT` for the others."""
    if tree.num_classes == 2:
        return sides_of(tree)
    return np.where(np.eye(tree.num_classes, dtype=bool), RIGHT, LEFT)


def monotone_signs(schema: Schema, settings: SplitSettings) -> dict[int, int]:
    """For each constrained column, +1 if it is increasing and −1 if it is decreasing."""
    names = [scale.name for scale in schema.scales]
    monotone = monotone_columns(names, settings.increasing, settings.decreasing)
    if monotone and len(schema.classes) > 2:
        raise InputError(
            f"--increasing and --decreasing need two classes, and there are {len(schema.classes)}. "
            "With more, a class's probability depends on several cards. Merge the others into one."
        )
    if texts := [each.name for each in schema.text_columns if names.index(each.name) in monotone]:
        raise InputError(
            f"Column {quoted(texts[0])} is text, so it can't be increasing or decreasing. Name a "
            "column of numbers or dates."
        )
    return monotone


def _boosted(job: Prepared, texts: Sequence[TextFit]) -> np.ndarray:
    """The validation rows' probabilities. Trees are poor at words, so they get their totals."""
    partition = job.partition
    if not texts:
        return job.baselines.boosted_probabilities(partition.validation)
    train, held = (
        as_totals(partition.train, texts, held=True),
        as_totals(partition.validation, texts),
    )
    schema = job.schema.fitted(train.inputs, bins=0)
    baselines = Baselines(schema, replace(partition, train=train), job.class_weights)
    return baselines.boosted_probabilities(held)

"""Fit the scorecards of a whole tree to a job's rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from tfcvae._batches import flattened
from tfcvae._data import Rows, Schema
from tfcvae._data.names import quoted
from tfcvae._data.picking import monotone_columns
from tfcvae._errors import InputError
from tfcvae._jobs.text_columns import LINE, TextFit, fit_texts, on_line, with_texts
from tfcvae._predictor.head import Head
from tfcvae._scorecard.card import Card
from tfcvae._scorecard.cards import Cards
from tfcvae._scorecard.fit import fit_card
from tfcvae._scorecard.readout import Readout
from tfcvae._scorecard.scorecards import Scorecards, probit_of_odds
from tfcvae._scorecard.words import sides_of
from tfcvae._settings.scorecards import SplitSettings
from tfcvae._tree.axis import Tree
from tfcvae._tree.calibration import UNCALIBRATED
from tfcvae._tree.graph import Graph, spread_labels, surest
from tfcvae._tree.hierarchy import build_hierarchy

_MOST_NODES = 10_000
_TRUSTED = 0.8  # the share of the unlabelled rows that get a pseudo-label


@dataclass(frozen=True)
class ScorecardTree:
    """A classifier by itself: a tree with a leaf a class, and a card for each split."""

    schema: Schema
    tree: Tree
    scorecards: Cards
    texts: Sequence[TextFit] = ()  # of a table that has some

    def probabilities(self, rows: Rows) -> np.ndarray:
        x = self.schema.transform(rows.inputs, quiet=True)
        mean = probit_of_odds(self.scorecards.split_odds(x))
        return Head(self.tree, UNCALIBRATED).probabilities(mean, np.ones_like(mean))


def fit_scorecards(
    schema: Schema,
    rows: Rows,
    settings: SplitSettings,
    class_weights: np.ndarray,
    *,
    pseudo_labels: bool = False,
) -> ScorecardTree:
    """The result's schema has knots, and all else, from these rows. Nothing in it is random."""
    schema = schema.for_scorecards(rows.inputs)
    monotone = _monotone(schema, settings)
    x = flattened(schema.transform(rows.inputs, quiet=True))
    labels = schema.encode_labels(rows.labels)
    tree = class_tree(class_centres(x, labels, len(schema.classes)), schema, labels, settings)
    if pseudo_labels:
        labels = spread(x, labels, tree.num_classes)
    positions = Scorecards(Readout.of(schema.scales), (), ()).positions(x)
    del x
    texts = fit_texts(schema, rows, labels, sides_of(tree), class_weights, settings.word_vectors)
    fits = [partial(fit_card, pairs=settings.pairs, max_terms=settings.max_terms)] * len(
        tree.splits
    )
    return fit_each_split(fits, schema, tree, positions, labels, class_weights, monotone, texts)


def fit_each_split(
    fits: Sequence[Callable[..., Card]],
    schema: Schema,
    tree: Tree,
    positions: np.ndarray,
    labels: np.ndarray,
    class_weights: np.ndarray,
    monotone: Mapping[int, int],
    texts: Sequence[TextFit],
) -> ScorecardTree:
    """`fits` has a function like `fit_card` for each dimension that the tree tests."""
    # To a card, a text is a number with a rising line and no pairs, so that its words still add up.
    lines = {text.place: 1 for text in texts}
    axes = [LINE if place in lines else scale.axis for place, scale in enumerate(schema.scales)]
    splits = tree.splits[np.argsort(tree.dim[tree.splits])]
    below = [np.isin(labels, tree.classes_below(split)) for split in splits]

    def fit(dim: int) -> Card:
        own, at = labels[below[dim]], positions[below[dim]]
        for text in texts:
            at[:, text.place] = on_line(text.held_odds(dim, below[dim]))
        is_right = np.isin(own, tree.classes_below(tree.right[splits[dim]]))
        return fits[dim](at, axes, is_right, class_weights[own], monotone={**monotone, **lines})

    # The matrices are too small to share among threads, so the splits are shared instead.
    with threadpool_limits(1):
        cards = Parallel(-1, backend="threading")(map(delayed(fit), range(len(splits))))
    schema = with_texts(schema, texts)
    terms = tuple(text.term(schema.columns[text.place].start, cards, below) for text in texts)
    cards = tuple(
        replace(card, terms=tuple(term for term in card.terms if term.columns[0] not in lines))
        for card in cards
    )
    readout, names = Readout.of(schema.scales), tuple(scale.name for scale in schema.scales)
    return ScorecardTree(schema, tree, Scorecards(readout, names, cards, terms), texts)


def _monotone(schema: Schema, settings: SplitSettings) -> dict[int, int]:
    names = [scale.name for scale in schema.scales]
    monotone = monotone_columns(names, settings.increasing, settings.decreasing)
    if monotone and len(schema.classes) > 2:
        raise InputError(
            f"--increasing and --decreasing need two classes, and there are {len(schema.classes)}. "
            "With more, a class's probability depends on several splits. Merge the others into one."
        )
    if texts := [each.name for each in schema.text_columns if names.index(each.name) in monotone]:
        raise InputError(
            f"Column {quoted(texts[0])} is text, so it can't be increasing or decreasing. Name a "
            "column of numbers or dates."
        )
    return monotone


def positive_class(schema: Schema, labels: np.ndarray, settings: SplitSettings) -> int:
    """The class that `--positive` names, or else the rarest."""
    if settings.positive is not None:
        return schema.class_index(settings.positive)
    rows = np.bincount(labels[labels >= 0], minlength=len(schema.classes))
    return int(np.flatnonzero(rows == rows.min())[-1])


def class_centres(x: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    return np.stack([x[labels == label].mean(axis=0, dtype=float) for label in range(classes)])


def class_tree(
    centres: np.ndarray, schema: Schema, labels: np.ndarray, settings: SplitSettings
) -> Tree:
    """Split `k` tests dimension `k` at 0. Of two classes, the positive one is on the right."""
    classes = len(schema.classes)
    tree, _ = build_hierarchy(centres, classes - 1)
    if classes == 2 and tree.label[tree.right[0]] != positive_class(schema, labels, settings):
        return replace(tree, value=tree.value[:, ::-1])
    return tree


def spread(x: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """The labels, with the surest of those that spread to unlabelled rows from their neighbours."""
    known, unknown = np.flatnonzero(labels >= 0), np.flatnonzero(labels < 0)
    nodes = [each[:: len(each) * 2 // _MOST_NODES + 1] for each in (known, unknown)]
    scores = spread_labels(Graph.of(x, np.concatenate(nodes)), labels, classes)
    return np.where(labels >= 0, labels, surest(scores, _TRUSTED))

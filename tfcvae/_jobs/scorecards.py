"""Fit the scorecards of a whole tree to a job's rows."""

from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from tfcvae._batches import RowArray, flattened
from tfcvae._data import Rows, Schema
from tfcvae._data.picking import monotone_columns
from tfcvae._errors import InputError
from tfcvae._predictor.head import Head
from tfcvae._scorecard.card import Card
from tfcvae._scorecard.cards import Cards
from tfcvae._scorecard.fit import fit_card
from tfcvae._scorecard.readout import Readout
from tfcvae._scorecard.scorecards import Scorecards, probit_of_odds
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
    scales = schema.scales
    names = tuple(scale.name for scale in scales)
    monotone = monotone_columns(names, settings.increasing, settings.decreasing)
    if monotone and len(schema.classes) > 2:
        raise InputError(
            f"--increasing and --decreasing need two classes, and there are {len(schema.classes)}. "
            "With more, a class's probability depends on several splits. Merge the others into one."
        )
    x = flattened(schema.transform(rows.inputs, quiet=True))
    labels = schema.encode_labels(rows.labels)
    tree = class_tree(class_centres(x, labels, len(schema.classes)), schema, labels, settings)
    if pseudo_labels:
        labels = spread(x, labels, tree.num_classes)
    empty = Scorecards(Readout.of(scales), names, ())
    positions, axes = empty.positions(x), [scale.axis for scale in scales]
    del x

    def fit(split: int) -> Card:
        below = np.isin(labels, tree.classes_below(split))
        own = labels[below]
        return fit_card(
            positions if below.all() else positions[below],
            axes,
            np.isin(own, tree.classes_below(tree.right[split])),
            class_weights[own],
            pairs=settings.pairs,
            max_terms=settings.max_terms,
            monotone=monotone,
        )

    # The matrices are too small to share among threads, so the splits are shared instead.
    with threadpool_limits(1):
        cards = Parallel(-1, backend="threading")(map(delayed(fit), tree.splits))
    return ScorecardTree(schema, tree, replace(empty, cards=tuple(cards)))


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


def spread(x: RowArray, labels: np.ndarray, classes: int) -> np.ndarray:
    """The labels, with the surest of those that spread to unlabelled rows from their neighbours."""
    known, unknown = np.flatnonzero(labels >= 0), np.flatnonzero(labels < 0)
    nodes = [each[:: len(each) * 2 // _MOST_NODES + 1] for each in (known, unknown)]
    scores = spread_labels(Graph.of(x, np.concatenate(nodes)), labels, classes)
    return np.where(labels >= 0, labels, surest(scores, _TRUSTED))

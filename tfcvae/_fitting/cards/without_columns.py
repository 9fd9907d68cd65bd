"""Fit cards over columns again, without some of their terms."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tfcvae._batches import flattened
from tfcvae._fitting.cards.candidates import FittedCards, spread
from tfcvae._fitting.cards.columns import ColumnProblem, card_sides, finished, monotone_signs
from tfcvae._fitting.preparation import Prepared
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.cards.comparison import RIGHT
from tfcvae._model.cards.readout import Readout
from tfcvae._model.trees.axis import NONE, Tree
from tfcvae._scorecard.columns.fit import refit_card
from tfcvae._scorecard.words.text_columns import fit_texts


def refitted(job: Prepared, tree: Tree, old: ColumnCards, dropped: Sequence[str]) -> FittedCards:
    """A column takes its pairs with it. No new term comes in."""
    schema, tree = job.schema, between_classes(tree)
    names, sides, fits = [scale.name for scale in schema.scales], card_sides(tree), []
    for own in sides == RIGHT:
        kept = old.terms_for(np.flatnonzero(own), without=dropped)
        fits.append(partial(refit_card, [tuple(map(names.index, term)) for term in kept]))
    rows, weights = job.every, job.class_weights
    x, labels = (
        flattened(schema.transform(rows.inputs, quiet=True)),
        schema.encode_labels(rows.labels),
    )
    # The old cards had pseudo-labels if they were fitted on more rows than have a label.
    fitted_on = max((term.rows.sum() for card in old.cards for term in card.terms), default=0)
    if (labels < 0).any() and fitted_on > np.sum(labels >= 0) + 0.5:
        labels = spread(x, labels, len(weights))
    positions, monotone = (
        Readout.of(schema.scales).positions(x),
        monotone_signs(schema, job.settings),
    )
    texts = fit_texts(schema, rows, labels, sides, weights, job.settings.word_vectors, dropped)
    problem = ColumnProblem(schema, tree, positions, labels, weights, monotone, texts, rows.weights)
    return finished(job, problem.fitted(fits), rows)


def between_classes(tree: Tree) -> Tree:
    """The tree without a cut-off, and without a stored network's splits between kinds."""
    is_split = np.array([len(tree.classes_below(node)) > 1 for node in range(len(tree.left))])
    kept = np.flatnonzero(np.r_[True, is_split[tree.parent[1:]]])
    is_split, labels = is_split[kept], [tree.classes_below(node)[0] for node in kept.tolist()]
    left, right = (
        np.where(is_split, np.searchsorted(kept, side[kept]), NONE)
        for side in (tree.left, tree.right)
    )
    dim, value = np.where(is_split, tree.dim[kept], NONE), np.eye(tree.num_classes)[labels]
    return Tree(left, right, dim, np.zeros(len(kept), np.float32), value, tree.counts[kept])

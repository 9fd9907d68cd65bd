"""Count the training rows that arrive at each node of a predictor's tree."""

from dataclasses import replace

import numpy as np

from tfcvae._data import Rows, Schema
from tfcvae._model.predictor import Predictor
from tfcvae._model.trees.axis import Tree

_ROWS_AT_ONCE = 4096


def counted_tree(predictor: Predictor, schema: Schema, train: Rows) -> Tree:
    """The predictor's tree, with the `counts` of these rows. Rows with no label aren't counted."""
    tree, labels = predictor.tree, schema.encode_labels(train.labels)
    arrivals, known = np.zeros(tree.counts.shape), np.flatnonzero(labels >= 0)
    weights = train.stands_for / train.stands_for.mean()
    for rows in np.split(known, range(_ROWS_AT_ONCE, len(known), _ROWS_AT_ONCE)):
        leaves = predictor.decide(schema.transform(train.take(rows).inputs, quiet=True)).leaves
        np.add.at(arrivals, (leaves, labels[rows]), weights[rows])
    return replace(tree, counts=tree.below @ arrivals[tree.leaves])

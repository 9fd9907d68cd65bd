"""Choose a cut-off, and give it to a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tfcvae._data import Rows, Schema
from tfcvae._explain.background import sample_of
from tfcvae._settings.edits import check_threshold

if TYPE_CHECKING:
    from tfcvae._cvae.cvae import CVAE

_IMAGINED_ROWS = 256


def cheapest_threshold(costs: Sequence[float], positive: int, class_weights: np.ndarray) -> float:
    """Where both answers cost the same on average (Elkan, 2001). No row is consulted.

    Class weights multiplied the model's odds, so they multiply the cut-off's too.
    """
    false_positive, false_negative = np.divide(costs, max(costs))
    against = false_positive * class_weights[positive]
    threshold = float(against / (against + false_negative * class_weights[1 - positive]))
    check_threshold(threshold, "These --costs give a cut-off of")
    return threshold


def set_cutoff(
    model: "CVAE", schema: Schema, positive: int, probability: float, train: Rows | None
) -> None:
    """With the `train` rows, the tree's counts follow it."""
    if train is None:
        imagined = model.sample(_IMAGINED_ROWS, seed=0)
        scale = model.posterior(imagined)[1].numpy()
        model.cutoff = model.head.cut(positive, probability, np.median(scale, 0)).tree.cutoff
        return
    sample = sample_of(train.take(schema.encode_labels(train.labels) >= 0), schema, len(train))
    mean, scale = model.encode(schema.transform(sample.inputs, quiet=True))
    head = model.head.cut(positive, probability, np.median(scale, axis=0))
    tree, labels = head.tree, schema.encode_labels(sample.labels)
    arrivals = np.zeros_like(tree.counts, dtype=float)
    np.add.at(arrivals, (head.leaves(mean, scale), labels), 1)
    arrivals *= tree.counts[0] / arrivals.sum(axis=0).clip(1)
    model.ddt.set_tree(replace(tree, counts=tree.below @ arrivals[tree.leaves]))
    model.cutoff = tree.cutoff

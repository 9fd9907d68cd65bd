"""Choose a cut-off, and give it to a model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tfcvae._data import Rows, Schema
from tfcvae._explain.background import sample_of
from tfcvae._fitting.counting import counted_tree
from tfcvae._model.card_tree import CardTree
from tfcvae._model.predictor import Predictor
from tfcvae._settings.edits import check_threshold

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


def with_cutoff(
    predictor: Predictor, schema: Schema, positive: int, probability: float, train: Rows | None
) -> Predictor:
    """The model with this cut-off. With the `train` rows, its tree's counts follow.

    A C+VAE's Keras model is changed in place.
    """
    if isinstance(predictor, CardTree):
        cut = predictor.cut(positive, probability)
        return cut if train is None else cut.with_tree(counted_tree(cut, schema, train))
    from tfcvae._cvae.predictor import KerasPredictor

    model = predictor.in_keras()
    if train is None:
        scale = model.posterior(model.sample(_IMAGINED_ROWS, seed=0))[1].numpy()
    else:
        scale = model.encode(schema.transform(sample_of(train, schema).inputs, quiet=True))[1]
    model.cutoff = model.head.cut(positive, probability, np.median(scale, axis=0)).tree.cutoff
    if train is not None:
        counts = counted_tree(KerasPredictor(model), schema, train).counts
        model.ddt.set_tree(replace(model.tree, counts=counts))
    return KerasPredictor(model, predictor.cards)

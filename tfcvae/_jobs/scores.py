"""How well a classifier does on labelled rows."""

from typing import TYPE_CHECKING

import numpy as np

from tfcvae._data import Rows, Schema
from tfcvae._tree.errors import scores_of

if TYPE_CHECKING:
    from tfcvae._cvae.cvae import CVAE


def score(
    model: "CVAE", schema: Schema, rows: Rows, *, likelihood_samples: int = 0
) -> dict[str, object]:
    """The tree's size and its scores, for `train` and `evaluate`. Clusters have no error."""
    head, classes = model.head, len(schema.classes)
    size = {
        "classes": list(schema.classes),
        "leaves": len(head.tree.leaves),
        "depth": head.tree.depth,
        "dims_used": head.tree.dims_used,
        "exact": bool(model.card_count) and head.tree.dims_used == [*range(model.card_count)],
    }
    unscored = scores_of(np.zeros((0, classes)), np.zeros(0, int))
    if not len(rows):
        return {**size, **unscored, "elbo": None}
    x = schema.transform(rows.inputs)
    posterior = model.encode(x)
    probabilities, predicted = head.probabilities(*posterior), head.labels(*posterior)
    if schema.clusters:
        labels = predicted
        sizes = np.bincount(labels, minlength=classes).tolist()
        scores = {**size, **unscored, "examples": len(rows), "sizes": sizes}
    else:
        labels = schema.encode_labels(rows.labels)
        scores = {**size, **scores_of(probabilities, labels, predicted)}
    scores["elbo"] = float(model.elbo(x, labels).mean())
    if likelihood_samples:
        scores["log_likelihood"] = float(model.log_likelihood(x, samples=likelihood_samples).mean())
    return scores

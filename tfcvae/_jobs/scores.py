"""How well a classifier does on labelled rows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tfcvae._data import Rows, Schema
from tfcvae._tree.errors import error_rates

if TYPE_CHECKING:
    from tfcvae._cvae.cvae import CVAE


def score(
    model: "CVAE", schema: Schema, rows: Rows, *, likelihood_samples: int = 0
) -> dict[str, Any]:
    """The tree's size and its scores, for `train` and `evaluate`. Clusters have no error."""
    tree, classes = model.tree, len(schema.classes)
    size = {
        "classes": list(schema.classes),
        "leaves": len(tree.leaves),
        "depth": tree.depth,
        "dims_used": tree.dims_used,
    }
    unscored = error_rates(np.zeros(0, int), np.zeros(0, int), classes)
    if not len(rows):
        return {**size, **unscored, "elbo": None}
    x = schema.transform(rows.inputs)
    labels = predicted = tree.predict(model.encode(x)[0])
    if schema.clusters:
        sizes = np.bincount(predicted, minlength=classes).tolist()
        scores = {**size, **unscored, "examples": len(rows), "sizes": sizes}
    else:
        labels = schema.encode_labels(rows.labels)
        scores = {**size, **error_rates(labels, predicted, classes)}
    scores["elbo"] = float(model.elbo(x, labels).mean())
    if likelihood_samples:
        scores["log_likelihood"] = float(model.log_likelihood(x, samples=likelihood_samples).mean())
    return scores

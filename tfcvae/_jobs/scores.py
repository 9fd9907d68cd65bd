"""How well a classifier does on labelled rows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tfcvae._data import Rows, Schema

if TYPE_CHECKING:
    from tfcvae._cvae.cvae import CVAE


def error_rates(labels: np.ndarray, predicted: np.ndarray, num_classes: int) -> dict[str, Any]:
    """`confusion` has a row a true class. A class with no rows has no recall."""
    confusion = np.zeros((num_classes, num_classes), int)
    np.add.at(confusion, (labels, predicted), 1)
    rows, right = confusion.sum(axis=1), confusion.diagonal()
    recall = [
        float(hits / total) if total else None for hits, total in zip(right, rows, strict=True)
    ]
    known = [value for value in recall if value is not None]
    return {
        "examples": len(labels),
        "error": float(np.mean(labels != predicted)) if known else None,
        "balanced_error": 1 - float(np.mean(known)) if known else None,
        "recall": recall,
        "confusion": confusion.tolist(),
    }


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

"""A classifier's error rates, as a run records them and its page shows them."""

from typing import Any

import numpy as np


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

"""Plain models on a table's columns or a backbone's features: does the C+VAE earn its keep?"""

import warnings
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from tfcvae._data import Rows, hold_out
from tfcvae._jobs.preparation import Prepared
from tfcvae._tree.errors import error_rates

# They are a courtesy, and must not take longer than the training did.
_MAX_CELLS = 20_000_000


def baseline_scores(job: Prepared) -> dict[str, dict[str, Any]]:
    """Test scores of a decision tree and a logistic regression, each tuned on validation rows."""
    strengths = job.schema.baseline_strengths
    if not strengths or job.schema.clusters or not len(job.parts.test):
        return {}
    columns = PlainColumns(job)
    shared = {"class_weight": "balanced" if columns.balanced else None, "random_state": 0}
    trees = [DecisionTreeClassifier(min_samples_leaf=rows, **shared) for rows in (1, 5, 50)]
    linear = [LogisticRegression(C=c, max_iter=200, **shared) for c in strengths]
    tree = columns.best_of(trees)
    return {
        "decision_tree": {**columns.test_scores(tree), "leaves": int(tree.get_n_leaves())},
        "logistic_regression": columns.test_scores(columns.best_of(linear)),
    }


class PlainColumns:
    """A job's split as scikit-learn takes it: standardised numbers, one-hot categories, tf-idf."""

    def __init__(self, job: Prepared) -> None:
        parts = job.parts
        self.balanced = job.settings.class_weight == "balanced"
        self.schema = job.schema.fitted(parts.train.inputs, bins=0)
        known = parts.train.take(self.schema.encode_labels(parts.train.labels) >= 0)
        spare = 1 - self.schema.affordable_rows(_MAX_CELLS) / len(known)
        if spare > 0:
            known = known.take(hold_out(known.labels, None, spare, seed=0)[0])
        self.train, self.test = self._arrays(known), self._arrays(parts.test)
        self.validation = self._arrays(parts.validation) if len(parts.validation) else None

    def _arrays(self, rows: Rows) -> tuple[Any, np.ndarray]:
        x = self.schema.transform(rows.inputs, quiet=True)
        if len(x.shape) > 2:
            x = np.reshape(x, (len(rows), -1)) / np.float32(255 if x.dtype == np.uint8 else 1)
        return x, self.schema.encode_labels(rows.labels)

    def _rates(self, model: Any, x: Any, labels: np.ndarray) -> dict[str, Any]:
        return error_rates(labels, model.predict(x), len(self.schema.classes))

    def best_of(self, models: list[Any]) -> Any:
        with warnings.catch_warnings(action="ignore"):  # of convergence, and of rare classes
            fitted = [model.fit(*self.train) for model in models]
        if (validation := self.validation) is None:
            return fitted[0]
        key = "balanced_error" if self.balanced else "error"
        return min(fitted, key=lambda model: self._rates(model, *validation)[key])

    def test_scores(self, model: Any) -> dict[str, Any]:
        rates = self._rates(model, *self.test)
        return {key: rates[key] for key in ("error", "balanced_error", "recall")}

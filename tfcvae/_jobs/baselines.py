"""Plain models on a table's columns or a backbone's features: does the C+VAE earn its keep?"""

import warnings
from functools import cached_property

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from tfcvae._batches import RowArray
from tfcvae._data import Rows, Schema, Split, hold_out
from tfcvae._tree.errors import scores_of

# They are a courtesy, and must not take longer than the training did.
_MAX_CELLS = 20_000_000
_MOST_BOOSTED_TREES = 3_000
_CELLS_THAT_REPAY_THREADS = 1_000_000
_SHOWN = ("error", "balanced_error", "recall", "log_loss", "auc")


class Baselines:
    """They take standardised numbers, one-hot categories or tf-idf. Each is fitted once."""

    def __init__(self, schema: Schema, parts: Split, class_weights: np.ndarray) -> None:
        self._given, self._parts, self._class_weights = schema, parts, class_weights

    def test_scores(self) -> dict[str, dict[str, object]]:
        """The tree and the logistic regression are each tuned on validation rows."""
        strengths = self._given.baseline_strengths
        if not strengths or self._given.clusters or not len(self._parts.test):
            return {}
        trees = [DecisionTreeClassifier(min_samples_leaf=n, random_state=0) for n in (1, 5, 50)]
        tree = self.best_of(trees)
        linear = self.best_of([LogisticRegression(C=c, max_iter=200) for c in strengths])
        found = {
            "decision_tree": {**self.scores(tree), "leaves": int(tree.get_n_leaves())},
            "logistic_regression": self.scores(linear),
        }
        if self._given.scorecard_obstacle(self._parts.train.inputs):  # Too wide for boosting.
            return found
        return {**found, "boosted_trees": self.scores(self._boosted)}

    def boosted_probabilities(self, rows: Rows) -> np.ndarray:
        return self._boosted.predict_proba(self.arrays(rows)[0])

    @cached_property
    def _boosted(self) -> HistGradientBoostingClassifier:
        """scikit-learn's defaults, with a penalty that keeps rare classes from diverging."""
        rounds = int(np.clip(_MOST_BOOSTED_TREES // len(self._class_weights), 10, 100))
        model = HistGradientBoostingClassifier(
            max_iter=rounds, l2_regularization=1, early_stopping=False, random_state=0
        )
        is_small = np.prod(self.train[0].shape) < _CELLS_THAT_REPAY_THREADS
        with threadpool_limits(1 if is_small else None, "openmp"):
            return self._fitted(model)

    @cached_property
    def _schema(self) -> Schema:
        return self._given.fitted(self._parts.train.inputs, bins=0)

    @cached_property
    def train(self) -> tuple[RowArray, np.ndarray]:
        rows = self._parts.train
        known = rows.take(self._schema.encode_labels(rows.labels) >= 0)
        if (spare := 1 - self._schema.affordable_rows(_MAX_CELLS) / len(known)) > 0:
            known = known.take(hold_out(known.labels, None, spare, seed=0)[0])
        return self.arrays(known)

    def arrays(self, rows: Rows) -> tuple[RowArray, np.ndarray]:
        x = self._schema.transform(rows.inputs, quiet=True)
        if len(x.shape) > 2:
            x = np.reshape(x, (len(rows), -1)) / np.float32(255 if x.dtype == np.uint8 else 1)
        return x, self._schema.encode_labels(rows.labels)

    def _fitted(self, model: ClassifierMixin) -> ClassifierMixin:
        x, labels = self.train
        weights = self._class_weights[labels] if np.ptp(self._class_weights) else None
        with warnings.catch_warnings(action="ignore"):  # of convergence, and of rare classes
            return model.fit(x, labels, sample_weight=weights)

    def best_of(self, models: list[ClassifierMixin]) -> ClassifierMixin:
        if not len(self._parts.validation):
            return self._fitted(models[0])
        x, labels = self.arrays(self._parts.validation)
        weights = self._class_weights[labels]
        return min(map(self._fitted, models), key=lambda m: weights @ (m.predict(x) != labels))

    def scores(self, model: ClassifierMixin) -> dict[str, object]:
        """On the test rows."""
        x, labels = self.arrays(self._parts.test)
        found = scores_of(model.predict_proba(x), labels)
        return {key: found[key] for key in _SHOWN if key in found}

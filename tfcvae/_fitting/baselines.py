"""Plain models on the model's own inputs: does the C+VAE earn its keep?"""

import math
import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import ThreadpoolController

from tfcvae._batches import RowArray, flattened
from tfcvae._data import Partition, Rows, Schema, hold_out
from tfcvae._data.rows import effective_weights
from tfcvae._data.schema.modalities.images import holds_photos
from tfcvae._fitting.baseline_settings import baseline_settings
from tfcvae._model.judge import Judge
from tfcvae._settings.training import Settings
from tfcvae._validate.metrics import log_losses, scores_of

# They are a courtesy, and must not take longer than the training did.
_MAX_CELLS = 20_000_000
_MOST_BOOSTED_TREES = 3_000
_CELLS_THAT_REPAY_THREADS = 1_000_000
_THREADS = ThreadpoolController()
_CELLS_A_BATCH = 2**23
_SHOWN = ("error", "balanced_error", "recall", "log_loss", "auc")
_FOR_RAMPS = (0.03,)  # A regression on ramps has many more weights, so may want a firmer penalty.


class Baselines:
    """They take the network's tensor, a backbone's pooled features, or pixels."""

    def __init__(
        self,
        schema: Schema,
        partition: Partition,
        class_weights: np.ndarray,
        training: Settings | None = None,
    ) -> None:
        self._given, self._partition, self._training = schema, partition, training or Settings()
        self.settings = baseline_settings(schema)
        most_rows = self.settings.affordable_rows(schema, _MAX_CELLS)
        self.same_inputs = Fitter(schema, partition, class_weights, most_rows)

    def test_scores(self) -> dict[str, dict[str, object]]:
        """The tree and the logistic regression are each tuned on validation rows."""
        given, same, plain = self._given, self.same_inputs, self._without_ramps
        if given.clusters or not len(self._partition.test):
            return {}
        sizes = self.settings.leaf_rows
        tree = plain.best_of(
            [DecisionTreeClassifier(min_samples_leaf=n, random_state=0) for n in sizes]
        )
        strengths = self.settings.strengths + _FOR_RAMPS * (plain is not same)
        linear = same.best_of([LogisticRegression(C=c, max_iter=200) for c in strengths])
        found = {
            "decision_tree": {**plain.scores(tree), "leaves": int(tree.get_n_leaves())},
            "logistic_regression": same.scores(linear),
        }
        if judge := self.judge:
            test = self._partition.test
            found["small_cnn"] = same.shown(judge.probabilities(test.inputs), test)
        is_wide = given.text_columns or given.scorecard_obstacle(self._partition.train.inputs)
        if is_wide or not self.settings.suits_boosting:
            return found
        return {**found, "boosted_trees": plain.scores(self._boosted)}

    @cached_property
    def judge(self) -> Judge | None:
        """A small convolutional network, for photos and for any images that are redrawn."""
        schema, settings, train = self._given, self._training, self._partition.train
        is_wanted = settings.draw_steps or (holds_photos(schema) and not schema.backbone)
        if schema.clusters or not is_wanted:
            return None
        from tfcvae._cvae.judge import train_judge

        labels = schema.encode_labels(train.labels)
        weights = (
            self.same_inputs.class_weights[labels] * train.stands_for / train.stands_for.mean()
        )
        return train_judge(train.inputs, labels, weights, len(schema.classes), settings)

    def boosted_probabilities(self, rows: Rows) -> np.ndarray:
        return self._without_ramps.probabilities(self._boosted, rows)

    @cached_property
    def _without_ramps(self) -> "Fitter":
        """For trees. A cut in a ramp is a cut in its number, so ramps would only slow them."""
        same = self.same_inputs
        if not self._given.columns:
            return same
        schema = self._given.fitted(self._partition.train.inputs, bins=0)
        if schema.shape == self._given.shape:
            return same
        most_rows = self.settings.affordable_rows(schema, _MAX_CELLS)
        return replace(same, schema=schema, most_rows=most_rows)

    @cached_property
    def _boosted(self) -> HistGradientBoostingClassifier:
        """scikit-learn's defaults, with a penalty that keeps rare classes from diverging."""
        plain = self._without_ramps
        rounds = int(np.clip(_MOST_BOOSTED_TREES // len(plain.class_weights), 10, 100))
        model = HistGradientBoostingClassifier(
            max_iter=rounds, l2_regularization=1, early_stopping=False, random_state=0
        )
        return plain.fitted(model)


@dataclass(frozen=True, eq=False)
class Fitter:
    """Fits scikit-learn's models to a schema's tensor, on at most `most_rows` training rows."""

    schema: Schema
    partition: Partition
    class_weights: np.ndarray
    most_rows: float = math.inf

    @cached_property
    def _known(self) -> Rows:
        rows = self.partition.train
        known = rows.take(self._labels(rows) >= 0)
        if (spare := 1 - self.most_rows / len(known)) > 0:
            known = known.take(hold_out(known.labels, None, spare, seed=0)[0])
        return known

    @cached_property
    def train(self) -> tuple[RowArray, np.ndarray]:
        return self._tensor(self._known), self._labels(self._known)

    def _labels(self, rows: Rows) -> np.ndarray:
        return self.schema.encode_labels(rows.labels)

    def _tensor(self, rows: Rows) -> RowArray:
        x = self.schema.transform(rows.inputs, quiet=True)
        return flattened(x) if len(x.shape) > 2 else x

    def fitted(self, model: ClassifierMixin) -> ClassifierMixin:
        x, labels = self.train
        weights = self.class_weights[labels] * effective_weights(self._known.stands_for)
        weighted = {"sample_weight": weights} if np.ptp(weights) else {}
        is_small = np.prod(x.shape) < _CELLS_THAT_REPAY_THREADS
        # The warnings are of convergence, and of rare classes.
        with (
            warnings.catch_warnings(action="ignore"),
            _THREADS.limit(limits=1 if is_small else None),
        ):
            return model.fit(x, labels, **weighted)

    def probabilities(self, model: ClassifierMixin, rows: Rows) -> np.ndarray:
        step = max(64, _CELLS_A_BATCH // math.prod(self.schema.tensor_shape))
        batches = (rows.take(slice(start, start + step)) for start in range(0, len(rows), step))
        return np.concatenate([model.predict_proba(self._tensor(each)) for each in batches])

    def best_of(self, models: list[ClassifierMixin]) -> ClassifierMixin:
        held = self.partition.validation
        if len(models) == 1 or not len(held):
            return self.fitted(models[0])
        labels = self._labels(held)

        def mistakes(model: ClassifierMixin) -> tuple[float, float]:
            """On few rows they often tie, and then the log loss decides."""
            chances, weights = self.probabilities(model, held), self.class_weights[labels]
            weights = weights * held.stands_for / held.stands_for.mean()
            is_wrong = chances.argmax(axis=1) != labels
            return round(weights @ is_wrong, 9), weights @ log_losses(chances, labels)

        return min(map(self.fitted, models), key=mistakes)

    def shown(self, probabilities: np.ndarray, rows: Rows) -> dict[str, object]:
        found = scores_of(probabilities, self._labels(rows), weights=rows.weights)
        return {key: found[key] for key in _SHOWN if key in found}

    def scores(self, model: ClassifierMixin) -> dict[str, object]:
        """On the test rows. `training_rows` is there if it saw only a sample of them."""
        test, seen = self.partition.test, len(self.train[1])
        shown = self.shown(self.probabilities(model, test), test)
        is_sample = seen < (self._labels(self.partition.train) >= 0).sum()
        return {**shown, "training_rows": seen} if is_sample else shown

"""Keep the best epoch's weights, and stop once training only makes things worse."""

import keras
import numpy as np

from tfcvae._batches import RowArray
from tfcvae._validate.metrics import brier_scores


class EarlyStopping(keras.callbacks.Callback):
    """This scores each epoch by the Brier score of calibrated probabilities on validation rows.

    It keeps the latest epoch that isn't worse than the best one by a standard error, row for row.
    On a few dozen rows the plain minimum is mostly luck, and would often be a half-trained model.
    """

    def __init__(
        self, x: RowArray, labels: np.ndarray, weights: np.ndarray, *, patience: int
    ) -> None:
        super().__init__()
        self._x, self._labels, self._weights = x, labels, weights / weights.mean()
        self._patience = patience
        self.best_scores = np.full(len(labels), 2.0)
        self.kept_epoch = 0
        self.kept_weights: list[np.ndarray] = []

    def on_train_begin(self, logs: dict[str, float] | None = None) -> None:
        self._had_kinds = self.model.has_kinds

    def is_over(self, epochs_done: int) -> bool:
        return 0 < self._patience <= epochs_done - self.kept_epoch

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        model = self.model
        probabilities = model.head.probabilities(*model.encode(self._x))
        scores = self._weights * brier_scores(probabilities, self._labels)
        logs["val_brier"] = float(scores.mean())
        if model.has_kinds and not self._had_kinds:  # No epoch without the kinds may be kept.
            self.best_scores, self._had_kinds = np.full(len(scores), 2.0), True
        losses = scores - self.best_scores
        if losses.mean() <= losses.std() / np.sqrt(len(losses)):
            self.kept_epoch, self.kept_weights = epoch + 1, model.get_weights()
        if losses.mean() < 0:
            self.best_scores = scores
        model.stop_training |= self.is_over(epoch + 1)

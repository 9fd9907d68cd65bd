"""The refit of a model whose splits are scorecards."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tfcvae._cvae.training.refit import TreeRefit
from tfcvae._cvae.training.sample import Sample
from tfcvae._scorecard.cards import Cards
from tfcvae._settings.model import TreeSettings
from tfcvae._tree.axis import Tree
from tfcvae._tree.calibration import UNCALIBRATED


@dataclass(frozen=True)
class GivenSplits:
    tree: Tree
    scorecards: Cards
    # The cards have seen the validation rows, so the logs take their scores from before they had.
    validation: Mapping[str, float]

    def refit(self, settings: TreeSettings) -> TreeRefit:
        refit = ScorecardRefit.from_settings(settings)
        refit.given = self
        return refit

    def honest(self, logs: Mapping[str, float], gamma: float) -> dict[str, float]:
        if "val_loss" not in logs or not self.validation:
            return dict(logs)
        error, log_loss, brier = (self.validation[key] for key in ("error", "log_loss", "brier"))
        loss = logs["val_loss"] + gamma * (log_loss - logs["val_tree_loss"])
        held = {"accuracy": 1 - error, "tree_loss": log_loss, "brier": brier, "loss": loss}
        return {**logs, **{f"val_{name}": value for name, value in held.items()}}


class ScorecardRefit(TreeRefit):
    """Sets the cards with their tree. Their thresholds stay at 0, and they need no calibration."""

    given: GivenSplits

    def _first_tree(self, sample: Sample) -> tuple[Tree, np.ndarray]:
        self.model.scorecards.set_scorecards(self.given.scorecards)
        mean, _ = self.model.encode(sample.x)
        return self.given.tree, sample.class_means([mean])

    def _moved(self, codes: np.ndarray, sample: Sample) -> Tree:
        return self.model.tree

    def _calibrate(self) -> tuple[float, float]:
        return UNCALIBRATED

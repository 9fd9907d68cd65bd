"""The rule by which `--splits auto` keeps scorecards, and the sentence that reports it."""

import math
from dataclasses import dataclass

import numpy as np

from tfcvae._validate.metrics import brier_scores, log_losses

# Scorecards are clearly behind where a rival lowers their Brier score by `_LEAD` of it, and by
# `_STANDARD_ERRORS`, row for row. Two models that are both nearly perfect can meet those, so the
# lead must also be `_LEAST_LEAD` of the score of a model that knows only the classes' shares.
_LEAD, _STANDARD_ERRORS, _LEAST_LEAD = 0.1, 2.0, 0.01


@dataclass(frozen=True)
class Rival:
    """What the scorecards are compared with: a trained network, or a quick stand-in for one."""

    key: str  # in the JSON's `choice.validation`
    words: str  # as in "scorecards have 12% error and WORDS 11%"
    probabilities: np.ndarray  # of the validation rows


@dataclass(frozen=True)
class Validation:
    """Scores of (rows, classes) probabilities on the validation rows, under all weights."""

    labels: np.ndarray
    class_weights: np.ndarray
    row_weights: np.ndarray | None = None

    @property
    def weights(self) -> np.ndarray:
        weights = self.class_weights[self.labels] * (
            1 if self.row_weights is None else self.row_weights
        )
        return weights / weights.mean()

    def brier(self, probabilities: np.ndarray) -> np.ndarray:
        return self.weights * brier_scores(probabilities, self.labels)

    def mistakes(self, probabilities: np.ndarray) -> np.ndarray:
        return self.weights * (probabilities.argmax(axis=1) != self.labels)

    def scores(self, probabilities: np.ndarray) -> dict[str, float]:
        is_wrong = probabilities.argmax(axis=1) != self.labels
        losses = log_losses(probabilities, self.labels)
        return {
            "error": float(np.average(is_wrong, weights=self.row_weights)),
            "weighted_error": float(self.mistakes(probabilities).mean()),
            "log_loss": float(np.average(losses, weights=self.row_weights)),
            "brier": float(self.brier(probabilities).mean()),
        }

    def best_of(self, tried: list[np.ndarray]) -> int:
        """The index of the probabilities with the least Brier score."""
        return int(np.argmin([self.brier(each).mean() for each in tried]))

    def is_clearly_behind(self, cards: np.ndarray, rival: np.ndarray) -> bool:
        shares = np.bincount(self.labels, self.weights) / len(self.labels)
        least = max(_LEAD * self.brier(cards).mean(), _LEAST_LEAD * (1 - shares @ shares))
        lead = self.brier(cards) - self.brier(rival)
        return bool(lead.mean() > max(least, _by_chance(lead)))

    def loses_to(self, cards: np.ndarray, network: np.ndarray) -> bool:
        """A trained network is kept only if it is clearly ahead, and makes no more mistakes."""
        is_as_accurate = self.mistakes(network).sum() <= self.mistakes(cards).sum()
        return bool(is_as_accurate and self.is_clearly_behind(cards, network))

    def why(self, cards: np.ndarray, rival: Rival, *, keeps_cards: bool) -> str:
        own, other = self.mistakes(cards), self.mistakes(rival.probabilities)
        error = "error" if np.ptp(self.class_weights) == 0 else "weighted error"
        compared = (
            f"On {len(own):,} validation rows, scorecards have {own.mean():.1%} {error} and "
            f"{rival.words} {other.mean():.1%}."
        )
        gap = float(np.mean(own - other))
        points = f"about {100 * abs(gap):.1f} percentage points"
        points += "" if abs(gap) > _by_chance(own - other) else " (a gap that chance could make)"
        if not keeps_cards:
            cost = points if gap > 0 else "no error, but with worse probabilities"
            return f"Splits test a network. {compared} --splits scorecard would cost {cost}."
        effect = (
            "gain nothing" if abs(gap) < 0.0005 else f"{'gain' if gap > 0 else 'cost'} {points}"
        )
        return (
            f"Splits are scorecards. {compared} --splits network would {effect}, and its splits "
            "couldn't be read."
        )


def _by_chance(leads: np.ndarray) -> float:
    return _STANDARD_ERRORS * leads.std() / math.sqrt(len(leads))

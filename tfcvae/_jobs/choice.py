"""The rule by which `--splits auto` keeps scorecards, for every kind of them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd

from tfcvae._data import Rows, Schema, Split
from tfcvae._data.rows import concatenated
from tfcvae._jobs.baselines import Baselines
from tfcvae._jobs.scorecards import ScorecardTree
from tfcvae._scorecard.cards import Cards
from tfcvae._settings.model import repays_pseudo_labels
from tfcvae._settings.scorecards import SplitSettings
from tfcvae._validate.metrics import brier_scores, log_losses

# Scorecards are clearly behind where their rival lowers the Brier score by this share of it, and
# by this many standard errors, row for row.
_LEAD, _STANDARD_ERRORS = 0.1, 2.0


@dataclass(frozen=True)
class Choice:
    """`validation` has the scores of "scorecard" and of its rival, before any last refit."""

    splits: str
    why: str = ""  # a sentence, wherever both kinds were possible
    validation: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    fitted: ScorecardTree | None = None

    @property
    def scorecards(self) -> Cards | None:
        return self.fitted.scorecards if self.fitted else None


@dataclass(frozen=True)
class Rival:
    """Two networks aren't trained to choose: a quick model stands in for what one would reach."""

    key: str  # in `Choice.validation`
    words: str  # as in "scorecards have 12% error and WORDS 11%"
    probabilities: np.ndarray  # of the validation rows


@dataclass(frozen=True)
class Validation:
    """Scores of (rows, classes) probabilities on the validation rows, under the class weights."""

    labels: np.ndarray
    class_weights: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        weights = self.class_weights[self.labels]
        return weights / weights.mean()

    def brier(self, probabilities: np.ndarray) -> np.ndarray:
        return self.weights * brier_scores(probabilities, self.labels)

    def scores(self, probabilities: np.ndarray) -> dict[str, float]:
        is_wrong = probabilities.argmax(axis=1) != self.labels
        return {
            "error": float(is_wrong.mean()),
            "weighted_error": float(np.mean(self.weights * is_wrong)),
            "log_loss": float(log_losses(probabilities, self.labels).mean()),
            "brier": float(self.brier(probabilities).mean()),
        }

    def is_clearly_behind(self, cards: np.ndarray, rival: np.ndarray) -> bool:
        lead = self.brier(cards) - self.brier(rival)
        return bool(lead.mean() > max(_LEAD * self.brier(cards).mean(), _by_chance(lead)))

    def errors_differ(self, cards: np.ndarray, rival: np.ndarray) -> bool:
        own, other = (self.weights * (p.argmax(axis=1) != self.labels) for p in (cards, rival))
        return bool(abs(np.mean(own - other)) > _by_chance(own - other))


def _by_chance(leads: np.ndarray) -> float:
    return _STANDARD_ERRORS * leads.std() / math.sqrt(len(leads))


@dataclass(frozen=True)
class Contest:
    """What a modality has, to fit its scorecards and to choose between them and a network."""

    schema: Schema
    parts: Split
    settings: SplitSettings
    class_weights: np.ndarray
    baselines: Baselines
    is_forced: bool  # whether a flag asks for scorecards

    @cached_property
    def every(self) -> Rows:
        return concatenated(self.parts.train, self.parts.validation)

    @cached_property
    def held(self) -> Validation:
        labels = self.schema.encode_labels(self.parts.validation.labels)
        return Validation(labels, self.class_weights)

    @property
    def repays_pseudo_labels(self) -> bool:
        unlabelled = int(pd.isna(self.parts.train.labels).sum())
        return repays_pseudo_labels(unlabelled, len(self.parts.train))

    def unopposed(self, fitted: ScorecardTree) -> Choice:
        why = "Splits are scorecards. There are too few rows to compare them with anything else."
        return Choice("scorecard", why, {}, fitted)

    def decided(
        self, cards: np.ndarray, rival: Rival, refit: Callable[[], ScorecardTree]
    ) -> Choice:
        """`cards` are the validation rows' probabilities, and `refit` fits on those rows too."""
        held = self.held
        scores = {"scorecard": held.scores(cards), rival.key: held.scores(rival.probabilities)}
        is_sure = held.errors_differ(cards, rival.probabilities)
        why = partial(_why, scores=scores, held=held, words=rival.words, is_sure=is_sure)
        if not self.is_forced and held.is_clearly_behind(cards, rival.probabilities):
            return Choice("network", why("network"), scores)
        return Choice("scorecard", why("scorecard"), scores, refit())


def _why(
    splits: str,
    scores: Mapping[str, Mapping[str, float]],
    held: Validation,
    words: str,
    is_sure: bool,
) -> str:
    cards, rival = (each["weighted_error"] for each in scores.values())
    error = "error" if np.ptp(held.class_weights) == 0 else "weighted error"
    compared = (
        f"On {len(held.labels):,} validation rows, scorecards have {cards:.1%} {error} and "
        f"{words} {rival:.1%}."
    )
    points = f"about {100 * abs(cards - rival):.1f} percentage points"
    points += "" if is_sure else " (a gap that chance could make)"
    if splits == "network":
        cost = points if cards > rival else "no error, but with worse probabilities"
        return f"Splits test a network. {compared} --splits scorecard would cost {cost}."
    is_even = abs(cards - rival) < 0.0005
    effect = "gain nothing" if is_even else f"{'gain' if cards > rival else 'cost'} {points}"
    return (
        f"Splits are scorecards. {compared} --splits network would {effect}, and its splits "
        "couldn't be read."
    )

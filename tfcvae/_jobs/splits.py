"""Choose what the splits test: scorecards, or a network."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tfcvae._data import Schema, Split
from tfcvae._data.rows import concatenated
from tfcvae._errors import InputError, notice
from tfcvae._jobs.baselines import Baselines
from tfcvae._jobs.scorecards import ScorecardTree, fit_scorecards, positive_class
from tfcvae._scorecard.scorecards import Scorecards
from tfcvae._settings import scorecards as asks
from tfcvae._settings.fields import values_in
from tfcvae._settings.model import repays_pseudo_labels
from tfcvae._tree.errors import brier_scores, log_losses

# Scorecards are clearly behind where boosted trees lower the Brier score by this share of it, and
# by this many standard errors, row for row.
_LEAD, _STANDARD_ERRORS = 0.1, 2.0
_CELLS_WORTH_A_NOTICE = 2_000_000


@dataclass(frozen=True)
class Choice:
    """`validation` has the scores of "scorecard" and "boosted_trees", before any last refit."""

    splits: str
    why: str = ""  # a sentence, wherever both kinds were possible
    validation: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    fitted: ScorecardTree | None = None

    @property
    def scorecards(self) -> Scorecards | None:
        return self.fitted.scorecards if self.fitted else None


def choose_splits(
    schema: Schema,
    parts: Split,
    chosen: Mapping[str, object],
    class_weights: np.ndarray,
    baselines: Baselines,
) -> Choice:
    """Two networks aren't trained to choose: boosted trees stand in for what one would reach."""
    settings = values_in(chosen, asks.SplitSettings)
    if settings.positive is not None:
        schema.class_index(settings.positive)
    obstacle = "clusters" if schema.clusters else schema.scorecard_obstacle(parts.train.inputs)
    if settled := _settled(chosen, len(schema.classes), obstacle):
        return settled
    if math.prod(parts.train.inputs.shape) * len(schema.classes) > _CELLS_WORTH_A_NOTICE:
        notice("Fitting scorecards, and boosted trees to compare them with.")
    every = concatenated(parts.train, parts.validation)
    if len(schema.classes) == 2:  # The rarer class of both parts, so that both fits agree.
        positive = positive_class(schema, schema.encode_labels(every.labels), settings)
        settings = replace(settings, positive=schema.classes[positive])
    elif settings.positive is not None:
        notice("--positive has no effect: there are more than two classes.")
    if not len(parts.validation):
        why = "Splits are scorecards. There are too few rows to compare them with anything else."
        return Choice("scorecard", why, {}, fit_scorecards(schema, every, settings, class_weights))

    held = _Validation(schema.encode_labels(parts.validation.labels), class_weights)
    unlabelled = int(pd.isna(parts.train.labels).sum())
    ways = [False, True] if repays_pseudo_labels(unlabelled, len(parts.train)) else [False]
    fits = (
        fit_scorecards(schema, parts.train, settings, class_weights, pseudo_labels=w) for w in ways
    )
    tried = [fit.probabilities(parts.validation) for fit in fits]
    spreads = int(np.argmin([held.brier(each).mean() for each in tried]))
    cards, boosted = tried[spreads], baselines.boosted_probabilities(parts.validation)
    scores = {"scorecard": held.scores(cards), "boosted_trees": held.scores(boosted)}
    if not asks.asking_for_scorecards(chosen) and held.is_clearly_behind(cards, boosted):
        return Choice("network", _why("network", scores, held), scores)
    fitted = fit_scorecards(schema, every, settings, class_weights, pseudo_labels=ways[spreads])
    return Choice("scorecard", _why("scorecard", scores, held), scores, fitted)


def _settled(chosen: Mapping[str, object], classes: int, obstacle: str) -> Choice | None:
    """The network, where the data or the flags leave no choice."""
    splits, for_cards = chosen.get("splits", "auto"), asks.asking_for_scorecards(chosen)
    against = ["--splits network"] * (splits == "network")
    against += asks.ruling_out_scorecards(chosen, classes)
    for_network = asks.asking_for_a_network(chosen)
    if not for_cards:
        if obstacle or splits == "network":
            return Choice("network")
        if flags := against + for_network:
            return Choice("network", f"Splits test a network, because of {flags[0]}.")
        return None
    if obstacle:
        raise InputError(
            f"{for_cards[0]} needs a labelled table of numbers, dates and categories, or a dense "
            f"2-D array, and not {obstacle}."
        )
    if flags := against + for_network * (splits == "auto"):
        raise InputError(
            f"{for_cards[0]} is for scorecards, and {flags[0]} for a network. Leave one out."
        )
    if for_network:
        notice(f"The scorecards don't depend on {' or '.join(for_network)}; only the network does.")
    return None


@dataclass(frozen=True)
class _Validation:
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

    def is_clearly_behind(self, cards: np.ndarray, boosted: np.ndarray) -> bool:
        lead = self.brier(cards) - self.brier(boosted)
        by_chance = _STANDARD_ERRORS * lead.std() / math.sqrt(len(lead))
        return bool(lead.mean() > max(_LEAD * self.brier(cards).mean(), by_chance))


def _why(splits: str, scores: Mapping[str, Mapping[str, float]], held: _Validation) -> str:
    cards, boosted = (each["weighted_error"] for each in scores.values())
    error = "error" if np.ptp(held.class_weights) == 0 else "weighted error"
    compared = (
        f"On {len(held.labels):,} validation rows, scorecards have {cards:.1%} {error} and boosted "
        f"trees, which stand in for a network, {boosted:.1%}."
    )
    points = f"about {100 * abs(cards - boosted):.1f} percentage points"
    if splits == "network":
        cost = points if cards > boosted else "no error, but with worse probabilities"
        return f"Splits test a network. {compared} --splits scorecard would cost {cost}."
    effect = (
        "gain nothing" if cards == boosted else f"{'gain' if cards > boosted else 'cost'} {points}"
    )
    return (
        f"Splits are scorecards. {compared} --splits network would {effect}, and its splits "
        "couldn't be read."
    )

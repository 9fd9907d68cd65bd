"""Choose what the splits test: scorecards, or a network."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tfcvae._data import Schema, Split
from tfcvae._errors import InputError, notice
from tfcvae._jobs.baselines import Baselines
from tfcvae._jobs.choice import Choice, Contest, Rival
from tfcvae._jobs.parts import choose_parts
from tfcvae._jobs.scorecards import fit_scorecards, positive_class
from tfcvae._jobs.sentence_splits import fit_sentence_splits, fits_ahead
from tfcvae._jobs.text_columns import TextFit, as_totals
from tfcvae._jobs.word_splits import choose_words
from tfcvae._settings import scorecards as asks
from tfcvae._settings.fields import values_in

_CELLS_WORTH_A_NOTICE = 2_000_000


def choose_splits(
    schema: Schema,
    parts: Split,
    chosen: Mapping[str, object],
    class_weights: np.ndarray,
    baselines: Baselines,
) -> Choice:
    settings = values_in(chosen, asks.SplitSettings)
    if settings.positive is not None:
        schema.class_index(settings.positive)
    obstacle = "clusters" if schema.clusters else schema.scorecard_obstacle(parts.train.inputs)
    if settings.word_vectors is not None and not schema.text_columns:
        raise InputError(
            "--word-vectors needs text, and no column was read as that. Name one with --text."
        )
    settled = _settled(chosen, len(schema.classes), obstacle)
    if settled and (schema.clusters or not fits_ahead(schema, chosen)):
        return settled
    if len(schema.classes) == 2:  # The rarer class of both parts, so that both fits agree.
        labels = schema.encode_labels(np.r_[parts.train.labels, parts.validation.labels])
        positive = positive_class(schema, labels, settings)
        settings = replace(settings, positive=schema.classes[positive])
    elif settings.positive is not None:
        notice("--positive has no effect: there are more than two classes.")
    is_forced = bool(asks.asking_for_scorecards(chosen))
    contest = Contest(schema, parts, settings, class_weights, baselines, is_forced)
    return _CHOOSERS[schema.modality](contest)


def _choose_columns(contest: Contest) -> Choice:
    schema, train, validation = contest.schema, contest.parts.train, contest.parts.validation
    if math.prod(train.inputs.shape) * len(schema.classes) > _CELLS_WORTH_A_NOTICE:
        notice("Fitting scorecards, and boosted trees to compare them with.")
    fit = partial(
        fit_scorecards, schema, settings=contest.settings, class_weights=contest.class_weights
    )
    if not len(validation):
        return contest.unopposed(fit(contest.every))
    ways = [False, True] if contest.repays_pseudo_labels else [False]
    fitted = [fit(train, pseudo_labels=way) for way in ways]
    tried = [each.probabilities(validation) for each in fitted]
    best = int(np.argmin([contest.held.brier(each).mean() for each in tried]))
    boosted = _boosted(contest, fitted[0].texts)
    rival = Rival("boosted_trees", "boosted trees, which stand in for a network,", boosted)
    return contest.decided(tried[best], rival, lambda: fit(contest.every, pseudo_labels=ways[best]))


def _boosted(contest: Contest, texts: Sequence[TextFit]) -> np.ndarray:
    """The validation rows' probabilities. Trees are poor at words, so get the words' totals."""
    parts = contest.parts
    if not texts:
        return contest.baselines.boosted_probabilities(parts.validation)
    train, held = as_totals(parts.train, texts, held=True), as_totals(parts.validation, texts)
    schema = contest.schema.fitted(train.inputs, bins=0)
    baselines = Baselines(schema, replace(parts, train=train), contest.class_weights)
    return baselines.boosted_probabilities(held)


# For each modality that scorecards can read.
_CHOOSERS: dict[str, Callable[[Contest], Choice]] = {
    "table": _choose_columns,
    "features": _choose_columns,
    "text": choose_words,
    "backbone": choose_parts,
    "sentences": fit_sentence_splits,
}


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
            f"{for_cards[0]} needs a labelled table, text, a dense 2-D array, or photos with a "
            f"pretrained --encoder, and not {obstacle}."
        )
    if flags := against + for_network * (splits == "auto"):
        raise InputError(
            f"{for_cards[0]} is for scorecards, and {flags[0]} for a network. Leave one out."
        )
    if for_network:
        notice(f"The scorecards don't depend on {' or '.join(for_network)}; only the network does.")
    return None

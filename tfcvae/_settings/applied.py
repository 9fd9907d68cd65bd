"""Tell which settings had any effect on a run, since its record has a value for all of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from tfcvae._settings.checks import flag
from tfcvae._settings.fields import values_in
from tfcvae._settings.model import MAPS, Augmentation
from tfcvae._settings.scorecards import OF_AN_AMOUNT, SplitSettings, unheeded_by_cards
from tfcvae._settings.training import Settings

_OF_CART = ("max_depth", "min_leaf_share", "deepen_every")
_OF_PIXELS = ("augment", "draw_steps", *(each.name for each in fields(Augmentation)))
_OF_ANY_SPLIT = ("splits", "positive")


@dataclass(frozen=True, kw_only=True)
class RunFacts:
    """This is what decides whether a setting applies, besides the other settings."""

    reads_pixels: bool
    has_parts: bool
    classes: int  # An amount has none.
    is_clustered: bool
    has_cards: bool
    has_network: bool  # Cards that release 0.2 stored have one too.
    has_validation_rows: bool


def applied_settings(recorded: Mapping[str, Any], run: RunFacts) -> dict[str, Any]:
    """Leave out the settings that have no value, and those that nothing in this run read."""
    settings = values_in(recorded, Settings)
    idle = set(_idle(settings, run))
    return {
        name: value
        for name, value in {**recorded, "bins": settings.most_bins}.items()
        if name not in idle and value not in (None, [], ())
    }


def _idle(settings: Settings, run: RunFacts) -> Iterator[str]:
    every = {each.name for each in fields(Settings)}
    if not run.classes:
        yield from (*(every - set(OF_AN_AMOUNT)), "splits")
        return
    if run.has_network:
        yield from _idle_in_a_network(settings, run)
    else:
        unheeded = unheeded_by_cards(vars(settings))
        yield from (name for name in every if flag(name) in unheeded)
    if not run.has_cards:
        yield from (each.name for each in fields(SplitSettings) if each.name not in _OF_ANY_SPLIT)
    if run.has_parts:
        yield from ("pairs", "increasing", "decreasing")
    if settings.splits not in ("scorecard", "network"):  # No flag has the value that is left.
        yield "splits"
    if run.classes != 2 or run.is_clustered:
        yield "positive"
    if run.is_clustered:
        yield "class_weight"


def _idle_in_a_network(settings: Settings, run: RunFacts) -> Iterator[str]:
    if settings.tree != "cart":
        yield from _OF_CART
    if not run.reads_pixels:
        yield from _OF_PIXELS
    elif settings.encoder != MAPS and not settings.draw_steps:
        yield "draw_steps"
    if not settings.convolves or settings.xla:
        yield "precision"
    if not run.has_validation_rows:
        yield from ("patience", "keep")

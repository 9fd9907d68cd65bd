"""These settings choose what each split tests: a scorecard or a network."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

from tfcvae._errors import InputError
from tfcvae._settings.checks import check_count, check_whole, flag
from tfcvae._settings.fields import Names, OptionGroup, as_names, choice, option, values_in
from tfcvae._settings.model import Network, TreeSettings, backbone_of
from tfcvae._settings.score_scale import ScoreScale

# These are the settings that an amount's scorecard heeds.
OF_AN_AMOUNT = ("seed", "splits", "pairs", "max_terms", "increasing", "decreasing")
DEFAULT_BINS, MOST_BINS = 6, 20


def _check_bins(name: str, value: object) -> None:
    check_count(name, value, least=2)
    if value not in range(MOST_BINS + 1):
        raise InputError(f"{name} can be at most {MOST_BINS}. For finer curves, leave it out.")


def _check_scale(name: str, value: object) -> None:
    if as_names(value):
        ScoreScale.of(value, name)


@dataclass(frozen=True, kw_only=True)
class SplitSettings(OptionGroup):
    splits: str = choice(
        ("auto", "scorecard", "network"),
        "a sum of points, or a neural network; auto prefers points unless they are clearly behind",
    )
    pairs: int | None = option(
        None, "the most pairs of columns in a scorecard, or phrases of two words", check_whole
    )
    max_terms: int | None = option(
        None, "the most columns and pairs in a scorecard, or words and phrases", check_count
    )
    increasing: Names = option(
        (), "columns that can only raise an amount, or the risk of --positive"
    )
    decreasing: Names = option((), "columns that can only lower it")
    bins: int | None = option(
        None,
        "make a points card: each curve is at most N steps, with no pairs unless asked",
        _check_bins,
    )
    scale: Names = option(
        (),
        "give that card whole points: 600,50,20 scores 600 at odds of 50 to 1 against --positive, "
        f"and 20 more for each doubling; without --bins there are up to {DEFAULT_BINS}",
        _check_scale,
        metavar="POINTS,ODDS,DOUBLING",
    )
    positive: str | None = option(
        None,
        "of two classes, the one whose risk is scored; by default 1, true, yes or the rarer",
        metavar="CLASS",
    )
    word_vectors: str | None = option(
        None,
        "a sentence model, as hf://OWNER/NAME or a folder, by which similar words share evidence",
        metavar="MODEL",
    )

    @property
    def most_bins(self) -> int | None:
        """Whole points need bins, so a scale asks for those too."""
        return self.bins or (DEFAULT_BINS if self.scale else None)

    @property
    def score_scale(self) -> ScoreScale | None:
        return ScoreScale.of(self.scale) if self.scale else None


def asking_for_scorecards(chosen: Mapping[str, object]) -> list[str]:
    """Return the chosen flags that only scorecards heed."""
    names = ("bins", "scale", "pairs", "max_terms", "increasing", "decreasing", "word_vectors")
    given = values_in(chosen, SplitSettings)
    flags = [flag(name) for name in names if getattr(given, name) not in (None, ())]
    return flags + ["--splits scorecard"] * (given.splits == "scorecard")


def ruling_out_scorecards(chosen: Mapping[str, object], classes: int) -> list[str]:
    """Return the chosen flags that no scorecard can go with."""
    # Whoever asks for a code this small wants to look at it.
    is_small = "latent_dim" in chosen and values_in(chosen, Network).latent_dim < classes
    found = {
        "--recipe paper": chosen.get("recipe") == "paper",
        "--tree cart": chosen.get("tree") == "cart",
        f"a --latent-dim below {classes}": is_small,
    }
    return [name for name, is_so in found.items() if is_so]


def asking_for_a_network(chosen: Mapping[str, object]) -> list[str]:
    """Return the chosen flags that change the classifier only where a network makes its splits."""
    is_pretrained = backbone_of(values_in(chosen, Network).encoder)
    names = ("gamma", "tree_loss") if is_pretrained else ("gamma", "tree_loss", "encoder")
    return [flag(name) for name in names if name in chosen]


def asks_for_kinds(chosen: Mapping[str, object], classes: int) -> bool:
    return (values_in(chosen, TreeSettings).max_leaves or 0) > classes


def unheeded_by_cards(chosen: Mapping[str, object]) -> list[str]:
    """Return the chosen flags that only concern a network."""
    heeded = {"seed", "class_weight", *(each.name for each in fields(SplitSettings))}
    if backbone_of(values_in(chosen, Network).encoder):
        heeded.add("encoder")
    return [flag(name) for name in chosen if name not in heeded]

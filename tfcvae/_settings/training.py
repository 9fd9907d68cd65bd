"""These settings decide a training run. Each field is also the flag of the same name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tfcvae._errors import InputError
from tfcvae._settings.checks import check_count, check_number, check_positive, check_whole
from tfcvae._settings.fields import OptionGroup, check_values, choice, option
from tfcvae._settings.model import MAX_CLASSES, Augmentation, Network, Objective, TreeSettings
from tfcvae._settings.scorecards import SplitSettings

SEARCHED = ("gamma", "lam", "latent_dim", "learning_rate", "dropout")
TRIALS = 12


@dataclass(frozen=True, kw_only=True)
class Recipe(OptionGroup):
    recipe: str = choice(("fast", "best", "paper"), "where the other settings start from")
    augment: bool = option(True, "let the recipe shift, warp, flip and turn images")
    seed: int = option(0, "for the split, the weights and all noise", check_whole)


@dataclass(frozen=True, kw_only=True)
class Schedule(OptionGroup):
    epochs: int = option(1, "train for exactly this many epochs", check_count)
    batch_size: int = option(128, "rows in a gradient step", check_count)
    optimizer: str = choice(("adam", "muon"), "Muon learns evidence maps in fewer steps")
    learning_rate: float = option(1e-3, "the peak learning rate", check_positive)
    schedule: str = choice(("cosine", "constant"), "how the learning rate changes")
    weight_decay: float = option(0.0, "decoupled weight decay", check_number)
    averaging: bool = option(False, "end each epoch on its average weights")
    patience: int = option(0, "stop after this many worse epochs; 0 never stops", check_whole)
    keep: str = choice(("best", "last"), "the epoch to keep: by validation rows, or the last")
    class_weight: str = choice(("none", "balanced"), "balanced gives each class an equal say")
    draw_steps: int = option(0, "train the decoder to redraw images; 0 skips that", check_whole)
    xla: bool = option(True, "compile the training step with XLA")
    precision: str = choice(
        ("auto", "float32"), "auto trains convolutions in bfloat16 on a CPU that is built for it"
    )


# A dataclass lists its last base's fields first, and so does `--help`.
@dataclass(frozen=True, kw_only=True)
class Settings(TreeSettings, Augmentation, Network, Schedule, Objective, SplitSettings, Recipe):
    """The defaults here are the bare model's. A recipe changes them to suit the data."""


def checked_choices(given: Mapping[str, Any], spell: Callable[[str], str] = str) -> dict[str, Any]:
    """Check and return the settings that the user chose, which are those that aren't None."""
    chosen = {name: value for name, value in given.items() if value is not None}
    check_values(Settings, chosen, spell)
    if (leaves := chosen.get("max_leaves", 0)) > MAX_CLASSES:
        raise InputError(f"{spell('max_leaves')} can be at most {MAX_CLASSES:,}; got {leaves:,}.")
    return chosen

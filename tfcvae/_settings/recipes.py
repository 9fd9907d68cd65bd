"""Recipes: settings as smooth functions of the data's kind and size."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tfcvae._errors import InputError
from tfcvae._settings import model
from tfcvae._settings.training import Settings

_PAPER_PIXELS = 28 * 28
# Compiling takes seconds and saves milliseconds a step. On a CPU it slows convolutions down.
_STEPS_THAT_REPAY_XLA = 1500
_NUMBERS_THAT_DOUBLE_THE_SAVING = 50_000


@dataclass(frozen=True)
class Profile:
    """All that a recipe may know of the data."""

    kind: str
    shape: tuple[int, ...]
    rows: int
    classes: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_photo(self) -> bool:
        """Colour or large: more than the paper's dense networks can take in."""
        return self.kind == "images" and (self.shape[2] > 1 or self.size > 32 * 32)


def resolve(chosen: Mapping[str, Any], data: Profile) -> Settings:
    """The recipe's settings for this data, overruled by those that the user chose."""
    recipe = {"fast": _fast, "paper": _paper}[chosen.get("recipe", Settings.recipe)]
    settings = recipe(data)
    if "epochs" in chosen:
        settings = replace(settings, patience=0)
    if chosen.get("tree") == "cart" and recipe is not _paper:
        # The paper's limits would leave rare classes, or many, with no leaf.
        settings = replace(
            settings,
            max_leaves=data.classes,
            max_depth=max(model.MAX_DEPTH, data.classes),
            min_leaf_share=0.0,
            deepen_every=0.0,
            refit_every=1,
        )
    settings = replace(settings, **chosen)
    if "xla" not in chosen:
        steps = settings.epochs * math.ceil(data.rows / settings.batch_size)
        savings = steps * (1 + settings.batch_size * data.size / _NUMBERS_THAT_DOUBLE_THE_SAVING)
        pays_off = savings >= _STEPS_THAT_REPAY_XLA and not _convolves(settings)
        settings = replace(settings, xla=pays_off)
    _check_suits(settings, data)
    return settings


def _convolves(settings: Settings) -> bool:
    return "conv" in (settings.encoder, settings.decoder)


def _check_suits(settings: Settings, data: Profile) -> None:
    if data.kind != "images" and (settings.warp or settings.flip or _convolves(settings)):
        raise InputError(f"--warp, --flip and the conv networks need images, not {data.kind} data.")
    if settings.tree == "hierarchy" and settings.max_leaves not in (None, data.classes):
        raise InputError(
            f"A hierarchy has a leaf a class, so {data.classes}, not {settings.max_leaves}. "
            "For another number of leaves, add --tree cart."
        )


def _paper(data: Profile) -> Settings:
    return Settings(
        recipe="paper",
        epochs=model.EPOCHS_A_LEVEL * model.MAX_DEPTH,
        schedule="constant",
        tree="cart",
        tree_loss="error",
    )


def _fast(data: Profile) -> Settings:
    by_kind = {"images": _photos if data.is_photo else _glyphs, "text": _text}
    settings = by_kind.get(data.kind, _table)(data)
    # Each split gets a dimension, up to a point, and the decoder keeps some of its own.
    room = min(data.classes - 1, 100) + settings.latent_dim // 2
    return replace(
        settings,
        latent_dim=max(settings.latent_dim, room),
        patience=max(4, settings.epochs // 4),
    )


def _length(
    data: Profile, *, rows_seen: float, least: int, most: int, largest_batch: int = 128
) -> dict[str, Any]:
    """Small data gets small batches and many epochs, so that there are still enough steps."""
    batch_size = _clip(2 ** round(math.log2(max(data.rows, 1) / 24)), 32, largest_batch)
    return {"batch_size": batch_size, "epochs": _clip(rows_seen / data.rows, least, most)}


def _clip(value: float, least: int, most: int) -> int:
    return round(min(max(value, least), most))


def _glyphs(data: Profile) -> Settings:
    return Settings(
        **_length(data, rows_seen=825_000, least=5, most=60),
        gamma=model.GAMMA * data.size / _PAPER_PIXELS,
        width=_clip(32 * math.sqrt(data.size), 256, model.WIDTH),
        latent_dim=_clip(3 * math.sqrt(data.size), 16, model.LATENT_DIM),
        learning_rate=2e-3,
        dropout=0.2,
        swap_weight=3.0 * data.size / _PAPER_PIXELS,
    )


def _photos(data: Profile) -> Settings:
    return Settings(
        **_length(data, rows_seen=75_000, least=5, most=25, largest_batch=64),
        encoder="conv",
        decoder="conv",
        gamma=model.GAMMA * data.size / _PAPER_PIXELS,
        width=256,
        learning_rate=2e-3,
        warp=0.12,
        feature_dropout=0.2,
        swap_weight=3.0 * data.size / _PAPER_PIXELS,
    )


def _table(data: Profile) -> Settings:
    # From 10,000 rows down to 1,000, dropout grows and reconstruction gains on the tree's loss.
    scarcity = min(max(math.log10(10_000 / data.rows), 0), 1)
    # More splits take more steps to learn.
    rows_seen = 222_000 * (data.classes - 1) ** (1 / 3)
    return Settings(
        **_length(data, rows_seen=rows_seen, least=5, most=60),
        decoder="shallow",
        width=384,
        latent_dim=16,
        learning_rate=2e-3,
        gamma=model.GAMMA / 10**scarcity,
        dropout=0.1 + 0.15 * scarcity,
        feature_dropout=0.2 * scarcity,
    )


def _text(data: Profile) -> Settings:
    return Settings(
        **_length(data, rows_seen=40_000, least=3, most=30),
        encoder="shallow",
        decoder="shallow",
        width=128,
        latent_dim=16,
        learning_rate=2e-3,
        dropout=0.5,
    )

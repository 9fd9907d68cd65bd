"""Each modality's settings, as smooth functions of the data's size."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tfcvae._settings.data_facts import DataFacts
from tfcvae._settings.model import MAPS
from tfcvae._settings.training import Settings

_PAPER_PIXELS = 28 * 28
_ROWS_FOR_LARGE_BATCHES = 36_000


@dataclass(frozen=True)
class ModalityRecipes:
    """This is what the recipes do for one modality. All but `fast` adjust the settings so far."""

    fast: Callable[[DataFacts], Settings]
    best: Callable[[Settings, DataFacts], Settings]
    with_pseudo_labels: Callable[[Settings, DataFacts], Settings] = lambda settings, data: settings
    not_images: str = ""  # Errors call the data this when they refuse settings that need images.


def _longer_and_wider(settings: Settings, data: DataFacts) -> Settings:
    if settings.encoder == "dense" and data.classes > 2:
        settings = replace(settings, encoder="dense3")
    epochs, width = 3 * settings.epochs, round(settings.width * 4 / 3)
    return replace(settings, epochs=epochs, patience=epochs // 3, width=width, averaging=True)


def _convolved(settings: Settings, data: DataFacts) -> Settings:
    # Images that can't be warped are aligned, as product shots are, so they move little too.
    warps = "warp" in data.changes
    # Larger images cost more, and get fewer passes.
    rows_seen = 1_650_000 * min(1, math.sqrt(_PAPER_PIXELS / data.size))
    return replace(
        settings,
        **_length(data, rows_seen=rows_seen, least=10, most=120),
        encoder="conv" if data.is_photo else "deep",
        tree_loss="robust",
        width=256,
        learning_rate=3e-3,
        weight_decay=0.05,
        patience=0,
        dropout=0.0,
        feature_dropout=0.2,
        shift=0.12 if data.is_photo else 0.06 if warps else 0.04,
        warp=0.17 * warps,
        flip="flip" in data.changes,
    )


def _pseudo_labelled_images(settings: Settings, data: DataFacts) -> Settings:
    """Pseudo-labels improve only where a row must be told from a changed copy of it."""
    if settings.recipe == "best":  # Each epoch also encodes every row.
        settings = replace(settings, epochs=max(10, round(0.6 * settings.epochs)))
    if settings.encoder == "deep":  # Its pseudo-labelling is tuned for the log loss.
        settings = replace(settings, tree_loss="log")
    if not settings.convolves and data.rows > _ROWS_FOR_LARGE_BATCHES:
        # Larger batches win back the time that pseudo-labelling takes.
        rate = settings.learning_rate * math.sqrt(2)
        settings = replace(settings, batch_size=2 * settings.batch_size, learning_rate=rate)
    if "warp" in data.changes and not settings.warp:
        settings = replace(settings, warp=0.12, dropout=settings.dropout / 2)
    return settings


def _length(
    data: DataFacts, *, rows_seen: float, least: int, most: int, largest_batch: int = 128
) -> dict[str, Any]:
    """Small data gets small batches and many epochs, so that there are still enough steps."""
    batch_size = _clip(2 ** round(math.log2(max(data.rows, 1) / 24)), 32, largest_batch)
    return {"batch_size": batch_size, "epochs": _clip(rows_seen / data.rows, least, most)}


def _clip(value: float, least: int, most: int) -> int:
    return round(min(max(value, least), most))


def _images(data: DataFacts) -> Settings:
    return _photos(data) if data.is_photo else _glyphs(data)


def _glyphs(data: DataFacts) -> Settings:
    return Settings(
        **_length(data, rows_seen=825_000, least=5, most=60),
        gamma=Settings.gamma * data.size / _PAPER_PIXELS,
        width=_clip(32 * math.sqrt(data.size), 256, Settings.width),
        latent_dim=_clip(3 * math.sqrt(data.size), 16, Settings.latent_dim),
        learning_rate=2e-3,
        dropout=0.2,
        swap_weight=3.0 * data.size / _PAPER_PIXELS,
    )


def maps_recipe(recipe: str, data: DataFacts) -> Settings:
    """Return the recipe for evidence maps. Small images and more classes get more passes."""
    pixels = min(max(math.prod(data.shape[:2]), 32 * 32), 64 * 64)
    rows_seen = 19_000 * data.classes ** (1 / 3) * 48 * 48 / pixels
    epochs = _clip(rows_seen / data.rows, 5, 40) * (3 if recipe == "best" else 1)
    return Settings(
        recipe=recipe,
        encoder=MAPS,
        decoder=MAPS,
        width=64,
        latent_dim=data.classes - 1 + 16,
        tree_loss="robust",
        epochs=epochs,
        batch_size=32 if data.rows < 4000 else 64,
        optimizer="muon",
        learning_rate=6e-3,
        weight_decay=0.05,
        keep="last",
        refit_every=10,  # A split's value is a difference, whose threshold seldom leaves 0.
        shift=0.08,
        flip="flip" in data.changes,
        turn="turn" in data.changes,
    )


def _photos(data: DataFacts) -> Settings:
    """Return the recipe for photos that have no evidence maps.

    The tree loss's weight, `gamma`, doesn't grow with the pixels. They repeat their neighbours, so
    the decoder would starve.
    """
    return Settings(
        **_length(data, rows_seen=75_000, least=5, most=75, largest_batch=64),
        encoder="conv",
        decoder="conv",
        tree_loss="robust",
        width=256,
        learning_rate=2e-3,
        shift=0.12,
        warp=0.12,
        feature_dropout=0.2,
        swap_weight=3.0,
    )


def _table(data: DataFacts) -> Settings:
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
        gamma=Settings.gamma / 10**scarcity,
        dropout=0.1 + 0.15 * scarcity,
        feature_dropout=0.2 * scarcity,
    )


def _text(data: DataFacts) -> Settings:
    return Settings(
        **_length(data, rows_seen=40_000, least=3, most=30),
        encoder="shallow",
        decoder="shallow",
        width=128,
        latent_dim=16,
        learning_rate=2e-3,
        dropout=0.5,
    )


def _sentences(data: DataFacts) -> Settings:
    """Sentences' classes lie closer together than photos' do, and heavy dropout would blur them."""
    scarcity = min(max(math.log10(10_000 / data.rows), 0), 1)
    length = _length(data, rows_seen=200_000, least=5, most=60)
    noisy = replace(_frozen(data), dropout=0.15 + 0.25 * scarcity, feature_dropout=0.0)
    return replace(noisy, **length, width=384, learning_rate=4e-3)


def _frozen(data: DataFacts) -> Settings:
    """Regularise heavily: a backbone's features already separate the classes, and would overfit."""
    return Settings(
        **_length(data, rows_seen=120_000, least=5, most=40),
        decoder="shallow",
        width=256,
        latent_dim=32,
        learning_rate=1e-3,
        dropout=0.65,
        feature_dropout=0.3,
    )


RECIPES = {
    "images": ModalityRecipes(_images, _convolved, _pseudo_labelled_images),
    "backbone": ModalityRecipes(_frozen, _longer_and_wider, not_images="a backbone's features"),
    "features": ModalityRecipes(_table, _longer_and_wider, not_images="features data"),
    "table": ModalityRecipes(_table, _longer_and_wider, not_images="table data"),
    "text": ModalityRecipes(_text, _longer_and_wider, not_images="text data"),
    "sentences": ModalityRecipes(_sentences, _longer_and_wider, not_images="text data"),
}

"""A recipe gives settings as smooth functions of the data's modality and size."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tfcvae._errors import InputError
from tfcvae._settings.model import EPOCHS_A_LEVEL, MAPS, is_keras_file, repays_pseudo_labels
from tfcvae._settings.own_encoders import around_own_encoder
from tfcvae._settings.training import Settings

_PAPER_PIXELS = 28 * 28
# Compiling takes seconds and saves milliseconds a step. On a CPU it slows convolutions down.
_STEPS_THAT_REPAY_XLA = 1000
_NUMBERS_THAT_DOUBLE_THE_SAVING = 50_000
_LABELS_THAT_CHOOSE_AN_EPOCH = 1000
_ROWS_FOR_LARGE_BATCHES = 36_000


@dataclass(frozen=True)
class DataFacts:
    """This is all that a recipe may know of the data."""

    modality: str
    shape: tuple[int, ...]
    rows: int
    classes: int
    unlabelled: int = 0  # This many of the rows have no label.
    leaves: int = 0  # The user asked for this many leaves.
    changes: frozenset[str] = frozenset()  # Of "flip", "warp" and "turn", these suit the images.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def needs_pseudo_labels(self) -> bool:
        """Return whether training has to find classes or kinds for its rows."""
        return repays_pseudo_labels(self.unlabelled, self.rows) or self.leaves > self.classes

    @property
    def is_photo(self) -> bool:
        """Return whether the images are too large or colourful for the paper's dense networks."""
        return self.shape[2] > 1 or self.size > 32 * 32


@dataclass(frozen=True)
class _Modality:
    """This is what the recipes do for one modality. All but `fast` adjust the settings so far."""

    fast: Callable[[DataFacts], Settings]
    best: Callable[[Settings, DataFacts], Settings]
    with_pseudo_labels: Callable[[Settings, DataFacts], Settings] = lambda settings, data: settings
    not_images: str = ""  # Errors call the data this when they refuse settings that need images.


def resolve(
    chosen: Mapping[str, Any], data: DataFacts, has_gpu: Callable[[], bool] = lambda: False
) -> Settings:
    """Return the recipe's settings for this data, overruled by those that the user chose.

    `has_gpu` imports TensorFlow, so it is asked last, and only where the answer matters.
    """
    recipe = chosen.get("recipe", Settings.recipe)
    if has_maps(chosen, data):
        settings = _maps(recipe, data)
        # Whoever shortens the classifier's training for a trial wants no long wait after it.
        length = min(1, chosen.get("epochs", settings.epochs) / settings.epochs)
        steps = drawing_steps(data.rows, has_gpu()) * length * (3 if recipe == "best" else 1)
        settings = replace(settings, draw_steps=round(steps))
    else:
        settings = _paper() if recipe == "paper" else _tuned(recipe, chosen.get("tree"), data)
    if is_keras_file(chosen.get("encoder")) and recipe != "paper":
        is_photo = not _MODALITIES[data.modality].not_images and data.is_photo
        settings = replace(
            around_own_encoder(settings, data.size, is_photo=is_photo),
            learning_rate=Settings.learning_rate,
            dropout=0.0,  # Any noise in its input is the encoder's own business.
        )
    if "epochs" in chosen or chosen.get("keep") == "last":
        settings = replace(settings, patience=0)
    if not chosen.get("augment", True):
        settings = replace(settings, shift=0.0, warp=0.0, flip=False, turn=False)
    settings = replace(settings, **chosen)
    _check_suits(settings, data)
    if "xla" not in chosen:
        steps = settings.epochs * math.ceil(data.rows / settings.batch_size)
        savings = steps * (1 + settings.batch_size * data.size / _NUMBERS_THAT_DOUBLE_THE_SAVING)
        pays_off = savings >= _STEPS_THAT_REPAY_XLA and (not settings.convolves or has_gpu())
        settings = replace(settings, xla=pays_off)
    return settings


def has_maps(chosen: Mapping[str, Any], data: DataFacts) -> bool:
    """Say whether the encoder is "maps". Photos get it, unless the flags rule it out."""
    if _MODALITIES[data.modality].not_images or chosen.get("recipe") == "paper":
        return False
    if "encoder" in chosen:
        return chosen["encoder"] == MAPS
    has_room = chosen.get("latent_dim", data.classes) >= data.classes
    is_plain = chosen.get("tree") != "cart" and not data.needs_pseudo_labels
    return data.is_photo and has_room and is_plain


def drawing_steps(rows: int, on_gpu: bool) -> int:
    """Return how long the decoder's second stage trains. Few images would be learned by heart."""
    return min(8 * rows, 20_000) if on_gpu else min(2 * rows, 1_400)


def _check_suits(settings: Settings, data: DataFacts) -> None:
    distorts = settings.shift or settings.warp or settings.flip or settings.turn
    if (given := _MODALITIES[data.modality].not_images) and (distorts or settings.convolves):
        raise InputError(
            f"--shift, --warp, --flip and convolutional networks need images, not {given}."
        )
    if settings.turn and data.shape[0] != data.shape[1]:
        raise InputError("--turn needs square images. Leave it out, or give --image-size.")
    if given and settings.draw_steps:
        raise InputError(f"--draw-steps needs images, not {given}.")
    leaves = settings.max_leaves or data.classes
    if settings.tree == "cart" or leaves > data.classes or data.unlabelled == data.rows:
        for name in ["--encoder maps"] * (settings.encoder == MAPS) + ["--draw-steps"] * bool(
            settings.draw_steps
        ):
            raise InputError(
                f"{name} needs labels and one leaf a class, so it doesn't go with --max-leaves, "
                "--tree cart or --recipe paper."
            )
    if settings.encoder == MAPS and settings.latent_dim < data.classes:
        raise InputError(f"--encoder maps needs a --latent-dim of at least {data.classes}.")
    if settings.tree == "hierarchy" and not data.classes <= leaves <= data.rows:
        raise InputError(
            f"--max-leaves must lie between the {data.classes:,} classes and the {data.rows:,} "
            f"training rows, not at {leaves:,}. For fewer leaves than classes, add --tree cart."
        )
    if data.unlabelled == data.rows and settings.tree == "cart":
        raise InputError("Clusters need --tree hierarchy.")


def _paper() -> Settings:
    return Settings(
        recipe="paper",
        epochs=EPOCHS_A_LEVEL * Settings.max_depth,
        batch_size=256,
        schedule="constant",
        tree="cart",
        tree_loss="error",
    )


def _tuned(recipe: str, tree: str | None, data: DataFacts) -> Settings:
    """Return the "fast" recipe, or the "best" one that is built on it."""
    if tree == "cart":  # Its spare leaves stand for no kinds.
        data = replace(data, leaves=0)
    modality = _MODALITIES[data.modality]
    settings = modality.fast(data)
    # Each split gets a dimension, up to a point, and the decoder keeps some of its own.
    splits = max(data.classes, data.leaves) - 1
    room = min(splits, 100) + settings.latent_dim // 2
    settings = replace(
        settings,
        recipe=recipe,
        latent_dim=max(settings.latent_dim, room),
        patience=max(4, settings.epochs // 4),
    )
    if recipe == "best":
        settings = modality.best(settings, data)
    if data.needs_pseudo_labels:  # Pseudo-labels improve until the last epoch.
        is_scarce = data.rows - data.unlabelled < _LABELS_THAT_CHOOSE_AN_EPOCH
        settings = replace(settings, patience=0, keep="last" if is_scarce else "best")
        settings = modality.with_pseudo_labels(settings, data)
    if tree == "cart":  # The paper's limits would leave rare classes, or many, with no leaf.
        settings = replace(
            settings,
            max_leaves=data.classes,
            max_depth=max(Settings.max_depth, data.classes),
            min_leaf_share=0.0,
            deepen_every=0.0,
            refit_every=1,
        )
    return settings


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


def _maps(recipe: str, data: DataFacts) -> Settings:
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


_MODALITIES = {
    "images": _Modality(_images, _convolved, _pseudo_labelled_images),
    "backbone": _Modality(_frozen, _longer_and_wider, not_images="a backbone's features"),
    "features": _Modality(_table, _longer_and_wider, not_images="features data"),
    "table": _Modality(_table, _longer_and_wider, not_images="table data"),
    "text": _Modality(_text, _longer_and_wider, not_images="text data"),
    "sentences": _Modality(_sentences, _longer_and_wider, not_images="text data"),
}

"""Resolve a recipe and the user's choices into the settings of one run."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from tfcvae._errors import InputError
from tfcvae._settings.data_facts import DataFacts
from tfcvae._settings.modality_recipes import RECIPES, maps_recipe
from tfcvae._settings.model import EPOCHS_A_LEVEL, MAPS, is_keras_file
from tfcvae._settings.own_encoders import around_own_encoder
from tfcvae._settings.training import Settings

# Compiling takes seconds and saves milliseconds a step. On a CPU it slows convolutions down.
_STEPS_THAT_REPAY_XLA = 1000
_NUMBERS_THAT_DOUBLE_THE_SAVING = 50_000
_LABELS_THAT_CHOOSE_AN_EPOCH = 1000


def resolve(
    chosen: Mapping[str, Any], data: DataFacts, has_gpu: Callable[[], bool] = lambda: False
) -> Settings:
    """Return the recipe's settings for this data, overruled by those that the user chose.

    `has_gpu` imports TensorFlow, so it is asked last, and only where the answer matters.
    """
    recipe = chosen.get("recipe", Settings.recipe)
    if has_maps(chosen, data):
        settings = maps_recipe(recipe, data)
        # Whoever shortens the classifier's training for a trial wants no long wait after it.
        length = min(1, chosen.get("epochs", settings.epochs) / settings.epochs)
        steps = drawing_steps(data.rows, has_gpu()) * length * (3 if recipe == "best" else 1)
        settings = replace(settings, draw_steps=round(steps))
    else:
        settings = _paper() if recipe == "paper" else _tuned(recipe, chosen.get("tree"), data)
    if is_keras_file(chosen.get("encoder")) and recipe != "paper":
        is_photo = not RECIPES[data.modality].not_images and data.is_photo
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
    if RECIPES[data.modality].not_images or chosen.get("recipe") == "paper":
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
    if (given := RECIPES[data.modality].not_images) and (distorts or settings.convolves):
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
    modality = RECIPES[data.modality]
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

"""These are the settings of `CVAE` and `TreeRefit`. A default is the paper's if it states one."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tfcvae._errors import InputError, printable
from tfcvae._settings.checks import check_choice, check_count, check_number, check_share
from tfcvae._settings.fields import OptionGroup, choice, option

MAX_CLASSES = 1_000  # This also limits a recipe's leaves, since clusters are classes.
EPOCHS_A_LEVEL = 15
EPOCHS_A_REFIT = 5
REFIT_ROWS = 10_000
MAPS = "maps"
CONVOLUTIONAL = ("conv", "deep", MAPS)
NETWORK_NAMES = ("dense", "dense3", "shallow", *CONVOLUTIONAL)
# Photos are read at this size for a pretrained backbone, unless they are smaller.
BACKBONE_IMAGE_SIZE = 224


def repays_pseudo_labels(unlabelled: int, rows: int) -> bool:
    """Return whether so many rows are unlabelled that finding classes for them repays its time."""
    return 10 * unlabelled >= rows


def is_keras_file(encoder: object) -> bool:
    return isinstance(encoder, str) and encoder.endswith(".keras")


def _check_encoder(name: str, value: object) -> None:
    """A preset is an address, a folder, or one of KerasHub's names, which all have a "_"."""
    if is_keras_file(value):
        if not Path(str(value)).is_file():
            raise InputError(f"{name}: there is no file {printable(value)}.")
        return
    is_preset = isinstance(value, str) and (
        "://" in value or "_" in value or Path(value, "config.json").is_file()
    )
    if not is_preset:
        check_choice(
            f"{name}, unless it is a KerasHub preset or a .keras file,", value, NETWORK_NAMES
        )


def backbone_of(encoder: str) -> str:
    """Return the preset that `encoder` names, or "" for a network that is trained with the tree."""
    return "" if encoder in NETWORK_NAMES or is_keras_file(encoder) else encoder


@dataclass(frozen=True, kw_only=True)
class Network(OptionGroup):
    encoder: str = option(
        NETWORK_NAMES[0],
        f"{', '.join(NETWORK_NAMES)}, your own FILE.keras, or a pretrained model: for images "
        "such as hf://facebook/dinov2-small, and for text "
        "hf://sentence-transformers/all-MiniLM-L6-v2",
        _check_encoder,
    )
    decoder: str = choice(NETWORK_NAMES, "the decoder's network")
    latent_dim: int = option(50, "the size of the code", check_count)
    width: int = option(500, "units in a hidden layer", check_count)
    dropout: float = option(0.0, "the share of the input dropped in training", check_share)
    feature_dropout: float = option(0.0, "the same for the encoder's output", check_share)

    @property
    def backbone(self) -> str:
        return backbone_of(self.encoder)

    @property
    def convolves(self) -> bool:
        return self.encoder in CONVOLUTIONAL or self.decoder in CONVOLUTIONAL


@dataclass(frozen=True, kw_only=True)
class Objective(OptionGroup):
    gamma: float = option(1000.0, "the weight of the tree loss", check_number)
    lam: float = option(0.1, "the weight of the drift", check_number)
    prior: str = choice(("mixture", "standard"), "a Gaussian a class, or one as in a plain VAE")
    tree_loss: str = choice(
        ("log", "error", "robust"), "-log P, the paper's 1 - P, or a damped -log P"
    )
    reconstruction_weight: float = option(1.0, "0 turns the decoder off", check_number)
    swap_weight: float = option(0.0, "the weight of the swap loss", check_number)


@dataclass(frozen=True, kw_only=True)
class Augmentation(OptionGroup):
    shift: float = option(0.0, "move images by up to this share of their size", check_share)
    warp: float = option(0.0, "stretch, shear and turn them by up to this share", check_share)
    flip: bool = option(False, "mirror half of the training images")
    turn: bool = option(False, "turn square training images by quarter turns")


@dataclass(frozen=True, kw_only=True)
class TreeSettings(OptionGroup):
    tree: str = choice(("hierarchy", "cart"), "how the tree is refitted")
    class_means: str | None = option(
        None, "'path' or the paper's 'all'", partial(check_choice, choices=("path", "all"))
    )
    refit_every: int | None = option(None, "epochs between refits", check_count)
    max_leaves: int | None = option(
        None,
        "above the classes, find kinds; with no labels, clusters",
        partial(check_count, least=2),
    )
    max_depth: int = option(8, "the most levels, for cart", check_count)
    min_leaf_share: float = option(0.02, "of the rows, for cart", partial(check_number, below=0.5))
    deepen_every: float | None = option(
        None, "epochs until cart gets one more level; 0 gives all at once", check_number
    )

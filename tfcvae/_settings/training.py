"""Everything that decides a training run. Each field is also the flag of the same name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any

from tfcvae._errors import InputError
from tfcvae._settings import model
from tfcvae._settings.checks import check_choice, check_count, check_number

SEARCHED = ("gamma", "lam", "latent_dim", "learning_rate", "dropout")
TRIALS = 12

_share = partial(check_number, below=1)


def _positive(name: str, value: object) -> None:
    check_number(name, value)
    if not value:
        raise InputError(f"{name} must be above 0.")


def _check_leaves(name: str, value: Any) -> None:
    check_count(name, value, least=2)
    if value > model.MOST_LEAVES:
        raise InputError(f"{name} can be at most {model.MOST_LEAVES:,}; got {value:,}.")


def _check_encoder(name: str, value: object) -> None:
    """A preset is an address, a folder, or one of KerasHub's names, which all have a "_"."""
    if not (isinstance(value, str) and ("://" in value or "_" in value or _is_preset(value))):
        check_choice(f"{name}, unless it is a KerasHub preset,", value, model.NETWORK_NAMES)


def _is_preset(folder: str) -> bool:
    return Path(folder, "config.json").is_file()


def backbone_of(encoder: str) -> str:
    """The preset that `encoder` names, or "" for one of our own networks."""
    return "" if encoder in model.NETWORK_NAMES else encoder


def _setting(default: Any, kind: type, check: Callable[..., None] | None, help: str) -> Any:
    return field(default=default, metadata={"type": kind, "check": check, "help": help})


def _choice(choices: tuple[str, ...], help: str) -> Any:
    check = partial(check_choice, choices=choices)
    return field(default=choices[0], metadata={"choices": choices, "check": check, "help": help})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults here are the bare model's. A recipe changes them to suit the data."""

    recipe: str = _choice(("fast", "best", "paper"), "where the other settings start from")
    gamma: float = _setting(model.GAMMA, float, check_number, "the weight of the tree loss")
    lam: float = _setting(model.LAM, float, check_number, "the weight of the drift")
    epochs: int = _setting(1, int, check_count, "train for exactly this many epochs")
    batch_size: int = _setting(128, int, check_count, "rows in a gradient step")
    learning_rate: float = _setting(1e-3, float, _positive, "Adam's peak learning rate")
    schedule: str = _choice(("cosine", "constant"), "how the learning rate changes")
    weight_decay: float = _setting(0.0, float, check_number, "Adam's decoupled weight decay")
    averaging: bool = _setting(False, bool, None, "end each epoch on its average weights")
    patience: int = _setting(
        0, int, partial(check_count, least=0), "stop after this many worse epochs; 0 never stops"
    )
    keep: str = _choice(("best", "last"), "the epoch to keep: by validation rows, or the last")
    class_weight: str = _choice(("none", "balanced"), "balanced gives each class an equal say")
    seed: int = _setting(
        0, int, partial(check_count, least=0), "for the split, the weights and all noise"
    )
    xla: bool = _setting(True, bool, None, "compile the training step with XLA")
    precision: str = _choice(
        ("auto", "float32"), "auto trains convolutions in bfloat16 on a CPU that is built for it"
    )

    encoder: str = _setting(
        model.NETWORK_NAMES[0],
        str,
        _check_encoder,
        f"{', '.join(model.NETWORK_NAMES)}, or a KerasHub preset such as hf://facebook/dinov2-small",
    )
    decoder: str = _choice(model.NETWORK_NAMES, "the decoder's network")
    latent_dim: int = _setting(model.LATENT_DIM, int, check_count, "the size of the code")
    width: int = _setting(model.WIDTH, int, check_count, "units in a hidden layer")
    dropout: float = _setting(0.0, float, _share, "the share of the input dropped in training")
    feature_dropout: float = _setting(0.0, float, _share, "the same for the encoder's output")
    augment: bool = _setting(True, bool, None, "let the recipe shift, warp and flip images")
    shift: float = _setting(0.0, float, _share, "move images by up to this share of their size")
    warp: float = _setting(0.0, float, _share, "stretch, shear and turn them by up to this share")
    flip: bool = _setting(False, bool, None, "mirror half of the training images")
    prior: str = _choice(model.PRIORS, "a Gaussian a class, or one as in a plain VAE")
    tree_loss: str = _choice(model.TREE_LOSSES, "-log P, the paper's 1 - P, or a damped -log P")
    reconstruction_weight: float = _setting(1.0, float, check_number, "0 turns the decoder off")
    swap_weight: float = _setting(0.0, float, check_number, "the weight of the swap loss")

    tree: str = _choice(model.TREE_METHODS, "how the tree is refitted")
    class_means: str | None = _setting(
        None, str, partial(check_choice, choices=model.CLASS_MEANS), "'path' or the paper's 'all'"
    )
    refit_every: int | None = _setting(None, int, check_count, "epochs between refits")
    max_leaves: int | None = _setting(
        None,
        int,
        _check_leaves,
        "above the classes, find kinds; with no labels, clusters",
    )
    max_depth: int = _setting(model.MAX_DEPTH, int, check_count, "the most levels, for cart")
    min_leaf_share: float = _setting(
        model.MIN_LEAF_SHARE, float, partial(check_number, below=0.5), "of the rows, for cart"
    )
    deepen_every: float | None = _setting(
        None, float, check_number, "epochs until cart gets one more level; 0 gives all at once"
    )

    @property
    def backbone(self) -> str:
        return backbone_of(self.encoder)

    @property
    def convolves(self) -> bool:
        return self.encoder in model.CONVOLUTIONAL or self.decoder in model.CONVOLUTIONAL


def checked_choices(given: Mapping[str, Any], spell: Callable[[str], str] = str) -> dict[str, Any]:
    """The settings that the user chose, which are those that aren't None."""
    known = {setting.name: setting.metadata["check"] for setting in fields(Settings)}
    chosen = {name: value for name, value in given.items() if value is not None}
    for name, value in chosen.items():
        if name not in known:
            raise InputError(f"There is no setting {name!r}. Use: {', '.join(known)}.")
        if known[name]:
            known[name](spell(name), value)
    return chosen

"""Choose what the user left unset in a `CVAE`, by the recipes' rules and from its first rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import keras

from tfcvae._cvae.encoders.calling import EncoderInput, is_from_keras_hub
from tfcvae._cvae.encoders.inspection import takes_eight_bit
from tfcvae._cvae.model.inputs import ROUNDING, is_image_shape
from tfcvae._cvae.model.likelihoods import Bernoulli, Likelihood, ScaledGaussian
from tfcvae._data.images.pixel_scale import LEAST_WHITE
from tfcvae._errors import notice
from tfcvae._settings.data_facts import DataFacts
from tfcvae._settings.model import MAPS, REFIT_ROWS, Network
from tfcvae._settings.own_encoders import around_own_encoder
from tfcvae._settings.recipes import resolve

# These arguments of `CVAE` are None until `chosen_for` gives them a value.
ADAPTING = (
    *("encoder", "decoder", "likelihood", "width"),
    *("gamma", "tree_loss", "reconstruction_weight", "swap_weight"),
)
EIGHT_BIT = (0.0, 255.0)
_SPARE_DIMENSIONS = Network.latent_dim // 2


@dataclass(frozen=True, kw_only=True)
class FirstRows:
    """This is what a model knows of its data when it is built. `build` knows only the shape."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    extent: tuple[float, float] = (0.0, 1.0)  # the lowest and the highest value
    rows: int = REFIT_ROWS
    # This is false for kinds, clusters, pseudo-labels and the cart tree.
    has_plain_tree: bool = True


def default_latent_dim(num_classes: int) -> int:
    """Each split gets a dimension, and the decoder keeps some of its own."""
    return max(Network.latent_dim, num_classes - 1 + _SPARE_DIMENSIONS)


def range_for(given: Mapping[str, Any], first: FirstRows) -> tuple[float, float] | None:
    """Return the `value_range` of the model whose arguments are `given`, or None for no scaling."""
    if given["value_range"] is not None or not is_image_shape(first.shape):
        return given["value_range"]
    if first.dtype == "uint8":
        rescales = isinstance(given["encoder"], keras.Layer) and (
            takes_eight_bit(given["encoder"]) or is_from_keras_hub(given["encoder"])
        )
        return EIGHT_BIT if rescales else None
    # Rows of two axes may as well be series, and other likelihoods take any numbers as they are.
    if len(first.shape) == 2 or not isinstance(given["likelihood"], Bernoulli | None):
        return None
    low, high = first.extent
    if low >= -ROUNDING * 255 and LEAST_WHITE <= high <= (1 + ROUNDING) * 255:
        return EIGHT_BIT
    if -1 - ROUNDING <= low < -ROUNDING and high <= 1 + ROUNDING:
        return (-1.0, 1.0)
    return None


def encoder_input_for(encoder: object, value_range: tuple[float, float] | None) -> EncoderInput:
    """The user's encoder gets values as they were given. Our own networks get them from 0 to 1."""
    if value_range is None or not isinstance(encoder, keras.Layer):
        return EncoderInput()
    if value_range == EIGHT_BIT and is_from_keras_hub(encoder) and not takes_eight_bit(encoder):
        notice(
            "A KerasHub backbone doesn't scale pixels, so they are scaled as ImageNet's are. For "
            "another scaling, put the preset's ImageConverter in front of it, in a Sequential."
        )
        return EncoderInput.of_imagenet()
    return EncoderInput.of_range(value_range)


def likelihood_for(given: Mapping[str, Any], first: FirstRows) -> Likelihood:
    if given["likelihood"] is not None:
        return given["likelihood"]
    low, high = first.extent
    is_unit = first.dtype == "uint8" or -ROUNDING <= low <= high <= 1 + ROUNDING
    return Bernoulli() if is_unit or range_for(given, first) else ScaledGaussian()


def chosen_for(given: Mapping[str, Any], first: FirstRows) -> dict[str, Any]:
    """Return a value for each of `ADAPTING` that is None among the model's arguments, `given`."""
    unset = [name for name in ADAPTING if given[name] is None]
    if not unset:
        return {}
    classes, encoder, is_image = given["num_classes"], given["encoder"], is_image_shape(first.shape)
    shape = (*first.shape, 1)[:3] if is_image else first.shape
    facts = DataFacts("images" if is_image else "features", shape, first.rows, classes)
    chosen = {"xla": False, "latent_dim": given["latent_dim"]}
    if is_image and facts.is_photo and not (encoder is None and first.has_plain_tree):
        chosen["encoder"] = MAPS if encoder == MAPS and given["latent_dim"] >= classes else "conv"
    settings = resolve(chosen, facts)
    likelihood = likelihood_for(given, first)
    if isinstance(encoder, keras.Layer):
        is_photo = is_image and facts.is_photo
        settings = around_own_encoder(settings, math.prod(shape), is_photo=is_photo)
    found = {name: getattr(settings, name) for name in ADAPTING if name != "likelihood"}
    if isinstance(encoder, str):  # Each named encoder has a decoder of its own name.
        found["decoder"] = encoder
    if encoder == MAPS or not isinstance(likelihood, Bernoulli):
        found["swap_weight"] = 0.0
    found["likelihood"] = likelihood
    return {name: found[name] for name in unset}

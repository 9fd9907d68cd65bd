"""Find out what a network gives, since it may be one that the user built."""

import math

import keras

from tfcvae._errors import InputError


def output_size(network: keras.Layer, shape: tuple[int, ...]) -> int:
    """Return how many numbers `network` gives for a row of `shape`, building it if need be."""
    try:
        return math.prod(network(keras.Input(shape)).shape[1:])
    except (ValueError, AttributeError) as error:
        raise InputError(
            f"The network {network.name!r} must map rows of shape {shape} to one tensor: {error}"
        ) from error


def ends_in_sigmoid(network: keras.Layer) -> bool:
    """Say whether a decoder gives probabilities, as other VAEs' often do. Ours give logits."""
    if isinstance(network, keras.Model) and network.layers:
        reshaping = keras.layers.Reshape | keras.layers.Flatten | keras.layers.Cropping2D
        last = [layer for layer in network.layers if not isinstance(layer, reshaping)][-1:]
        return any(map(ends_in_sigmoid, last))
    return getattr(network, "activation", None) is keras.activations.sigmoid

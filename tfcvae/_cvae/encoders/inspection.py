"""Find out what a network does, since it may be one that the user built."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

# A layer that shrinks its input this many times or more was made for pixels from 0 to 255.
_EIGHT_BIT_SHRINKING = 20
_PROBES = 4


def layers_of(network: keras.Layer) -> list[keras.Layer]:
    """Return the network and its layers, at any depth of nested models, in order."""
    inner = network.layers if isinstance(network, keras.Model | keras.layers.Pipeline) else []
    return [network, *(each for layer in inner for each in layers_of(layer))]


def ends_in_sigmoid(network: keras.Layer) -> bool:
    """Say whether a decoder gives probabilities, as other VAEs' often do. Ours give logits."""
    if isinstance(network, keras.Model) and network.layers:
        reshaping = keras.layers.Reshape | keras.layers.Flatten | keras.layers.Cropping2D
        last = [layer for layer in network.layers if not isinstance(layer, reshaping)][-1:]
        return any(map(ends_in_sigmoid, last))
    return getattr(network, "activation", None) is keras.activations.sigmoid


def convolves(network: keras.Layer) -> bool:
    """Say whether a network has a convolution. One that isn't built is judged by its layers."""
    has_kernels = any(len(weight.shape) > 3 for weight in network.weights)
    return has_kernels or any(hasattr(layer, "kernel_size") for layer in layers_of(network))


def takes_eight_bit(encoder: keras.Layer) -> bool:
    """Say whether the encoder begins by scaling down pixels that run from 0 to 255."""
    for layer in layers_of(encoder):
        if isinstance(layer, keras.layers.Normalization) and layer.built:
            return bool(np.mean(layer.variance) >= _EIGHT_BIT_SHRINKING**2)
        # Keras's Rescaling and KerasHub's ImageConverter have both of these.
        if hasattr(layer, "offset") and getattr(layer, "scale", None) is not None:
            return bool(np.mean(layer.scale) <= 1 / _EIGHT_BIT_SHRINKING)
        if hasattr(layer, "kernel_initializer"):
            break
    return False


def is_fixed(encoder: keras.Layer) -> bool:
    """Say whether an encoder learns nothing and draws no noise, so that its features never change.

    A layer's seed is among its variables, but not among its weights.
    """
    is_frozen = bool(encoder.weights) and not encoder.trainable_weights
    return is_frozen and len(encoder.variables) == len(encoder.weights)


def sight_of(features: Callable[[tf.Tensor], tf.Tensor], shape: tuple[int, ...]) -> tuple[int, int]:
    """Return the height and width of the pixels that can move the middle cell of a grid.

    They are the pixels with a gradient, in a few images of noise.
    """
    images = tf.constant(np.random.default_rng(0).random((_PROBES, *shape), np.float32))
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(images)
        grid = tf.cast(features(images), tf.float32)
        cell = grid[:, grid.shape[1] // 2, grid.shape[2] // 2]
        total = tf.reduce_sum(tf.square(cell) + cell)
    slopes = tape.gradient(total, images, unconnected_gradients="zero").numpy()
    places = np.argwhere(slopes.reshape(_PROBES, *shape[:2], -1).any(axis=(0, 3)))
    height, width = np.ptp(places, axis=0) + 1 if len(places) else shape[:2]
    return int(height), int(width)

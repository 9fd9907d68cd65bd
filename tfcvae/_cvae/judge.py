"""Train the judge: a plain softmax network, which is both a baseline and a check of redrawings."""

import math
from itertools import count

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from tfcvae._batches import RowArray
from tfcvae._cvae.conversion import converted
from tfcvae._cvae.encoders.fused import FusedAdam
from tfcvae._cvae.encoders.networks import LayerFactory
from tfcvae._cvae.model.augmentation import distort
from tfcvae._cvae.model.noise import row_keys
from tfcvae._cvae.training.feeding import Arrays
from tfcvae._model.judge import Judge
from tfcvae._settings.training import Settings

_BATCH_SIZE, _LEARNING_RATE = 32, 4e-3
_MOST_ROWS_SEEN = 32_000
_LONGEST_SIDE = 80  # Larger images are reduced, so that the cost stays level.


def train_judge(
    x: RowArray, labels: np.ndarray, weights: np.ndarray, classes: int, settings: Settings
) -> Judge:
    """It gets twice the C+VAE's epochs, up to a limit, and its augmentation. `x` is 8-bit."""
    shape, seeds = x.shape[1:], np.random.default_rng([settings.seed, 1])
    network = _network(LayerFactory(shape, classes, 0, keras.DTypePolicy("float32"), seeds))
    weights = np.where(labels >= 0, weights, 0).astype(np.float32)
    passes, labels = count(), labels.clip(0)
    batches = Arrays(x, labels, labels, weights).for_training(
        _BATCH_SIZE, lambda: [settings.seed, next(passes)]
    )
    steps = math.ceil(min(2 * settings.epochs * len(labels), _MOST_ROWS_SEEN) / _BATCH_SIZE)
    optimizer = FusedAdam(keras.optimizers.schedules.CosineDecay(_LEARNING_RATE, steps))
    optimizer.build(network.trainable_variables)
    changes = {name: getattr(settings, name) for name in ("shift", "warp", "flip", "turn")}

    @tf.function(autograph=False)
    def step(images: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor) -> None:
        keys = row_keys(settings.seed + 1, optimizer.iterations.value, tf.range(images.shape[0]))
        images = distort(tf.cast(images, tf.float32) / 255, keys, **changes)
        with tf.GradientTape() as tape:
            logits = network(images, training=True)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
            loss = tf.reduce_mean(weights * losses)
        optimizer.apply(tape.gradient(loss, network.trainable_variables))

    for batch in batches.repeat().take(steps):
        step(*batch)
    graph = converted(
        lambda flat: tf.nn.softmax(network(tf.reshape(flat, [-1, *shape]))), math.prod(shape)
    )
    return Judge(np.frombuffer(graph, np.uint8))


def _network(make: LayerFactory) -> keras.Model:
    h = images = keras.Input(make.shape)
    reduction = math.ceil(max(make.shape[:2]) / _LONGEST_SIDE)
    stack = [layers.AveragePooling2D(reduction, padding="same")] if reduction > 1 else []
    stack += [layers.Rescaling(2, -1), *make.convolution(24, 2, 5), *make.convolution(48, 2)]
    for layer in (*stack, *make.convolution(64, 2), *make.convolution(64)):
        h = layer(h)
    pooled = layers.concatenate([layers.GlobalMaxPooling2D()(h), layers.GlobalAvgPool2D()(h)])
    return keras.Model(images, make.weighted(layers.Dense, make.num_outputs)(pooled))

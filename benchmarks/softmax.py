"""A run's encoder under a softmax head, with the same rows, noise, optimizer and schedule."""

import math
from itertools import count
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from tfcvae import load_run
from tfcvae._cli.process import keep_freed_memory
from tfcvae._cvae.cvae import CVAE
from tfcvae._cvae.model.augmentation import distort
from tfcvae._cvae.model.noise import Stream, dropout
from tfcvae._cvae.training.feeding import Arrays
from tfcvae._cvae.training.trainer import build_model, build_optimizer
from tfcvae._fitting.preparation import prepare
from tfcvae._runs.origin import reload_data


class Softmax(keras.Model):
    def __init__(self, source: CVAE) -> None:
        super().__init__(autocast=False)
        self.encoder = source.encoder
        self.head = keras.layers.Dense(source.num_classes, dtype="float32")
        self.rates = source.dropout, source.feature_dropout
        self.changes = {name: getattr(source, name) for name in ("shift", "warp", "flip")}

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        x = tf.cast(x, tf.float32) / (255 if x.dtype == tf.uint8 else 1)
        if not training:
            return self.head(self.encoder(x))
        keys = tf.cast(tf.random.uniform(tf.shape(x)[:1], 0, 2**31 - 1, tf.int32), tf.uint32)
        if any(self.changes.values()):
            x = distort(x, keys, **self.changes)
        x = self.encoder(dropout(x, self.rates[0], keys, Stream.INPUT_DROPOUT), training=True)
        return self.head(dropout(x, self.rates[1], keys, Stream.FEATURE_DROPOUT))


def softmax_errors(folder: Path) -> dict[str, object]:
    keep_freed_memory()
    record = load_run(folder).record
    job = prepare(reload_data(record["data"]), record["chosen"])
    settings, train = job.settings, job.examples(job.partition.train)
    keras.utils.set_random_seed(settings.seed)
    source = build_model(settings, job.schema)
    source.build((None, *job.schema.shape))
    model, steps = Softmax(source), math.ceil(len(train.labels) / settings.batch_size)
    # The clip on the gradient is sized for γ, so it is left out.
    optimizer = build_optimizer(settings, steps)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(optimizer, loss, jit_compile=settings.xla, steps_per_execution=16)
    arrays, passes = Arrays.checked(train.x, train.labels, None, source.accepts), count()
    batches = arrays.for_training(settings.batch_size, lambda: next(passes))
    model.fit(batches, epochs=settings.epochs, verbose=0)
    errors = {}
    for key, rows in (
        ("validation_error", job.partition.validation),
        ("error", job.partition.test),
    ):
        held = job.examples(rows)
        predicted = model.predict(held.x, batch_size=500, verbose=0).argmax(axis=1)
        errors[key] = round(float(np.mean(predicted != held.labels)), 5)
    return errors

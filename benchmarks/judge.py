"""A small convolutional classifier that shares nothing with the C+VAE but its training images."""

import keras
import numpy as np
from keras import layers

from benchmarks.record import RUNS

EPOCHS, BATCH_SIZE = 3, 64


def judge_for(name: str, images: np.ndarray, labels: np.ndarray) -> keras.Model:
    """Trained once, and then kept beside the runs."""
    path = RUNS / f"judge-{name}.keras"
    if path.exists():
        return keras.saving.load_model(path, compile=False)
    keras.utils.set_random_seed(0)
    judge = keras.Sequential(
        [
            keras.Input(images.shape[1:]),
            layers.Rescaling(1 / 255),
            layers.Conv2D(16, 5, strides=2, activation="relu"),
            layers.Conv2D(32, 3, strides=2, activation="relu"),
            layers.Flatten(),
            layers.Dense(128, activation="relu"),
            layers.Dense(int(labels.max()) + 1),
        ]
    )
    rate = keras.optimizers.schedules.CosineDecay(4e-3, EPOCHS * len(images) // BATCH_SIZE)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    judge.compile(keras.optimizers.Adam(rate), loss, steps_per_execution=32)
    judge.fit(images, labels, BATCH_SIZE, EPOCHS, verbose=0)
    RUNS.mkdir(exist_ok=True)
    judge.save(path)
    return judge


def verdicts(judge: keras.Model, images: np.ndarray) -> np.ndarray:
    return judge.predict(images, batch_size=1000, verbose=0).argmax(axis=1)

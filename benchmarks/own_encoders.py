"""Three plain encoders on three sets of images, under `CVAE` and under a softmax head.

    python -m benchmarks.own_encoders [--models softmax cvae] [--data ...] [--encoders ...]
    python -m benchmarks.own_encoders --times
    python -m benchmarks.own_encoders --table

Each model takes `compile("adam")` and 15 epochs in batches of 32, with no validation rows. "cvae"
is `CVAE(classes, encoder=..., gamma=1000, lam=0.1)`, and those two are its own choices as well.
`--times` fits each for three epochs, and counts the first once and the others' mean 14 times.
"""

import argparse
import itertools
import time
from functools import cache

import keras
import numpy as np
import tensorflow as tf
from keras import layers

import tfcvae
from benchmarks.record import DATA, SEEDS, load, save, sized, spread
from tfcvae._cli.process import keep_freed_memory

EPOCHS, TIMED_EPOCHS, BATCH_SIZE, MOST_ROWS = sized(15, 2), sized(3, 2), 32, 10_000
SOURCES = {
    "blood-cells": "blood-cells.tar.gz",
    "steel-defects": "steel-defects.tar.gz",
    "fashion-mnist": "fashion-mnist",
}
Pair = tuple[np.ndarray, np.ndarray]


def strided() -> list[keras.Layer]:
    stack = [layers.Conv2D(filters, 3, 2, "same", activation="relu") for filters in (16, 32, 64)]
    return [*stack, layers.Flatten(), layers.Dense(128, "relu")]


def dense() -> list[keras.Layer]:
    return [layers.Flatten(), layers.Dense(256, "relu"), layers.Dense(128, "relu")]


def pooled() -> list[keras.Layer]:
    """At Keras's own momentum the statistics would be stale, and the softmax no fair rival."""
    stack = []
    for filters in (8, 16, 32):
        stack += [layers.Conv2D(filters, 3, padding="same", use_bias=False), layers.MaxPool2D()]
        stack += [layers.BatchNormalization(momentum=0.9), layers.ReLU()]
    return [*stack, layers.Flatten(), layers.Dense(64, "relu")]


ENCODERS = {"strided": strided, "dense": dense, "pooled": pooled}


@cache
def images(name: str) -> tuple[Pair, Pair]:
    """Return the training and the test rows, with pixels from 0 to 1."""
    data = tfcvae.load_data(DATA / SOURCES[name])
    classes = np.unique(data.train.labels)
    train, test = (
        (np.asarray(rows.inputs[:MOST_ROWS]), np.searchsorted(classes, rows.labels[:MOST_ROWS]))
        for rows in (data.train, data.test)
    )
    return (train[0] / np.float32(255), train[1]), (test[0] / np.float32(255), test[1])


def fitted(kind: str, encoder: str, train: Pair, seed: int, **options: object) -> keras.Model:
    """Fit one model. Both kinds start from the same encoder, and reshuffle in every epoch."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    (x, y), classes = train, int(train[1].max()) + 1
    network = keras.Sequential([keras.Input(x.shape[1:]), *ENCODERS[encoder]()])
    if kind == "softmax":
        model = keras.Sequential([network, layers.Dense(classes, "softmax")])
        model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
        batches = tf.data.Dataset.from_tensor_slices(train).shuffle(len(y)).batch(BATCH_SIZE)
        settings = tf.data.Options()
        settings.autotune.enabled = False  # Its thread would hold up the end of each epoch.
        model.fit(batches.with_options(settings), shuffle=False, verbose=0, **options)
    else:
        model = tfcvae.CVAE(classes, encoder=network, gamma=1000, lam=0.1, seed=seed)
        model.compile("adam")
        model.fit(x, y, batch_size=BATCH_SIZE, verbose=0, **options)
    return model


def errors(kind: str, name: str, encoder: str) -> dict[str, object]:
    """`least_filled` is the lowest ratio of the test rows that a class gets to those it has."""
    train, (x, y) = images(name)
    found, filled = [], []
    for seed in SEEDS:
        model = fitted(kind, encoder, train, seed, epochs=EPOCHS)
        predicted = model.predict(x, batch_size=256, verbose=0).argmax(axis=1)
        found.append(np.mean(predicted != y))
        filled.append((np.bincount(predicted, minlength=y.max() + 1) / np.bincount(y)).min())
    return {"error": spread(found), "least_filled": spread(filled)}


def seconds(kind: str, name: str, encoder: str) -> float:
    train, ends = images(name)[0], [time.perf_counter()]
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    fitted(kind, encoder, train, 0, epochs=TIMED_EPOCHS, callbacks=[clock])
    first, *later = np.diff(ends)
    return round(float(first + (EPOCHS - 1) * np.mean(later)), 1)


def table() -> str:
    saved = load("own_encoders")
    lines = ["| data | encoder | softmax | `CVAE` | least filled leaf | time |", "| --- " * 6 + "|"]
    for name, encoder in itertools.product(SOURCES, ENCODERS):
        softmax, cvae, times = (
            saved.get(f"{name}/{encoder}/{key}") for key in ("softmax", "cvae", "times")
        )
        if softmax and cvae:
            cells = [
                f"{100 * each['error']['mean']:.1f} ± {100 * each['error']['sd']:.1f}"
                for each in (softmax, cvae)
            ]
            cells.append(f"{min(cvae['least_filled']['each']):.0%}")
            cells.append(f"{times['ratio']:.1f}×" if times else "")
            lines.append(f"| {name} | {encoder} | {' | '.join(cells)} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    models = ["softmax", "cvae"]
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--data", nargs="+", choices=SOURCES, default=SOURCES)
    parser.add_argument("--encoders", nargs="+", choices=ENCODERS, default=ENCODERS)
    parser.add_argument("--times", action="store_true", help="measure times, and no errors")
    parser.add_argument("--table", action="store_true", help="only print the saved results")
    given = parser.parse_args()
    keep_freed_memory()
    for name, encoder in () if given.table else itertools.product(given.data, given.encoders):
        if given.times:
            taken = {kind: seconds(kind, name, encoder) for kind in ("softmax", "cvae")}
            ratio = round(taken["cvae"] / taken["softmax"], 2)
            save("own_encoders", f"{name}/{encoder}/times", {"seconds": taken, "ratio": ratio})
        for kind in () if given.times else given.models:
            save("own_encoders", f"{name}/{encoder}/{kind}", errors(kind, name, encoder))
    print(table())


if __name__ == "__main__":
    main()

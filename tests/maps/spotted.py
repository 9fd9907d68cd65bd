"""Colour images that aren't square: smooth surfaces, of which two in three have a spot."""

from unittest import mock

import numpy as np

from tfcvae._data import DataOptions
from tfcvae._explain.counterfactuals import redrawing
from tfcvae._jobs.train import Request, train
from tfcvae._runs.origin import Origin

CLASSES = np.array(["blue", "clean", "red"])
SHAPE = (24, 32, 3)


def spotted(rows, seed=0):
    """Return the images, their class numbers, and each spot's middle as (down, across)."""
    random = np.random.default_rng(seed)
    y, (down, across) = np.arange(rows) % 3, np.indices(SHAPE[:2])
    middles = random.uniform((5, 5), (19, 27), (rows, 2))
    x = random.uniform(90, 170, (rows, 1, 1, 1)) + random.normal(0, 4, (rows, *SHAPE))
    for image, label, (row, column) in zip(x, y, middles, strict=True):
        spot = np.exp(-((down - row) ** 2 + (across - column) ** 2) / 14)[..., None]
        image += spot * np.array([(-70, -40, 80), (0, 0, 0), (80, -50, -60)])[label]
    return x.clip(0, 255).astype(np.uint8), y, middles


def write_spotted(path, rows, test_rows=30):
    (x, y, _), (test_x, test_y, _) = spotted(rows), spotted(test_rows, seed=1)
    np.savez(path, x_train=x, y_train=CLASSES[y], x_test=test_x, y_test=CLASSES[test_y])
    return path


def few_attempts():
    return mock.patch.object(redrawing, "ATTEMPTS", redrawing.ATTEMPTS[5:13:2])


def train_on_spots(folder):
    origin = Origin(str(write_spotted(folder / "spots.npz", 300)), None, DataOptions())
    chosen = {"epochs": 8, "draw_steps": 150}
    with few_attempts():
        return train(Request(origin=origin, chosen=chosen, out=folder / "r"))

"""Grey photos with a spot of the class's colour, and a backbone in NumPy that sees colours."""

from types import SimpleNamespace

import numpy as np

from tfcvae._data import Data, Rows
from tfcvae._pretrained.backbone import Backbone

SIDE, PATCH = 8, 4
COLOURS = np.array([[230, 20, 20], [20, 230, 20], [20, 20, 230]], np.uint8)
_WAVES = np.random.default_rng(0).normal(0, 1 / 60, (3, 32))


def photos(count, seed=0, classes=3):
    """The pixels, the labels, and each spot's (down, across) in patches. A spot is 2 by 2."""
    random = np.random.default_rng(seed)
    x = random.integers(100, 140, (count, SIDE * PATCH, SIDE * PATCH, 3), np.uint8)
    y, places = np.arange(count) % classes, random.integers(0, SIDE - 3, (count, 2))
    for image, label, (top, left) in zip(x, y, PATCH * places, strict=True):
        image[top : top + 2 * PATCH, left : left + 2 * PATCH] = COLOURS[label]
    return x, y, places


def marked(x, rows):
    """With a yellow square in the last corner, where no spot lies."""
    x = x.copy()
    x[rows, -2 * PATCH :, -2 * PATCH :] = 255, 255, 0
    return x


def rows_of(x, y):
    return Rows(x, y.astype(str).astype(object), np.arange(len(x)).astype(str).astype(object))


def data_of(x, y):
    return Data("spots", "images", rows_of(x, y))


class _Variable:
    def __init__(self, value):
        self.value, self.shape = value, value.shape

    def assign(self, value):
        self.value = value

    def numpy(self):
        return self.value


class Colours(Backbone):
    """A patch's features are waves over its mean colour. `passed` counts the images it saw."""

    def __init__(self, name="colours"):
        super().__init__(None)
        self.passed = []
        self.network = SimpleNamespace(
            mean_patches=_Variable(np.zeros((SIDE, SIDE, 32), np.float32)),
            centre=_Variable(np.zeros(32, np.float32)),
            spread=_Variable(np.ones(32, np.float32)),
            fingerprint=lambda: name,
        )

    def _computed(self, images):
        self.passed += [1] * len(images)
        colours = images.reshape(-1, SIDE, PATCH, SIDE, PATCH, 3).mean(axis=(2, 4))
        grain = np.sin(images[:, ::PATCH, ::PATCH, :1] * np.arange(32.0)) / 4
        patches = np.float32(np.cos(colours @ _WAVES) + grain)
        return patches.mean(axis=(1, 2)), patches.astype(np.float16)

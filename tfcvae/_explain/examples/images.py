"""Keep a few training images of each class: traversals start from them, and they can stand in."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tfcvae._files import opening

FILE = "images.npz"
_A_CLASS, _IN_ALL = 8, 256


@dataclass(frozen=True, eq=False)
class ExampleImages:
    images: np.ndarray  # uint8
    labels: np.ndarray

    @classmethod
    def among(cls, images: np.ndarray, labels: np.ndarray, odds: np.ndarray) -> Self:
        """Take images from the surer half of each class, by the model's log `odds` of `labels`."""
        classes, chosen = np.unique(labels[labels >= 0]), []
        for label in classes:
            own = np.flatnonzero(labels == label)
            surer = own[odds[own] >= np.median(odds[own])]
            chosen += surer[: int(np.clip(_IN_ALL // len(classes), 1, _A_CLASS))].tolist()
        pixels = images[chosen]
        if pixels.dtype != np.uint8:
            pixels = np.round(255 * pixels.clip(0, 1)).astype(np.uint8)
        return cls(pixels, labels[chosen])

    def of(self, classes: np.ndarray | int) -> np.ndarray:
        return self.images[np.isin(self.labels, classes)]

    def nearest(self, image: np.ndarray, label: int) -> np.ndarray | None:
        """Return the example of the class that is most like the 8-bit image."""
        if not len(others := self.of(label)):
            return None
        return others[np.square(others - image.astype(float)).sum(axis=(1, 2, 3)).argmin()]

    def save(self, folder: Path) -> None:
        np.savez_compressed(folder / FILE, allow_pickle=False, **vars(self))

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (folder / FILE).exists():
            return None
        with opening(folder / FILE), np.load(folder / FILE) as saved:
            return cls(saved["images"], saved["labels"])

"""A run's pretrained backbone: opened when first needed, and asked about each image once."""

import hashlib
import time
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from tfcvae._batches import RowArray, chunks
from tfcvae._errors import InputError, notice

if TYPE_CHECKING:
    from tfcvae._cvae.encoders.pretrained import Pretrained

_FILE = "backbone.keras"
_BATCH_SIZE, _MOST_REMEMBERED, _SECONDS_A_NOTICE = 16, 200_000, 20


class Backbone:
    """Called on uint8 images, it gives the features that the C+VAE takes."""

    def __init__(self, opener: Callable[[], "Pretrained"]) -> None:
        self._opener, self._is_standardised = opener, False
        self._remembered: dict[bytes, np.ndarray] = {}

    @classmethod
    def from_preset(cls, preset: str, image_shape: tuple[int, ...]) -> Self:
        backbone = cls(partial(_from_preset, preset, image_shape))
        _ = backbone.network  # A preset that can't be had is refused before a run begins.
        return backbone

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(partial(_from_file, folder / _FILE))

    def save(self, folder: Path) -> None:
        self.network.save(folder / _FILE)

    @cached_property
    def network(self) -> "Pretrained":
        return self._opener()

    def standardise_on(self, images: RowArray) -> None:
        """Only the first call counts, so that every trial of a search sees the same features."""
        if self._is_standardised:
            return
        self._is_standardised = True
        self._remembered.clear()  # so that it counts the images that `total` sums
        network, total = self.network, np.zeros(self.network.mean_patches.shape)
        features = self._raw(images, total)
        network.mean_patches.assign(np.float32(total / len(self._remembered)))
        network.centre.assign(features.mean(axis=0))
        # Dividing by its own spread alone would magnify a dead feature's noise.
        network.spread.assign(features.std(axis=0) + 0.1 * features.std(axis=0).mean() + 1e-12)

    def __call__(self, images: RowArray) -> np.ndarray:
        return (self._raw(images) - self.network.centre.numpy()) / self.network.spread.numpy()

    def patches(self, images: np.ndarray) -> np.ndarray:
        """(rows, side, side, channels): how each patch differs from the usual one in its place."""
        network, (token, patches) = self.network, self._tokens(images)
        keys = [hashlib.sha256(image).digest() for image in np.ascontiguousarray(images)]
        self._remembered.update(zip(keys, network.pooled(token, patches).numpy(), strict=True))
        spread = network.spread.numpy()[-patches.shape[-1] :]
        return (patches - network.mean_patches.numpy()) / spread

    def _tokens(self, images: np.ndarray) -> tuple[np.ndarray, ...]:
        network = self.network
        batches = [network.as_graph(network.tokens, each) for each in chunks(images, _BATCH_SIZE)]
        return tuple(map(np.concatenate, zip(*batches, strict=True)))

    def _raw(self, images: RowArray, total: np.ndarray | None = None) -> np.ndarray:
        """The features before standardising. The patches of new images are added to `total`."""
        if len(self._remembered) > _MOST_REMEMBERED:
            self._remembered.clear()
        rows, told_at = [], time.monotonic()
        for batch in map(np.ascontiguousarray, chunks(images, _BATCH_SIZE)):
            keys = [hashlib.sha256(image).digest() for image in batch]
            if new := {key: i for i, key in enumerate(keys) if key not in self._remembered}:
                token, patches = self._tokens(batch[list(new.values())])
                features = self.network.pooled(token, patches).numpy()
                self._remembered.update(zip(new, features, strict=True))
                if total is not None:
                    total += np.sum(patches, axis=0)
            rows += [self._remembered[key] for key in keys]
            if time.monotonic() - told_at > _SECONDS_A_NOTICE:
                notice(f"The backbone has seen {len(rows):,} of {images.shape[0]:,} images.")
                told_at = time.monotonic()
        return np.stack(rows)


def _pretrained() -> type["Pretrained"]:
    try:
        from tfcvae._cvae.encoders.pretrained import Pretrained
    except ImportError as error:
        raise InputError(
            "A pretrained encoder needs KerasHub, with a Keras that it supports. In tfcvae's "
            f'folder, run: pip install ".[pretrained]" ({error})'
        ) from error
    return Pretrained


def _from_preset(preset: str, image_shape: tuple[int, ...]) -> "Pretrained":
    return _pretrained().from_preset(preset, image_shape)


def _from_file(path: Path) -> "Pretrained":
    from tfcvae._cvae.loading import load_model

    _pretrained()
    return load_model(path)

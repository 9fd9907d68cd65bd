"""A run's pretrained backbone: opened when first needed, and asked about each image once."""

import hashlib
import time
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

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

    def standardise_on(self, images: Any) -> None:
        """Only the first call counts, so that every trial of a search sees the same features."""
        if self._is_standardised:
            return
        self._is_standardised = True
        network, total = self.network, np.zeros(self.network.mean_patches.shape)
        features = self._raw(images, total)
        network.mean_patches.assign(np.float32(total / len(self._remembered)))
        network.centre.assign(features.mean(axis=0))
        # Dividing by its own spread alone would magnify a dead feature's noise.
        network.spread.assign(features.std(axis=0) + 0.1 * features.std(axis=0).mean() + 1e-12)

    def __call__(self, images: Any) -> np.ndarray:
        return (self._raw(images) - self.network.centre.numpy()) / self.network.spread.numpy()

    def patches(self, images: np.ndarray) -> np.ndarray:
        """(rows, side, side, channels): how each patch differs from the usual one in its place."""
        network = self.network
        token, patches = (np.concatenate(each) for each in zip(*self._tokens(images), strict=True))
        keys = [hashlib.sha256(image).digest() for image in np.ascontiguousarray(images)]
        self._remembered.update(zip(keys, network.pooled(token, patches).numpy(), strict=True))
        spread = network.spread.numpy()[-patches.shape[-1] :]
        return (patches - network.mean_patches.numpy()) / spread

    def _tokens(self, images: np.ndarray) -> Iterator[Any]:
        for start in range(0, len(images), _BATCH_SIZE):
            yield self.network.as_graph(self.network.tokens, images[start : start + _BATCH_SIZE])

    def _raw(self, images: Any, total: np.ndarray | None = None) -> np.ndarray:
        """The features before standardising. The patches of new images are added to `total`."""
        if len(self._remembered) > _MOST_REMEMBERED:
            self._remembered.clear()
        rows, told_at = [], time.monotonic()
        for start in range(0, len(images), _BATCH_SIZE):
            batch = np.ascontiguousarray(images[start : start + _BATCH_SIZE])
            keys = [hashlib.sha256(image).digest() for image in batch]
            if new := {key: i for i, key in enumerate(keys) if key not in self._remembered}:
                token, patches = next(self._tokens(batch[list(new.values())]))
                features = self.network.pooled(token, patches).numpy()
                self._remembered.update(zip(new, features, strict=True))
                if total is not None:
                    total += np.sum(patches, axis=0)
            rows += [self._remembered[key] for key in keys]
            if time.monotonic() - told_at > _SECONDS_A_NOTICE:
                notice(f"The backbone has seen {len(rows):,} of {len(images):,} images.")
                told_at = time.monotonic()
        return np.stack(rows)


def _pretrained() -> Any:
    try:
        return import_module("tfcvae._cvae.encoders.pretrained").Pretrained
    except ImportError as error:
        raise InputError(
            "A pretrained encoder needs KerasHub, with a Keras that it supports. In tfcvae's "
            f'folder, run: pip install ".[pretrained]" ({error})'
        ) from error


def _from_preset(preset: str, image_shape: tuple[int, ...]) -> "Pretrained":
    return _pretrained().from_preset(preset, image_shape)


def _from_file(path: Path) -> "Pretrained":
    from tfcvae._cvae.loading import load_model

    _pretrained()
    return load_model(path)

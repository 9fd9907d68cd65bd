"""A run's pretrained backbone: opened when first needed, and asked about each image once."""

import copy
import hashlib
import time
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from tfcvae._batches import RowArray, chunks
from tfcvae._data.images.parts import Parts
from tfcvae._errors import InputError, notice
from tfcvae._files import opening
from tfcvae._pretrained.feature_cache import FeatureCache, forget_unused

if TYPE_CHECKING:
    from tfcvae._pretrained.keras_backbone import Pretrained

_FILE, _PARTS_FILE = "backbone.keras", "parts.npz"
_BATCH_SIZE, _MOST_REMEMBERED, _SECONDS_A_NOTICE = 16, 50_000, 20
# The patches of the latest images stay in memory, so that a batch's reasons and novelty take no
# second pass. They are those of as many images as hold this many values, within these limits.
_RECENT_VALUES, _FEWEST_RECENT, _MOST_RECENT = 2**23, 64, 4_096

Features = tuple[np.ndarray, np.ndarray]  # pooled, and by patch


class Backbone:
    """Called on uint8 images, it gives the features that the C+VAE takes."""

    _folder: Path | None = None  # This is the folder of the run that it was read from.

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
        backbone = cls(partial(_from_file, folder / _FILE))
        backbone._folder, backbone._is_standardised = folder, True
        return backbone

    def save(self, folder: Path) -> None:
        self.network.save(folder / _FILE)

    def save_parts(self, folder: Path) -> None:
        np.savez(folder / _PARTS_FILE, allow_pickle=False, **self.parts.to_arrays())

    def with_parts(self, parts: Parts) -> Self:
        """The same network, looking for these parts."""
        other = copy.copy(self)
        other.parts, other._presences, other._remembered = parts, {}, self._remembered
        return other

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds nothing that the backbone remembers of images."""
        return {**vars(self), "_remembered": {}, "_presences": {}, "_recent": {}}

    @cached_property
    def network(self) -> "Pretrained":
        return self._opener()

    @cached_property
    def _cache(self) -> FeatureCache:
        return FeatureCache(self.network.fingerprint())

    @cached_property
    def parts(self) -> Parts:
        assert self._folder is not None
        with opening(self._folder / _PARTS_FILE), np.load(self._folder / _PARTS_FILE) as arrays:
            return Parts.from_arrays(arrays)

    @cached_property
    def _presences(self) -> dict[bytes, np.ndarray]:
        return {}

    @cached_property
    def _recent(self) -> dict[bytes, Features]:
        return {}

    def keep(self, *parts: RowArray) -> None:
        """Put the features of a job's images in the cache, unless an earlier job did."""
        for _ in self._seen(*parts, keep=True):
            pass
        forget_unused()

    def standardise_on(self, images: RowArray, *others: RowArray) -> None:
        """Only the first call counts, so that every trial of a search sees the same features."""
        if self._is_standardised:
            return
        self._is_standardised = True
        network, total, rows = self.network, np.zeros(self.network.mean_patches.shape), []
        self.keep(images, *others)
        for pooled, patches in self._seen(images):
            total += patches.sum(axis=0, dtype=np.float32)
            rows.append(pooled)
        features = np.concatenate(rows)
        network.mean_patches.assign(np.float32(total / len(features)))
        network.centre.assign(features.mean(axis=0))
        # Dividing by its own spread alone would magnify a dead feature's noise.
        network.spread.assign(features.std(axis=0) + 0.1 * features.std(axis=0).mean() + 1e-12)

    def __call__(self, images: RowArray) -> np.ndarray:
        return self._standardised(self._recall(images, self._remembered, lambda pooled, _: pooled))

    def with_presence(self, images: RowArray) -> np.ndarray:
        """Each part's presence, and then the same features."""

        def summary(pooled: np.ndarray, patches: np.ndarray) -> np.ndarray:
            return np.hstack([self.parts.presence(patches), self._standardised(pooled)])

        return self._recall(images, self._presences, summary)

    def likeness(self, images: RowArray) -> np.ndarray:
        """(rows, parts, side, side): the cosine of each patch with each part."""
        return np.concatenate([*map(self.parts.likeness, self.raw_patches(images))])

    def _standardised(self, pooled: np.ndarray) -> np.ndarray:
        return (pooled - self.network.centre.numpy()) / self.network.spread.numpy()

    @property
    def side(self) -> int:
        """The number of patches along one side of an image."""
        return int(self.network.mean_patches.shape[0])

    @property
    def mean_patch(self) -> np.ndarray:
        return self.network.mean_patches.numpy().mean(axis=(0, 1))

    def patches(self, images: np.ndarray) -> np.ndarray:
        """(rows, side, side, channels): how each patch differs from the usual one in its place."""
        network, patches = self.network, np.concatenate([*self.raw_patches(images)])
        spread = network.spread.numpy()[-patches.shape[-1] :]
        return (patches - network.mean_patches.numpy()) / spread

    def raw_patches(self, images: RowArray) -> Iterator[np.ndarray]:
        """Batches of float16 (rows, side, side, channels)."""
        return (patches for _, patches in self._seen(images))

    def _recall(
        self,
        images: RowArray,
        memory: dict[bytes, np.ndarray],
        summary: Callable[[np.ndarray, np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """Each image's `summary` of its pooled features and patches, unless `memory` has it."""
        rows, progress = [], _Progress(images.shape[0])
        for batch in chunks(images, _BATCH_SIZE):
            if len(memory) > _MOST_REMEMBERED:
                memory.clear()
            keys = _keys(batch)
            if new := {key: i for i, key in enumerate(keys) if key not in memory}:
                features = self._features(batch[list(new.values())], list(new))
                memory.update(zip(new, summary(*features), strict=True))
            rows += [memory[key] for key in keys]
            progress.add(len(batch))
        return np.stack(rows)

    def _seen(self, *parts: RowArray, keep: bool = False) -> Iterator[Features]:
        progress = _Progress(sum(images.shape[0] for images in parts))
        for images in parts:
            for batch in chunks(images, _BATCH_SIZE):
                keys = _keys(batch)
                pooled, patches = self._features(batch, keys, keep=keep)
                if len(self._remembered) <= _MOST_REMEMBERED:
                    self._remembered.update(zip(keys, pooled, strict=True))
                yield pooled, patches
                progress.add(len(batch))

    def _features(self, images: np.ndarray, keys: list[bytes], *, keep: bool = False) -> Features:
        cache, recent = self._cache, self._recent
        found = {key: each for key in keys if (each := recent.get(key) or cache.read(key))}
        if new := {key: i for i, key in enumerate(keys) if key not in found}:
            computed = zip(*self._computed(images[list(new.values())]), strict=True)
            found.update(zip(new, computed, strict=True))
        for key, each in found.items() if keep else ():
            if key in new or not cache.renew(key):
                cache.write(key, *each)
        most = np.clip(1 + _RECENT_VALUES // images[0].size, _FEWEST_RECENT, _MOST_RECENT)
        recent = {key: each for key, each in recent.items() if key not in found} | found
        self._recent = dict(list(recent.items())[-most:])
        return np.stack([found[key][0] for key in keys]), np.stack([found[key][1] for key in keys])

    def _computed(self, images: np.ndarray) -> Features:
        pooled, patches = self.network.as_graph(self.network.features, images)
        return pooled.numpy(), patches.numpy()


class _Progress:
    def __init__(self, total: int) -> None:
        self._done, self._total, self._told_at = 0, total, time.monotonic()

    def add(self, images: int) -> None:
        self._done += images
        if time.monotonic() - self._told_at > _SECONDS_A_NOTICE:
            notice(f"The backbone has seen {self._done:,} of {self._total:,} images.")
            self._told_at = time.monotonic()


def _keys(images: np.ndarray) -> list[bytes]:
    shape = repr(images.shape[1:]).encode()
    return [hashlib.sha256(shape + image.tobytes()).digest() for image in images]


def _pretrained() -> type["Pretrained"]:
    try:
        from tfcvae._pretrained.keras_backbone import Pretrained
    except ImportError as error:
        raise InputError(
            "A pretrained encoder needs KerasHub, with a Keras that it supports. In tfcvae's "
            f'folder, run: pip install ".[pretrained]" ({error})'
        ) from error
    return Pretrained


def _from_preset(preset: str, image_shape: tuple[int, ...]) -> "Pretrained":
    return _pretrained().from_preset(preset, image_shape)


def _from_file(path: Path) -> "Pretrained":
    from tfcvae._keras.loading import open_keras_file

    _pretrained()
    return open_keras_file(path)

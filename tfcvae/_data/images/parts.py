"""Learned parts of photos: directions among a backbone's patches, and how present each one is."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

STRONGEST = 3  # A part's presence is its mean cosine with this many of its likest patches.
NO_PATCH = -1
_BY_PART = ("vectors", "numbers", "classes", "source_ids", "source_patches")


def unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("...c,...c->...", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-12)[..., None]


def directions(patches: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """(rows, side, side, channels) → float32 (rows, patches, channels), each of length 1."""
    return unit(patches.reshape(len(patches), -1, len(centre)).astype(np.float32) - centre)


def cosines(patches: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(rows, patches, channels) and (parts, channels), of length 1 → (rows, parts, patches)."""
    flat = vectors @ patches.reshape(-1, patches.shape[-1]).T
    return flat.reshape(len(vectors), *patches.shape[:2]).transpose(1, 0, 2)


def presence(likeness: np.ndarray) -> np.ndarray:
    """(rows, parts, patches) → (rows, parts), from 0 to 1."""
    return np.sort(likeness, axis=2)[..., -STRONGEST:].mean(axis=2).clip(0, 1)


@dataclass(frozen=True, eq=False)
class Parts:
    """A part is the mean of a few real patches, each from another training photo of its class."""

    centre: np.ndarray  # (channels,): the training photos' mean patch
    side: int  # A photo has this many patches along one side.
    vectors: np.ndarray  # (parts, channels), of length 1
    numbers: np.ndarray  # (parts,), as is `classes`
    classes: np.ndarray
    source_ids: np.ndarray  # (parts, sources), the likest first. "" and `NO_PATCH` fill a row.
    source_patches: np.ndarray
    # What `edit --drop-terms` painted out of the training photos, so that a later edit does too.
    erased: np.ndarray  # (parts, channels)
    last_number: int  # No part of this run, or of one that it was edited from, has a higher one.

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"part {number}" for number in self.numbers.tolist())

    def take(self, indices: np.ndarray) -> Self:
        return replace(self, **{name: getattr(self, name)[indices] for name in _BY_PART})

    def likeness(self, patches: np.ndarray) -> np.ndarray:
        """(rows, side, side, channels) → (rows, parts, side, side)."""
        found = cosines(directions(patches, self.centre), self.vectors)
        return found.reshape(len(patches), -1, self.side, self.side)

    def presence(self, patches: np.ndarray) -> np.ndarray:
        return presence(cosines(directions(patches, self.centre), self.vectors))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(
            side=int(arrays["side"]),
            last_number=int(arrays["last_number"]),
            **{name: arrays[name] for name in ("centre", "erased", *_BY_PART)},
        )

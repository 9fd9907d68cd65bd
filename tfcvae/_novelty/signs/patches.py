"""Patches of a photo that are unlike any in the training photos of its nearest class."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tfcvae._data.images.parts import directions
from tfcvae._novelty.signs.base import LearnedSign, Subjects

_USUAL_PATCHES, _FEWEST_A_CLASS = 2_048, 64
_STRANGEST_SHARE = 1 / 16  # The sign averages over this share of a photo's patches.


def strangest_count(patches: int) -> int:
    return math.ceil(_STRANGEST_SHARE * patches)


@dataclass(frozen=True, eq=False)
class StrangePatches(LearnedSign):
    """The mean cosine distance from a photo's strangest patches to their nearest usual ones.

    Each class has its own usual patches, and the nearest class counts. A new disease often has
    patches like those of several known ones, but not all like those of one.
    """

    name, most_rows = "strange_patches", 512
    least_spread, reads_inputs = 0.005, True

    usual: np.ndarray  # float16 (classes, patches, channels), each centred and of length 1

    @classmethod
    def fit(cls, subjects: Subjects, labels: np.ndarray) -> Self:
        """Each photo in turn adds those of its patches that are least like its class's so far.

        So a rare thing such as a lesion gets as many as it needs, and a plain background few.
        """
        counts = np.bincount(labels)
        size = max(_USUAL_PATCHES // len(counts), _FEWEST_A_CLASS)
        shares = [iter(np.diff(size * np.arange(n + 1) // n)) for n in counts]
        channels = len(subjects.schema.extractor.parts.centre)
        usual, kept = np.empty((len(counts), size, channels), np.float32), np.zeros_like(counts)
        for label, patches in zip(labels, _photos(subjects), strict=True):
            likest = (patches @ usual[label, : kept[label]].T).max(axis=1, initial=-1)
            for _ in range(next(shares[label])):
                usual[label, kept[label]] = least_alike = patches[likest.argmin()]
                likest = np.maximum(likest, patches @ least_alike)
                kept[label] += 1
        return cls(usual.astype(np.float16))

    def measure(self, subjects: Subjects) -> np.ndarray:
        usual, found = self.usual.astype(np.float32), []
        for patches in _photos(subjects):
            gaps = np.sort(1 - (usual @ patches.T).max(axis=1))  # (classes, patches)
            found.append(gaps[:, -strangest_count(len(patches)) :].mean(axis=1, dtype=float).min())
        return np.array(found)


def _photos(subjects: Subjects) -> Iterator[np.ndarray]:
    """Each photo as (patches, channels), centred and of length 1."""
    backbone = subjects.schema.extractor
    for batch in backbone.raw_patches(subjects.inputs):
        yield from directions(batch, backbone.parts.centre)

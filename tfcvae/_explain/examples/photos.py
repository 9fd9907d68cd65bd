"""Keep small copies of some training photos, and crops of each part, for a run to show."""

import io
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from tfcvae._files import opening

FILE = "photos.npz"
_JPEGS = ("photos", "crops")


@dataclass(frozen=True, kw_only=True, eq=False)
class ExamplePhotos:
    """The photos are a seeded sample of each class, in no order."""

    photos: tuple[bytes, ...]
    ids: np.ndarray  # (photos,), as is `labels`
    labels: np.ndarray
    features: np.ndarray  # (photos, features): the backbone's pooled features, of length 1
    crops: tuple[bytes, ...]
    crop_ids: np.ndarray  # (crops,): the id of each crop's photo
    crop_parts: np.ndarray
    presence: np.ndarray  # (2, parts): the median in a part's own class, and in the others

    def crops_of(self, part: int) -> list[int]:
        return np.flatnonzero(self.crop_parts == part).tolist()

    def likest(self, features: np.ndarray, label: int) -> int | None:
        """Return the photo of this class whose pooled features are nearest, by their cosine."""
        among = np.flatnonzero(self.labels == label)
        return int(among[(self.features[among] @ features).argmax()]) if len(among) else None

    def save(self, folder: Path) -> None:
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        for name in _JPEGS:
            arrays[f"{name}_sizes"] = np.array([len(each) for each in arrays[name]], int)
            arrays[name] = np.frombuffer(b"".join(arrays[name]), np.uint8)
        np.savez(folder / FILE, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (folder / FILE).exists():
            return None
        with opening(folder / FILE), np.load(folder / FILE) as saved:
            arrays = {each.name: saved[each.name] for each in fields(cls)}
            for name in _JPEGS:
                files = np.split(arrays[name], np.cumsum(saved[f"{name}_sizes"]))[:-1]
                arrays[name] = tuple(each.tobytes() for each in files)
            return cls(**arrays)


def as_jpeg(pixels: np.ndarray) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG", quality=85)
    return stream.getvalue()

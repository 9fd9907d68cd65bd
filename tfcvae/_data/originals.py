"""The files that rows of images came from: their upright size, and their pixels when wanted."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tfcvae._data.listing import Entry, entries, entry_in
from tfcvae._errors import InputError


@dataclass(frozen=True, slots=True)
class Original:
    source: Path  # a folder, an archive or the file itself
    parts: tuple[str, ...]
    height: int
    width: int


def upright_sizes(originals: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    """(rows, 2): heights and widths. Rows that came from no file have those of their array."""
    given = [None] * shape[0] if originals is None else originals
    sizes = [(each.height, each.width) if each else shape[1:3] for each in given]
    return np.array(sizes, int).reshape(-1, 2)


def reopened(originals: Sequence[Original | None], side: int) -> list[np.ndarray | None]:
    """Upright RGB in its own shape, at most `side` pixels long. None where there is no such file.

    Pictures deeper than 8 bits give None too, since only a run knows their scale.
    """
    found: dict[Original | None, np.ndarray | None] = {}
    for source in {each.source for each in originals if each}:
        wanted = {each.parts: each for each in originals if each and each.source == source}
        if source.is_dir():
            found |= {each: _pixels(entry_in(source, at), side) for at, each in wanted.items()}
            continue
        with suppress(InputError), entries(source) as listed:
            found |= {wanted[e.parts]: _pixels(e, side) for e in listed if e.parts in wanted}
    return [found.get(each) for each in originals]


def _pixels(entry: Entry, side: int) -> np.ndarray | None:
    from tfcvae._data.pictures import DRAFT, deep_values, open_picture, pixels

    with suppress(Exception), entry.open() as stream:  # Decoders raise many types.
        image, size = open_picture(stream, side=side // DRAFT)
        if deep_values(image) is None:
            return pixels(image, (*fitted_within(size, side), 3))
    return None


def fitted_within(size: Sequence[int], side: int) -> tuple[int, int]:
    """A height and width, shrunk alike until neither is over `side`."""
    shrink = min(1, side / max(size))
    return max(1, round(size[0] * shrink)), max(1, round(size[1] * shrink))

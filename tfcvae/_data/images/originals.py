"""Remember the file that each image came from, to give its upright size and its pixels later."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tfcvae._data.listing import ListedFile, entries, entry_in
from tfcvae._data.rows import Rows
from tfcvae._errors import InputError


@dataclass(frozen=True, slots=True)
class Original:
    source: Path  # This is a folder, an archive or the file itself.
    components: tuple[str, ...]  # They make up the path inside the source.
    height: int
    width: int


def upright_sizes(originals: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    """Return heights and widths, as (rows, 2). Rows from no file have those of their array."""
    given = [None] * shape[0] if originals is None else originals
    sizes = [(each.height, each.width) if each else shape[1:3] for each in given]
    return np.array(sizes, int).reshape(-1, 2)


def as_taken(rows: Rows, side: int) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each row's position and its upright RGB photo, uncropped and at most `side` long.

    They come in the order that reads fastest. Where there is no file, or it is deeper than 8 bits
    and only the run knows its scale, the row's own pixels stand in.
    """
    from tfcvae._data.images.pictures import conform

    left = set(range(len(rows)))
    for places, pixels in _reopened([] if rows.originals is None else [*rows.originals], side):
        if pixels is not None:
            left -= {*places}
            yield from ((place, pixels) for place in places)
    sizes = upright_sizes(rows.originals, rows.inputs.shape)
    for place in sorted(left):
        shape = *fitted_within(sizes[place], side), 3
        yield place, conform(rows.inputs[place : place + 1], shape)[0]


def _reopened(
    originals: Sequence[Original | None], side: int
) -> Iterator[tuple[list[int], np.ndarray | None]]:
    wanted: dict[Path, dict[tuple[str, ...], list[int]]] = {}
    for place, each in enumerate(originals):
        if each:
            wanted.setdefault(each.source, {}).setdefault(each.components, []).append(place)
    for source, files in wanted.items():
        if source.is_dir():
            yield from ((at, _pixels(entry_in(source, file), side)) for file, at in files.items())
            continue
        with suppress(InputError, OSError), entries(source) as listed:
            yield from (
                (files[e.components], _pixels(e, side)) for e in listed if e.components in files
            )


def _pixels(entry: ListedFile, side: int) -> np.ndarray | None:
    from tfcvae._data.images.pictures import DRAFT, deep_values, open_picture, pixels

    with suppress(Exception), entry.open() as stream:  # Decoders raise many types.
        image, size = open_picture(stream, side=side // DRAFT)
        if deep_values(image) is None:
            return pixels(image, (*fitted_within(size, side), 3))
    return None


def fitted_within(size: Sequence[int], side: int) -> tuple[int, int]:
    """Shrink a height and a width alike until neither is over `side`."""
    shrink = min(1, side / max(size))
    return max(1, round(size[0] * shrink)), max(1, round(size[1] * shrink))

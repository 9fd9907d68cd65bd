"""Decode many image files to rows of one shape, which wait on disk where they are large."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tfcvae._batches import chunks
from tfcvae._data.damage import cause
from tfcvae._data.images.originals import Original
from tfcvae._data.images.pixel_scale import Range, eight_bit, file_range, fitted_range
from tfcvae._data.limits import MIN_IMAGE_SIZE, check_size
from tfcvae._data.listing import ListedFile
from tfcvae._data.names import counted, listed
from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Expected, Rows
from tfcvae._data.spool import Spool, SpooledArray
from tfcvae._errors import InputError, notice, printable

_READ = "jpg jpeg jpe jfif png bmp gif tif tiff webp ppm pgm pbm pnm avif jp2"
# These are reported as unreadable, rather than passed over.
_UNREAD = "heic heif dng cr2 cr3 nef arw dcm"
_SUFFIXES = tuple(f".{suffix}" for suffix in f"{_READ} {_UNREAD}".split())
_MAY_BE_DEEP = (".png", ".tif", ".tiff", ".pgm", ".pnm", ".ppm", ".jp2")
BYTES_A_BATCH, MOST_BYTES_HELD = 2**23, 2**25

Images = np.ndarray | SpooledArray


@dataclass(frozen=True)
class File:
    source: Path
    entry: ListedFile
    id: str


def is_image(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def for_training(
    files: Sequence[File], train: np.ndarray, options: DataOptions
) -> tuple[Rows, DataOptions]:
    """Return unlabelled rows in the files' order, in a form that suits those under `train`."""
    scale = fitted_range(_deep_values(itertools.compress(files, train)), options)
    options = replace(options, pixel_range=scale)
    rows, size = _at_chosen_size(files, train, options)
    places = np.flatnonzero(train)
    if all(((image := rows.inputs[i]) == image[..., :1]).all() for i in places):
        from tfcvae._data.images.pictures import conform

        grey = (*rows.inputs.shape[1:3], 1)
        converted = (conform(batch, grey) for batch in chunks(rows.inputs))
        rows = replace(rows, inputs=_gathered(converted, (len(rows), *grey), options.on_disk))
    return rows, replace(options, image_size=size)


def as_expected(files: Sequence[File], options: DataOptions, to: Expected) -> Rows:
    """Return unlabelled rows in the files' order, in the form that `to` describes."""
    decoder = _Decoder(to.shape, to.options.pixel_range, to.options.plain_resizing)
    rows = decoder.whole(files, options.on_disk or to.options.on_disk)
    decoder.report()
    return rows


def in_batches(
    files: Sequence[File], order: Sequence[int], to: Expected
) -> Iterator[tuple[slice, Rows]]:
    """Yield the files at the positions in `order`, each batch with its slice of `order`."""
    decoder, spooled = _Decoder(to.shape, to.options.pixel_range, to.options.plain_resizing), None
    if files and files[0].source.is_file() and list(order) != sorted(order):
        # A compressed tar can only be read forwards, so the pixels wait on disk.
        spooled = decoder.whole(files, on_disk=True)
    for start in range(0, len(order), decoder.batch_size):
        place = slice(start, start + decoder.batch_size)
        if spooled is None:
            rows = decoder.whole([files[i] for i in order[place]], on_disk=False)
        else:
            rows = spooled.take(order[place])
        if not decoder.broken:
            yield place, replace(rows, inputs=rows.inputs[:])
    decoder.report()


@dataclass(frozen=True)
class _Decoder:
    """A decoder reads images straight to `shape`, and remembers the broken and the faint ones."""

    shape: tuple[int, ...]
    scale: Range | None
    plain_resizing: bool = False
    # These images were deeper than 8 bits, and were left with few greys.
    faint: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)

    @property
    def batch_size(self) -> int:
        return 1 + BYTES_A_BATCH // math.prod(self.shape)

    def whole(self, files: Sequence[File], on_disk: bool) -> Rows:
        originals = np.full(len(files), None, object)

        def batches() -> Iterator[np.ndarray]:
            for start in range(0, len(files), self.batch_size):
                some = files[start : start + self.batch_size]
                images = np.zeros((len(some), *self.shape), np.uint8)
                for i, file in enumerate(some):
                    try:
                        images[i], originals[start + i] = self._decoded(file)
                    except Exception as error:  # Decoders raise many types.
                        self.broken.append(f"\n  {printable(file.id)}: {cause(error)}")
                yield images

        images = _gathered(batches(), (len(files), *self.shape), on_disk)
        ids = np.array([file.id for file in files], object)
        return Rows(images, None, ids, originals=originals)

    def _decoded(self, file: File) -> tuple[np.ndarray, Original]:
        from PIL.Image import fromarray

        from tfcvae._data.images.pictures import deep_values, open_picture, pixels

        plain = self.plain_resizing
        with file.entry.open() as stream:
            image, size = open_picture(stream, side=None if plain else max(self.shape[:2]))
            if (values := deep_values(image)) is not None:
                greys = eight_bit(values, file_range(values, self.scale))
                if np.ptp(greys) <= 16 and (values != values.flat[0]).any():
                    self.faint.append(file.id)
                image = fromarray(greys)
            original = Original(file.source, file.entry.components, *size)
            return pixels(image, self.shape, plain=plain), original

    def report(self) -> None:
        """Refuse all the broken images together, and tell of the faint ones."""
        if self.broken:
            raise InputError(
                f"{counted(len(self.broken), 'image')} can't be read. Remove them, or save them "
                f"again as 8-bit JPEG or PNG:{''.join(sorted(self.broken))}"
            )
        if self.faint:
            notice(
                f"Under a sixteenth of the way from black to white is used by "
                f"{counted(len(self.faint), 'image')}: {listed(self.faint, most=3)}. "
                "Check that they are on the scale of the training images."
            )


def _gathered(batches: Iterator[np.ndarray], shape: tuple[int, ...], on_disk: bool) -> Images:
    if on_disk and math.prod(shape) > MOST_BYTES_HELD:
        spool = Spool(shape[1:], np.uint8)
        for batch in batches:
            spool.append(batch)
        return SpooledArray(spool)
    check_size(math.prod(shape), f"{shape[0]:,} images of {shape[2]}×{shape[1]}")
    images, start = np.empty(shape, np.uint8), 0
    for batch in batches:
        images[start : (start := start + len(batch))] = batch
    return images


def _at_chosen_size(
    files: Sequence[File], train: np.ndarray, options: DataOptions
) -> tuple[Rows, int | None]:
    """Return RGB images and their --image-size, which is None if they keep a small common size."""
    scale, on_disk = options.pixel_range, options.on_disk
    if size := options.image_size:
        rows = (decoder := _Decoder((size, size, 3), scale)).whole(files, on_disk)
        decoder.report()
        return rows, size
    side = options.default_side
    default = (side, side)
    # Guess from the first file, so that the others are seldom decoded twice.
    first = _Decoder((*default, 3), scale).whole(files[:1], on_disk)
    guess = _small_common_size(_saved_sizes(first), side) or default
    rows = (decoder := _Decoder((*guess, 3), scale)).whole(files, on_disk)
    saved = _saved_sizes(rows)
    native = _small_common_size(list(itertools.compress(saved, train)), side)
    height, width = native or default
    if (height, width) != guess and not decoder.broken:
        del rows
        rows = (decoder := _Decoder((height, width, 3), scale)).whole(files, on_disk)
    decoder.report()
    if native is None:
        notice(f"Resizing the images to {width}×{height} pixels; --image-size sets another size.")
        return rows, side
    if others := len(files) - saved.count(native):
        notice(f"Resizing {counted(others, 'image')} to the {width}×{height} pixels of the rest.")
    return rows, None


def _saved_sizes(rows: Rows) -> list[tuple[int, int]]:
    assert rows.originals is not None
    return [(each.height, each.width) for each in rows.originals if each]


def _small_common_size(sizes: list[tuple[int, int]], side: int) -> tuple[int, int] | None:
    if not sizes:
        return None
    size, count = Counter(sizes).most_common(1)[0]
    small = min(size) >= MIN_IMAGE_SIZE and max(size) <= side
    return size if small and 2 * count > len(sizes) else None


def _deep_values(files: Iterator[File]) -> Iterator[np.ndarray]:
    from tfcvae._data.images.pictures import stored_values

    for file in files:
        if file.entry.components[-1].lower().endswith(_MAY_BE_DEEP):
            with suppress(Exception), file.entry.open() as stream:  # `_Decoder` names the broken.
                if (values := stored_values(stream)) is not None:
                    yield values

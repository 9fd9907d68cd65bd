"""Image files: class folders, with or without train/ and test/, a flat folder, or one file.

A zip or a tar reads as the folder that it holds.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tfcvae._data.damage import cause
from tfcvae._data.limits import MAX_CLASSES, MIN_IMAGE_SIZE, check_size
from tfcvae._data.listing import ARCHIVE, Entry, entries, walk
from tfcvae._data.names import canonical, counted, listed, tidy
from tfcvae._data.options import DataOptions
from tfcvae._data.pixel_scale import Range, eight_bit, file_range, fitted_range
from tfcvae._data.rows import Data, Expected, Rows
from tfcvae._data.sources import tables
from tfcvae._data.spool import Spool
from tfcvae._errors import InputError, notice, printable

KIND = "images"
_READ = "jpg jpeg jpe jfif png bmp gif tif tiff webp ppm pgm pbm pnm avif jp2"
_UNREAD = "heic heif dng cr2 cr3 nef arw dcm"  # Named as broken, rather than passed over.
_SUFFIXES = tuple(f".{suffix}" for suffix in f"{_READ} {_UNREAD}".split())
_MAY_BE_DEEP = (".png", ".tif", ".tiff", ".pgm", ".pnm", ".ppm", ".jp2")
BYTES_A_BATCH = 2**23
_PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
}


@dataclass(frozen=True)
class _File:
    entry: Entry
    id: str
    part: str
    label: str | None


@dataclass(frozen=True)
class _Decoder:
    """Decodes images straight to `shape`, and remembers what there is to say of them."""

    shape: tuple[int, ...]
    scale: Range | None
    sizes: list[tuple[int, int]] = field(default_factory=list)  # as saved
    faint: list[str] = field(default_factory=list)  # deep images left with few greys
    broken: list[str] = field(default_factory=list)

    def __call__(self, files: list[_File]) -> np.ndarray:
        height, width, _ = self.shape
        check_size(len(files) * math.prod(self.shape), f"{len(files):,} images of {width}×{height}")
        images = np.empty((len(files), *self.shape), np.uint8)
        for i, file in enumerate(files):
            try:
                images[i] = self._pixels(file)
            except Exception as error:  # Decoders raise many types.
                self.broken.append(f"\n  {printable(file.id)}: {cause(error)}")
        return images

    def _pixels(self, file: _File) -> np.ndarray:
        from PIL.Image import fromarray

        from tfcvae._data.pictures import deep_values, open_picture, pixels

        with file.entry.open() as stream:
            image, size = open_picture(stream, side=max(self.shape[:2]))
            self.sizes.append(size)
            if (values := deep_values(image)) is not None:
                greys = eight_bit(values, file_range(values, self.scale))
                if np.ptp(greys) <= 16 and (values != values.flat[0]).any():
                    self.faint.append(file.id)
                image = fromarray(greys)
            return pixels(image, self.shape)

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


def claims(source: object) -> bool:
    if not isinstance(source, Path) or not source.exists():
        return False
    if source.is_dir():
        has_table = any("train" in path.name.lower() for path in tables.tables_in(source))
        return not has_table and any(_is_image(entry.parts[-1]) for entry in walk(source))
    if source.suffix.lower() == ".zip":
        with entries(source) as found:
            return len(found) != 1 or _is_image(found[0].parts[-1])  # else a zipped table
    return _is_image(source.name) or bool(ARCHIVE.fullmatch(source.name))


def read(source: Path, options: DataOptions, to: Expected | None) -> Data:
    if to is not None:
        with _part(source, to) as files:
            images = (decoder := _Decoder(to.shape, to.options.pixel_range))(files)
        decoder.report()
        return Data("", KIND, _rows(files, images))
    with entries(source) as found:
        files = _files(found, (), packed=not source.is_dir())
        if len(classes := {file.label for file in files}) > MAX_CLASSES:
            raise InputError(
                f"It has {len(classes):,} class folders, and the limit is {MAX_CLASSES:,}. "
                "Give each class one folder."
            )
        train = np.array([file.part == "train" for file in files])
        train |= not train.any()
        scale = fitted_range(_deep_values(list(itertools.compress(files, train))), options)
        options = replace(options, pixel_range=scale)
        images, size = _at_chosen_size(files, train, options)
    if all((image == image[..., :1]).all() for image, t in zip(images, train, strict=True) if t):
        from tfcvae._data.pictures import conform

        images = conform(images, (*images.shape[1:3], 1))
    data = Data("", KIND, _rows(files, images, train), options=replace(options, image_size=size))
    return data if train.all() else replace(data, test=_rows(files, images, ~train))


def batches(source: Path, options: DataOptions, to: Expected) -> Iterator[tuple[Rows, float]]:
    decoder = _Decoder(to.shape, to.options.pixel_range)
    size = 1 + BYTES_A_BATCH // math.prod(to.shape)
    with _part(source, to) as files:
        starts, order, spool = range(0, len(files), size), _in_name_order(files), None
        if source.is_file() and order != sorted(order):
            # A compressed tar can only be read forwards, so the pixels wait on disk.
            spool = Spool(to.shape, np.uint8)
            for start in starts:
                spool.append(decoder(files[start : start + size]))
        for start in starts:
            places = order[start : start + size]
            chosen = [files[i] for i in places]
            images = decoder(chosen) if spool is None else spool.read(np.array(places))
            if not decoder.broken:
                yield _rows(chosen, images), (start + len(chosen)) / len(files)
    decoder.report()


@contextmanager
def _part(source: Path, to: Expected) -> Iterator[list[_File]]:
    with entries(source) as found:
        files = _files(found, to.classes, packed=not source.is_dir())
        yield [file for file in files if file.part == to.part] or files


def _is_image(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def _files(found: list[Entry], classes: tuple[str, ...], *, packed: bool) -> list[_File]:
    """Each image's part and class, from the folders above it."""
    if others := [entry.parts[-1] for entry in found if not _is_image(entry.parts[-1])]:
        notice(
            f"Passing over {counted(len(others), 'file')} of other types: {listed(others, most=3)}."
        )
    found = [entry for entry in found if _is_image(entry.parts[-1])]
    if not found:
        raise InputError("It holds no images. If it holds tables or arrays, unpack it first.")
    depth = _wrappers([entry.parts[:-1] for entry in found], classes)
    tops = {_PARTS.get(entry.parts[depth].lower()) for entry in found if entry.parts[depth + 1 :]}
    divided = "train" in tops and len(tops - {None}) > 1
    validation = "train" if "test" in tops else "test"
    if divided and "validation" in tops:
        notice(f"Reading the validation folder as {validation} images.")
    files, outside = [], []
    for entry in found:
        folders, part = entry.parts[depth:-1], "train"
        name = tidy("/".join(entry.parts[depth if packed else 0 :]))
        if divided and not (folders and folders[0].lower() in _PARTS):
            outside.append(name)
            continue
        if divided:
            folders, part = folders[1:], _PARTS[folders[0].lower()]
        part = validation if part == "validation" else part
        files.append(_File(entry, name, part, canonical(folders[0]) if folders else None))
    if outside:
        count = counted(len(outside), "image")
        notice(
            f"Passing over {count} outside the train and test folders: {listed(outside, most=3)}."
        )
    loose = [file.id for file in files if file.label is None and file.part == "train"]
    if 0 < len(loose) < sum(file.part == "train" for file in files):
        count = counted(len(loose), "image")
        notice(f"Reading {count} outside the class folders as unlabelled: {listed(loose, most=3)}.")
    return files


def _wrappers(folders: list[tuple[str, ...]], classes: tuple[str, ...]) -> int:
    """How many levels of folders hold everything, and so are no class."""
    distinct, depth = set(folders), 0
    while len(names := {path[depth : depth + 1] for path in distinct}) == 1:
        name = names.pop()
        if not name or canonical(name[0]) in classes:
            break
        depth += 1
    return depth


def _at_chosen_size(
    files: list[_File], train: np.ndarray, options: DataOptions
) -> tuple[np.ndarray, int | None]:
    """RGB images, and their --image-size unless they keep a small size that most of them have."""
    scale = options.pixel_range
    if size := options.image_size:
        images = (decoder := _Decoder((size, size, 3), scale))(files)
        decoder.report()
        return images, size
    side = options.default_side
    default = (side, side)
    # Guess from the first file, so that the others are seldom decoded twice.
    (decoder := _Decoder((*default, 3), scale))(files[:1])
    guess = _small_common_size(decoder.sizes, side) or default
    images = (decoder := _Decoder((*guess, 3), scale))(files)
    saved = decoder.sizes
    native = _small_common_size(list(itertools.compress(saved, train)), side)
    height, width = native or default
    if (height, width) != guess and not decoder.broken:
        del images
        images = (decoder := _Decoder((height, width, 3), scale))(files)
    decoder.report()
    if native is None:
        notice(f"Resizing the images to {width}×{height} pixels; --image-size sets another size.")
        return images, side
    if others := len(files) - saved.count(native):
        notice(f"Resizing {counted(others, 'image')} to the {width}×{height} pixels of the rest.")
    return images, None


def _small_common_size(sizes: list[tuple[int, int]], side: int) -> tuple[int, int] | None:
    if not sizes:
        return None
    size, count = Counter(sizes).most_common(1)[0]
    small = min(size) >= MIN_IMAGE_SIZE and max(size) <= side
    return size if small and 2 * count > len(sizes) else None


def _deep_values(files: list[_File]) -> Iterator[np.ndarray]:
    from tfcvae._data.pictures import stored_values

    for file in files:
        if file.id.lower().endswith(_MAY_BE_DEEP):
            with suppress(Exception), file.entry.open() as stream:  # `_Decoder` names the broken.
                if (values := stored_values(stream)) is not None:
                    yield values


def _in_name_order(files: list[_File]) -> list[int]:
    return sorted(range(len(files)), key=lambda i: files[i].id.split("/"))


def _rows(files: list[_File], images: np.ndarray, chosen: np.ndarray | None = None) -> Rows:
    """In name order, whatever order the archive had."""
    order = [i for i in _in_name_order(files) if chosen is None or chosen[i]]
    labels = np.array([files[i].label for i in order], dtype=object)
    ids = np.array([files[i].id for i in order], dtype=object)
    return Rows(images[order], labels if any(labels) else None, ids)

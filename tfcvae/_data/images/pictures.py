"""Convert one picture, however it was saved, to 8-bit grey or RGB of a given size."""

import warnings
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.TiffImagePlugin import SAMPLEFORMAT, TiffImageFile

from tfcvae._data.limits import MAX_PIXELS

# Pillow would also open formats such as EPS, by running other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF", "JPEG2000")
_NATIVE = {"F;32BF": "F;32NF", "I;32BS": "I;32NS", "I;16BS": "I;16NS"}
DRAFT = 4  # A JPEG is decoded to at least this many times the side that it is resized to.


def open_picture(stream: IO[bytes], *, side: int | None) -> tuple[Image.Image, tuple[int, int]]:
    """Return the upright picture, and its full height and width.

    A JPEG is decoded no larger than a later resize to `side` pixels needs, if that is given.
    """
    with warnings.catch_warnings(action="ignore"):
        image = _opened(stream)
        width, height = image.size
        if side is not None:
            image.draft(None, (DRAFT * side, DRAFT * side))
        ImageOps.exif_transpose(image, in_place=True)
        turned = (image.width > image.height) != (width > height)
        return image, (width, height) if turned else (height, width)


def stored_values(stream: IO[bytes]) -> np.ndarray | None:
    """Return the `deep_values` of a file. If it has 8 bits, only its header is read."""
    with warnings.catch_warnings(action="ignore"):
        return deep_values(_opened(stream))


def deep_values(image: Image.Image) -> np.ndarray | None:
    """Return the values of a grey picture deeper than 8 bits, which Pillow would clip at 255."""
    if not image.mode.startswith(("I", "F")):
        return None
    values = np.asarray(image)
    # Pillow holds a TIFF's unsigned 32-bit integers as signed ones.
    is_unsigned = isinstance(image, TiffImageFile) and 2 not in image.tag_v2.get(SAMPLEFORMAT, ())
    return values.view(np.uint32) if is_unsigned and image.mode == "I" else values


def _opened(stream: IO[bytes]) -> Image.Image:
    Image.init()
    try:
        image = Image.open(stream, formats=[name for name in _FORMATS if name in Image.OPEN])
    except UnidentifiedImageError:
        raise ValueError("empty, damaged, or in a format that can't be read") from None
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(f"{image.width}×{image.height} pixels, and the limit is {MAX_PIXELS:,}")
    # libtiff undoes a compressed file's byte order, and Pillow would swap these a second time.
    for i, tile in enumerate(image.tile):
        if tile.codec_name == "libtiff" and isinstance(tile.args, tuple):
            layout, *rest = tile.args
            image.tile[i] = tile._replace(args=(_NATIVE.get(layout, layout), *rest))
    return image


def pixels(image: Image.Image, shape: tuple[int, ...], *, plain: bool = False) -> np.ndarray:
    """Convert a picture of 8 bits or fewer to `shape`. The served graph must do the same.

    `plain` resizes it as Keras's loaders do. Their sharper pixels are what some models learned.
    """
    height, width, channels = shape
    with warnings.catch_warnings(action="ignore"):
        if plain:
            image = Image.fromarray(_interpolated(np.asarray(_opaque(image)), height, width))
        else:
            image = _opaque(image).resize((width, height), Image.Resampling.BILINEAR)
        return np.asarray(image.convert("L" if channels == 1 else "RGB")).reshape(shape)


def _interpolated(values: np.ndarray, height: int, width: int) -> np.ndarray:
    """Read each new pixel from the four old ones around it, rounding as `tf.image.resize` does."""

    def neighbours(old: int, new: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        places = (np.arange(new, dtype=np.float32) + 0.5) * (np.float32(old) / new) - 0.5
        low, high = (
            each.astype(int).clip(0, old - 1) for each in (np.floor(places), np.ceil(places))
        )
        return low, high, places - np.floor(places)

    def between(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
        return first + (second.astype(np.float32) - first) * share

    top, bottom, down = neighbours(values.shape[0], height)
    left, right, across = neighbours(values.shape[1], width)
    channels = [1] * (values.ndim - 2)
    upper, lower = (
        between(rows[:, left], rows[:, right], across.reshape(-1, *channels))
        for rows in (values[top], values[bottom])
    )
    return np.rint(between(upper, lower, down.reshape(-1, 1, *channels))).astype(np.uint8)


def conform(images: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Convert uint8 images (rows, height, width, channels) to another size or channel count."""
    if images.shape[1:] == shape:
        return images
    result = np.empty((len(images), *shape), np.uint8)
    for i, image in enumerate(images):
        result[i] = pixels(Image.fromarray(image[..., 0] if image.shape[2] == 1 else image), shape)
    return result


def _opaque(image: Image.Image) -> Image.Image:
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)

"""One picture, from however it was saved to 8-bit grey or RGB of a given size."""

import warnings
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from tfcvae._data.limits import MAX_PIXELS

# Pillow would also open formats such as EPS, by running other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF", "JPEG2000")


def open_picture(stream: IO[bytes], *, side: int) -> tuple[Image.Image, tuple[int, int]]:
    """The upright picture in mode L or RGB, and its full height and width.

    A JPEG is decoded no larger than a later resize to `side` pixels needs.
    """
    with warnings.catch_warnings(action="ignore"):
        Image.init()
        formats = [name for name in _FORMATS if name in Image.OPEN]
        try:
            image: Image.Image = Image.open(stream, formats=formats)
        except UnidentifiedImageError:
            raise ValueError("empty, damaged, or in a format that can't be read") from None
        width, height = image.size
        if width * height > MAX_PIXELS:
            raise ValueError(f"{width}×{height} pixels, and the limit is {MAX_PIXELS:,}")
        image.draft(None, (4 * side, 4 * side))
        ImageOps.exif_transpose(image, in_place=True)
        turned = (image.width > image.height) != (width > height)
        return _eight_bit(image), (width, height) if turned else (height, width)


def pixels(image: Image.Image, shape: tuple[int, ...]) -> np.ndarray:
    height, width, channels = shape
    image = _eight_bit(image).resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(image.convert("L" if channels == 1 else "RGB")).reshape(shape)


def conform(images: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """uint8 images (n, h, w, c) at another size or number of channels."""
    if images.shape[1:] == shape:
        return images
    result = np.empty((len(images), *shape), np.uint8)
    for i, image in enumerate(images):
        result[i] = pixels(Image.fromarray(image[..., 0] if image.shape[2] == 1 else image), shape)
    return result


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips at 255, which turns a 16-bit scan white.
        values = np.nan_to_num(np.asarray(image, np.float32))
        top = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
        return Image.fromarray(np.rint(values * (255 / top)).clip(0, 255).astype(np.uint8))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)

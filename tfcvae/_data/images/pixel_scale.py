"""Decide which values are black and white. Training fixes that; each image is then read alone."""

from collections.abc import Iterable

import numpy as np

from tfcvae._data.first_release import is_marked
from tfcvae._data.options import DataOptions
from tfcvae._errors import InputError, notice

Range = tuple[float, float]
UNIT: Range = (0, 1)
EIGHT_BIT: Range = (0, 255)
SIXTEEN_BIT: Range = (0, 65_535)
_USUAL = (UNIT, EIGHT_BIT, (0, 1_023), (0, 4_095), (0, 16_383), SIXTEEN_BIT)
# Floats that stay below this are more likely measurements than pixels from 0 to 255.
LEAST_WHITE = 32
# An image is on another scale if clipping moves its mean pixel by more than this share of white.
MOST_CLIPPED = 0.05


def fitted_range(images: Iterable[np.ndarray], options: DataOptions) -> Range | None:
    """Return the range of the training images that are deeper than 8 bits.

    None means that each image's dtype decides.
    """
    if options.pixel_range or is_marked(options):
        return options.pixel_range or None
    floats: list[float] = []
    integers: list[float] = []
    for image in images:
        if (finite := image[np.isfinite(image)]).size:
            ends = floats if image.dtype.kind == "f" else integers
            ends += [float(finite.min()), float(finite.max())]
    if not floats and not integers:
        return None
    if integers and _holding(integers) == SIXTEEN_BIT and max(floats, default=0) <= 255:
        return None
    low, high = _holding(floats + integers)
    if integers and (low, high) == UNIT:
        # This is a mask of 0 and 1. With UNIT, integers would take their dtype's range.
        low, high = 0, 2
    notice(f"Reading {low:g} as black and {high:g} as white in images deeper than 8 bits.")
    return low, high


def _holding(values: list[float]) -> Range:
    """Return the usual range that these values fill a quarter of, or else their own range."""
    low, high = min(values), max(values)
    for usual in _USUAL:
        if low >= 0 and high <= usual[1] and (low == high or 4 * (high - low) >= usual[1]):
            return usual
    return low, high if high > low else low + max(1, abs(low))


def integer_range(trained: Range | None) -> Range:
    """Return the range of an image file's 16-bit or 32-bit integers."""
    return SIXTEEN_BIT if not trained or trained == UNIT else trained


def file_range(values: np.ndarray, trained: Range | None) -> Range:
    """Return the range of one image file that is deeper than 8 bits."""
    return _float_range(values, trained) if values.dtype.kind == "f" else integer_range(trained)


def array_range(values: np.ndarray, trained: Range | None) -> Range:
    """Return the range of one image of an array."""
    if values.dtype.kind == "b":
        return UNIT
    if values.dtype.kind != "f":
        return EIGHT_BIT if not trained or trained == UNIT else trained
    # Arrays of 0 to 255 train as images only if they are whole, so these are not on that scale.
    if trained == EIGHT_BIT and values.max() < 2 and not _is_whole(values):
        return UNIT
    return _float_range(values, trained)


def _float_range(values: np.ndarray, trained: Range | None) -> Range:
    # Resizing and sharpening leave floats a little above 1.
    is_unit = values.max(initial=0, where=np.isfinite(values)) < 2
    if not trained:
        return UNIT if is_unit else EIGHT_BIT
    return EIGHT_BIT if trained == UNIT and not is_unit and _is_whole(values) else trained


def _is_whole(values: np.ndarray) -> bool:
    return bool((values == np.floor(values)).all())


def levels(values: np.ndarray, scale: Range) -> np.ndarray:
    """Scale values so that black is 0 and white is 255, without rounding or clipping them."""
    low, high = map(float, scale)
    with np.errstate(over="ignore"):
        return (values.astype(np.result_type(values, np.float32)) - low) * (255 / (high - low))


def eight_bit(values: np.ndarray, scale: Range) -> np.ndarray:
    """Convert one image to uint8. NaN is black, and the odd value beyond the scale is clipped."""
    exact = np.nan_to_num(levels(values, scale), posinf=255, neginf=0)
    clipped = exact.clip(0, 255)
    if np.abs(exact - clipped).mean(dtype=np.float64) > 255 * MOST_CLIPPED:
        raise InputError(
            f"its pixels run from {np.nanmin(values):g} to {np.nanmax(values):g}, but the model "
            f"reads {scale[0]:g} as black and {scale[1]:g} as white"
        )
    return np.rint(clipped).astype(np.uint8)

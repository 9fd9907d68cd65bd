"""Images as the pages and figures show them. Pixels run from 0 to 1, as (..., h, w, channels)."""

import numpy as np
from PIL import Image

from tfcvae._model.evidence import by_pixel
from tfcvae._report.page import picture_uri

_FADES, _GROWS = np.array([0.1, 1.0, 0.35]), np.array([1.0, 0.15, 0.9])
_FOR, _AGAINST = np.array([1.0, 0.55, 0.0]), np.array([0.15, 0.55, 1.0])
# A change smaller than this is never shown at full strength, so that noise looks like noise.
_FAINT = 0.25
_MOST_OPACITY = 0.75
LONGEST_SIDE = 96


def unit(pixels: np.ndarray) -> np.ndarray:
    return pixels / np.float32(255) if pixels.dtype == np.uint8 else pixels


def tinted(frames: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Tint what has faded since `origin` green, and what has grown magenta."""
    frames, origin = unit(frames), unit(origin)
    change = (frames - origin).mean(axis=-1)
    strength = change / max(_FAINT, np.abs(change).max())
    return _overlaid(np.minimum(frames, origin), strength, _GROWS, _FADES)


def heated(image: np.ndarray, heat_map: np.ndarray) -> np.ndarray:
    """Tint what speaks for the prediction orange, and what speaks against it blue."""
    strength = heat_map / (np.quantile(np.abs(heat_map), 0.99) + 1e-12)
    return _overlaid(unit(image), strength.clip(-1, 1), _FOR, _AGAINST)


def with_cells(images: np.ndarray, cells: np.ndarray, *, by_side: bool = False) -> np.ndarray:
    """Tint each cell of an evidence map by its points, and let the image show through.

    Points above 0 are orange and the others blue, or `by_side` the colours of right and left.
    """
    strength = by_pixel(cells, *images.shape[-3:-1])
    strength = strength[..., None] / (np.abs(strength).max() + 1e-12)
    above, below = (_GROWS, _FADES) if by_side else (_FOR, _AGAINST)
    opacity = _MOST_OPACITY * np.abs(strength)
    grey = 0.15 + 0.6 * unit(images).mean(axis=-1, keepdims=True)
    return (1 - opacity) * grey + opacity * np.where(strength > 0, above, below)


def _overlaid(
    image: np.ndarray, strength: np.ndarray, above: np.ndarray, below: np.ndarray
) -> np.ndarray:
    dimmed, opacity = 0.5 * image.mean(axis=-1, keepdims=True), np.abs(strength)[..., None]
    return (1 - opacity) * dimmed + opacity * np.where(strength[..., None] > 0, above, below)


def summary(frames: np.ndarray) -> np.ndarray:
    """Sum a traversal up in three frames: its left end, the change, and its right end."""
    return np.stack(np.broadcast_arrays(frames[0], tinted(frames[-1], frames[0]), frames[-1]))


def strip(frames: np.ndarray) -> np.ndarray:
    """Join frames side by side."""
    return np.concatenate(list(unit(frames)), axis=1)


def strip_uri(frames: np.ndarray) -> str:
    """Encode frames for a page. Large ones are reduced, and all but small ones become JPEG."""
    frames = frames if frames.ndim == 4 else frames[None]
    pixels = np.round(255 * strip(frames).clip(0, 1)).astype(np.uint8)
    height, width, channels = frames.shape[1:]
    if (ratio := LONGEST_SIDE / max(height, width)) < 1:
        size = (len(frames) * max(1, round(width * ratio)), max(1, round(height * ratio)))
        image = Image.fromarray(pixels[..., 0] if channels == 1 else pixels)
        pixels = np.asarray(image.resize(size, Image.Resampling.BOX))
    return picture_uri(pixels, lossy=height * width >= 32 * 32)

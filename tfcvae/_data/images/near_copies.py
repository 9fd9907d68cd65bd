"""Find near copies of photos: saved again, resized, relit, turned, or taken a moment later.

Photos from one rig are all alike, so likeness alone says little. A near copy is far nearer to one
other photo than to the rest of those that resemble it.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from tfcvae._batches import RowArray, chunks

# Candidates are found at the first of these sides, in pixels, and compared at the second.
_COARSE, _FINE = 8, 40
_CANDIDATES, _LEAST_CANDIDATES = 16, 4
# The distance between two photos is 1 less the correlation of their detail. A copy's is below
# `_FARTHEST`, and below `_RATIO` times that of the usual candidate.
_FARTHEST, _RATIO = 0.15, 0.2
_FAINT = 0.02  # Detail below this share of a photo's mean energy may be noise.
_TURNS = 8
# The zooms are tried on the `_ZOOMED` nearest candidates.
_ZOOMS, _ZOOMED = (0.92, 0.96, 1.04, 1.085), 2


def near_copies(photos: RowArray, others: Sequence[RowArray]) -> np.ndarray:
    """Return the index of each photo's copy among all of `others` in turn, or -1 if it has none.

    This is meant for a few hundred `photos`.
    """
    own = np.concatenate([_greys(batch) for batch in chunks(photos)])
    if sum(array.shape[0] for array in others) < _LEAST_CANDIDATES:
        return np.full(len(own), -1)
    places, turns = _candidates(own, others)
    wanted, at = np.unique(places, return_inverse=True)
    theirs = _spectra(np.concatenate([_greys(batch) for batch in _taken(others, wanted)]))
    apart = np.empty(places.shape)
    for i, grey in enumerate(own):
        turned, candidates = _turned(grey), theirs[at[i]].conj()
        apart[i] = 1 - _best_shift(_spectra(turned)[turns[i]] * candidates)
        for j in np.argsort(apart[i])[:_ZOOMED]:
            zoomed = _spectra(_zoomed(turned[turns[i, j]]))
            apart[i, j] = min(apart[i, j], 1 - _best_shift(zoomed * candidates[j]).max())
    nearest, usual = apart.min(axis=1), np.quantile(apart, 0.75, axis=1)
    is_copy = nearest < np.minimum(_FARTHEST, _RATIO * usual)
    return np.where(is_copy, places[np.arange(len(own)), apart.argmin(axis=1)], -1)


def _greys(images: np.ndarray, side: int = _FINE) -> np.ndarray:
    """Shrink uint8 images (rows, height, width, channels) to greys (rows, side, side)."""
    greys = np.empty((len(images), side, side), np.float32)
    for i, image in enumerate(images):
        grey = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image).convert("F")
        greys[i] = np.asarray(grey.resize((side, side), Image.Resampling.BILINEAR))
    return greys


def _turned(greys: np.ndarray) -> np.ndarray:
    """Stack every quarter turn, mirrored and not, on a new first axis of length 8."""
    sides = greys, greys.swapaxes(-1, -2)
    return np.stack([np.rot90(each, k, (-2, -1)) for each in sides for k in range(4)])


def _zoomed(grey: np.ndarray) -> np.ndarray:
    middle = (_FINE - 1) / 2
    return np.stack(
        [ndimage.affine_transform(grey, (z, z), middle * (1 - z), mode="nearest") for z in _ZOOMS]
    )


def _outlines(greys: np.ndarray) -> np.ndarray:
    """Return coarse images as centred unit vectors, whose dot products are correlations."""
    step, rows = _FINE // _COARSE, greys.shape[:-2]
    coarse = greys.reshape(*rows, _COARSE, step, _COARSE, step).mean(axis=(-3, -1))
    flat = coarse.reshape(*rows, -1)
    flat = flat - flat.mean(axis=-1, keepdims=True)
    return flat / (np.linalg.norm(flat, axis=-1, keepdims=True) + 1e-3)


def _candidates(own: np.ndarray, others: Sequence[RowArray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the most similar photos, and the best turn for each.

    Both have the shape (rows, candidates).
    """
    turned, start = _outlines(_turned(own)), 0
    likeness, found = np.empty((len(own), 0), np.float32), np.empty((len(own), 0), int)
    for batch in (batch for array in others for batch in chunks(array)):
        by_turn = turned @ _outlines(_greys(batch)).T
        new = _TURNS * np.arange(start, start := start + len(batch)) + by_turn.argmax(axis=0)
        likeness, found = np.c_[likeness, by_turn.max(axis=0)], np.c_[found, new]
        if found.shape[1] > _CANDIDATES:
            best = np.argpartition(-likeness, _CANDIDATES, axis=1)[:, :_CANDIDATES]
            likeness, found = (np.take_along_axis(each, best, 1) for each in (likeness, found))
    return np.divmod(found, _TURNS)


def _taken(arrays: Sequence[RowArray], places: np.ndarray) -> Iterator[np.ndarray]:
    for array in arrays:
        inside, places = places[places < array.shape[0]], places[places >= array.shape[0]]
        places = places - array.shape[0]
        yield from (array[inside[i : i + 64]] for i in range(0, len(inside), 64))


def _spectra(greys: np.ndarray) -> np.ndarray:
    """Return the Fourier transform of each image's fine detail, scaled to length 1.

    The detail fades toward the border, which a shift changes. Strong edges are damped, or two
    objects of one outline would pass for each other.
    """
    fine, broad = (ndimage.gaussian_filter(greys, blur, axes=(1, 2)) for blur in (0.7, 2))
    fade = np.hanning(_FINE + 2)[1:-1].astype(np.float32) ** 0.25
    energy = ndimage.gaussian_filter(np.square(fine - broad), 2, axes=(1, 2))
    damping = np.sqrt(energy + _FAINT * energy.mean(axis=(1, 2), keepdims=True) + 1e-2)
    detail = (fine - broad) / damping * fade * fade[:, None]
    return fft.rfft2(detail / (np.linalg.norm(detail, axis=(1, 2), keepdims=True) + 1e-2))


def _best_shift(products: np.ndarray) -> np.ndarray:
    """Return the highest correlation at any shift, in steps of half a pixel."""
    half, padded = _FINE // 2, np.zeros((len(products), 2 * _FINE, _FINE + 1), products.dtype)
    padded[:, :half, :half] = products[:, :half, :half]
    padded[:, -half:, :half] = products[:, half:, :half]
    return 4 * fft.irfft2(padded).max(axis=(1, 2))

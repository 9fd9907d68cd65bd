"""Make controls for the checks of images: the same shape elsewhere, over similar pixels.

A shape dropped at random would mostly land on the background, which anything beats.
"""

from collections.abc import Iterable, Sequence

import numpy as np

_TRIES, _MOST_PIXELS, _OVERLAP = 96, 512, 0.2


def moved_elsewhere(
    image: np.ndarray,
    mask: np.ndarray,
    random: np.random.Generator,
    avoid: np.ndarray | None = None,
) -> np.ndarray:
    """Shift the (height, width) `mask` off itself, to where the mean colour is most similar.

    A shape that is too wide to fit elsewhere goes round the edges.
    """
    size, places = np.array(mask.shape), np.argwhere(mask)
    if not len(places):
        return mask
    low, high = -places.min(axis=0), size - places.max(axis=0)
    is_small = 2 * (high - low) > size
    shifts = random.integers(low * is_small, np.where(is_small, high, size), (_TRIES, 2))
    places = random.permutation(places)[:_MOST_PIXELS]
    down, across = ((places + shifts[:, None]) % size).transpose(2, 0, 1)
    overlap = (mask if avoid is None else avoid)[down, across].mean(axis=1)
    unlike = np.abs(image[down, across].mean(axis=1) - image[*places.T].mean(axis=0)).sum(axis=1)
    best = np.lexsort([unlike, np.maximum(overlap, _OVERLAP if avoid is None else 0)])[0]
    return np.roll(mask, shifts[best], axis=(0, 1))


def all_moved_elsewhere(images: np.ndarray, masks: np.ndarray) -> np.ndarray:
    random = np.random.default_rng(0)
    return np.stack([moved_elsewhere(*pair, random) for pair in zip(images, masks, strict=True)])


def painted_over(image: np.ndarray, masks: Sequence[np.ndarray]) -> np.ndarray:
    """Paint each mask in the median colour around it, so that the paint is no new mark."""
    from scipy import ndimage  # Other modalities shouldn't wait for this import.

    painted = image.copy()
    for mask in masks:
        around = ndimage.maximum_filter(mask, 2 * (max(mask.shape) // 48) + 3) & ~mask
        painted[mask] = np.median(image[around if around.any() else mask], axis=0)
    return painted


def box_masks(
    boxes: Sequence[Sequence[int]], original: tuple[int, int], shape: Sequence[int]
) -> np.ndarray:
    """Mark boxes, given in the pixels of an `original` height and width, on the model's image."""
    scale = np.tile([shape[1] / original[1], shape[0] / original[0]], 2)
    masks = np.zeros((len(boxes), *shape[:2]), bool)
    for mask, box in zip(masks, boxes, strict=True):
        left, top, right, bottom = np.round(scale * box).astype(int)
        mask[top : max(bottom, top + 1), left : max(right, left + 1)] = True
    return masks


def painted_trials(images: Iterable[np.ndarray], masks: Iterable[np.ndarray]) -> list[np.ndarray]:
    """Return each image with its masks painted over, and then each with its controls instead."""
    random, top, control = np.random.default_rng(0), [], []
    for image, own in zip(images, masks, strict=True):
        others = [moved_elsewhere(image, mask, random, own.max(axis=0)) for mask in own]
        top.append(painted_over(image, [*own]))
        control.append(painted_over(image, others))
    return top + control

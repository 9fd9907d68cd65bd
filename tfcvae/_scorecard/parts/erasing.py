"""Paint a shortcut out of photos. Hiding its patches wouldn't do: all the others have seen it."""

import numpy as np
from scipy import ndimage

_SURELY = 0.6  # A patch shows the part at this share of the greatest cosine in any photo.
# This cosine is enough only for a patch that touches one of those. On a plain ground, all that
# stands out is about this alike, the real evidence too.
_BESIDE = 0.4


def patches_to_paint(likeness: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(photos, side, side), from each patch's greatest cosine with any of the erased parts.

    A photo without them borrows the patches of one with them, or the paint would be the shortcut.
    """
    sure, around = likeness >= _SURELY * likeness.max(), np.ones((1, 3, 3))
    found = ndimage.binary_propagation(sure, around, sure | (likeness >= _BESIDE))
    masks = ndimage.binary_dilation(found, around)  # A mark may spill over a patch's edge.
    has_it = sure.any(axis=(1, 2))
    masks[~has_it] = masks[random.choice(np.flatnonzero(has_it), (~has_it).sum())]
    return masks


def painted(images: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """uint8 (photos, height, width, channels), with the masked patches in the median colour."""
    down, across = (np.arange(size) * masks.shape[1] // size for size in images.shape[1:3])
    colours = np.median(images, axis=(1, 2), keepdims=True).astype(np.uint8)
    return np.where(masks[:, down[:, None], across, None], colours, images)

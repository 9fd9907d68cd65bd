"""Paint a shortcut out of photos. Hiding its patches wouldn't do: all the others have seen it."""

import numpy as np
from scipy import ndimage

_FOUND = 0.4  # the least cosine of a patch with a part that it shows
_SURELY = 0.6  # of the likest patch in any photo: what a photo needs to count as having the part


def patches_to_paint(likeness: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(photos, side, side), from each patch's greatest cosine with any of the erased parts.

    A photo without them borrows the patches of one with them, or the paint would be the shortcut.
    """
    found = likeness >= min(_FOUND, _SURELY * likeness.max())
    masks = ndimage.binary_dilation(found, np.ones((1, 3, 3)))  # for what spills over an edge
    has_it = likeness.max(axis=(1, 2)) >= _SURELY * likeness.max()
    masks[~has_it] |= masks[random.choice(np.flatnonzero(has_it), (~has_it).sum())]
    return masks


def painted(images: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """uint8 (photos, height, width, channels), with the masked patches in the median colour."""
    down, across = (np.arange(size) * masks.shape[1] // size for size in images.shape[1:3])
    colours = np.median(images, axis=(1, 2), keepdims=True).astype(np.uint8)
    return np.where(masks[:, down[:, None], across, None], colours, images)

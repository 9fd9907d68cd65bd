"""Tell which parts of photos may show no more than the background."""

import io

import numpy as np
from PIL import Image

from tfcvae._data.images.parts import NO_PATCH, Parts
from tfcvae._explain.examples.photos import ExamplePhotos

BACKGROUND, EVERYWHERE = "background", "in every class"
_RIM = 1 / 8  # This share of a photo's side, from each edge, is its rim.
_PLAIN = 12  # A plain crop's colours have a standard deviation below this, out of 255.
# A part is in every class if the others have this much of it, and its own barely more.
_PRESENT, _BARELY = 0.5, 0.03


def background_marks(parts: Parts, photos: ExamplePhotos) -> dict[str, str]:
    """Mark the parts whose crops are plain and from the rim, and those that every class has.

    Neither of the first two would do alone, since a subject may be plain or reach the rim. A busy
    background that only one class has can't be told from a subject.
    """
    marks, (own, others) = {}, photos.presence
    for part, name in enumerate(parts.names):
        if _is_at_rim(parts, part) and _is_plain(photos, part):
            marks[name] = BACKGROUND
        elif others[part] >= max(_PRESENT, own[part] - _BARELY):
            marks[name] = EVERYWHERE
    return marks


def _is_at_rim(parts: Parts, part: int) -> bool:
    patches = parts.source_patches[part]
    places = np.divmod(patches[patches != NO_PATCH], parts.side)
    from_edge = np.minimum(places, parts.side - 1 - np.array(places)).min(axis=0)
    return bool(2 * np.sum(from_edge < _RIM * parts.side) > len(from_edge))


def _is_plain(photos: ExamplePhotos, part: int) -> bool:
    """Crops are reduced first, so that a camera's noise doesn't count."""
    crops = (Image.open(io.BytesIO(photos.crops[crop])) for crop in photos.crops_of(part))
    small = (np.asarray(crop.resize((24, 24), Image.Resampling.BOX), float) for crop in crops)
    are_plain = [np.sqrt(each.var(axis=(0, 1)).mean()) < _PLAIN for each in small]
    return 2 * sum(are_plain) > len(are_plain)

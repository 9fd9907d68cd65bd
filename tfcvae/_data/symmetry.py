"""Which augmentations suit a set of images, judged from the images themselves."""

from typing import Any

import numpy as np
from PIL import Image
from sklearn.metrics import pairwise_distances_argmin_min

_ROWS, _SIDE, _DEGREES = 3000, 14, 12
# Of all images, the least share whose nearest neighbour must be a changed copy. A change that
# leaves the data as it is gives a half.
_LEAST_SHARE = 0.15
_MOST_AGREEMENT_LOST, _LEAST_PAIRS = 0.2, 20


def suited_changes(images: Any, labels: np.ndarray) -> frozenset[str]:
    """Those of "flip" and "warp" whose results pass for real images of the same class.

    Mirrored digits don't pass, and nor do tilted product shots. `labels` has -1 for none.
    """
    rows = np.random.default_rng(0).permutation(len(labels))[:_ROWS]
    if len(rows) < 2 * _LEAST_PAIRS:
        return frozenset()
    pictures = [Image.fromarray(images[row].mean(axis=-1, dtype=np.float32)) for row in rows]
    half = len(rows) // 2
    asked, known = _thumbnails(pictures[:half]), pictures[half:]
    asked_labels, known_labels = np.split(labels[rows], [half])
    changed = {
        "flip": [each.transpose(Image.Transpose.FLIP_LEFT_RIGHT) for each in known],
        "warp": [_turned(each, _DEGREES * (-1) ** i) for i, each in enumerate(known)],
    }
    plain, plain_distance = pairwise_distances_argmin_min(asked, _thumbnails(known))

    def suits(copies: list[Image.Image]) -> bool:
        nearest, distance = pairwise_distances_argmin_min(asked, _thumbnails(copies))
        is_nearer = distance <= plain_distance
        found = known_labels[[plain, nearest]]
        pairs = is_nearer & (asked_labels >= 0) & (found >= 0).all(axis=0)
        agreed, agrees = (found == asked_labels)[:, pairs].sum(axis=1)
        misleads = pairs.sum() >= _LEAST_PAIRS and agreed - agrees > _MOST_AGREEMENT_LOST * agreed
        return is_nearer.mean() >= _LEAST_SHARE and not misleads

    return frozenset(name for name, copies in changed.items() if suits(copies))


def _turned(picture: Image.Image, degrees: float) -> Image.Image:
    pixels = np.asarray(picture)
    edge = np.r_[pixels[[0, -1]].ravel(), pixels[:, [0, -1]].ravel()]
    return picture.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=float(np.median(edge)))


def _thumbnails(pictures: list[Image.Image]) -> np.ndarray:
    small = [each.resize((_SIDE, _SIDE), Image.Resampling.BOX) for each in pictures]
    return np.stack([np.asarray(each).ravel() for each in small])

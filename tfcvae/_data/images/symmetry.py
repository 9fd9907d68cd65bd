"""Judge from a set of images which augmentations suit them."""

import numpy as np
from PIL import Image
from sklearn.metrics import pairwise_distances_argmin_min

from tfcvae._batches import RowArray

_ROWS, _SIDE, _DEGREES = 3000, 14, 12
# At least this share of the images must have a changed image as their nearest neighbour. A change
# that leaves the data as it is gives a half. A turn is drastic, so it must come near that.
_LEAST_SHARES = {"flip": 0.15, "warp": 0.15, "turn": 0.38}
_MOST_AGREEMENT_LOST, _LEAST_PAIRS = 0.2, 20


def suited_changes(images: RowArray, labels: np.ndarray) -> frozenset[str]:
    """Return those of "flip", "warp" and "turn" that give images which pass for real ones.

    They must keep their class too. Mirrored digits don't pass, and nor do tilted product shots.
    `labels` has -1 for none.
    """
    rows = np.random.default_rng(0).permutation(len(labels))[:_ROWS]
    if len(rows) < 2 * _LEAST_PAIRS:
        return frozenset()
    half = len(rows) // 2
    asked_labels, known_labels = np.split(labels[rows], [half])

    def thumbnails(some: np.ndarray, change: str = "") -> np.ndarray:
        return np.stack([_thumbnail(images[row], change, i) for i, row in enumerate(some)])

    asked = thumbnails(rows[:half])
    plain, plain_distance = pairwise_distances_argmin_min(asked, thumbnails(rows[half:]))

    is_square = images.shape[1] == images.shape[2]

    def suits(change: str) -> bool:
        nearest, distance = pairwise_distances_argmin_min(asked, thumbnails(rows[half:], change))
        is_nearer = distance <= plain_distance
        found = known_labels[[plain, nearest]]
        pairs = is_nearer & (asked_labels >= 0) & (found >= 0).all(axis=0)
        agreed, agrees = (found == asked_labels)[:, pairs].sum(axis=1)
        misleads = pairs.sum() >= _LEAST_PAIRS and agreed - agrees > _MOST_AGREEMENT_LOST * agreed
        return is_nearer.mean() >= _LEAST_SHARES[change] and not misleads

    return frozenset(filter(suits, ["flip", "warp", *["turn"] * is_square]))


def _thumbnail(image: np.ndarray, change: str, number: int) -> np.ndarray:
    """Return a small flat grey copy, changed as asked. A warp tilts left or right by `number`."""
    grey = image.mean(axis=-1, dtype=np.float32)
    grey = np.rot90(grey, 1 + 2 * (number % 2)) if change == "turn" else grey
    picture = Image.fromarray(grey[:, ::-1] if change == "flip" else grey)
    if change == "warp":
        edge = float(np.median(np.r_[grey[[0, -1]].ravel(), grey[:, [0, -1]].ravel()]))
        degrees = _DEGREES * (-1) ** number
        picture = picture.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=edge)
    return np.asarray(picture.resize((_SIDE, _SIDE), Image.Resampling.BOX)).ravel()

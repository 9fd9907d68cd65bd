"""Black, blank and badly blurred frames, which a decoder rebuilds with ease and so can't flag.

`_export/tensorflow/modalities/frames.py` must do the same.
"""

from collections.abc import Sequence

import numpy as np

from tfcvae._batches import RowArray, chunks

_SAMPLE, _LOW_SHARE = 1000, 0.01
_MARGINS = np.array([0.5, 0.7])  # times the training images' low contrast, and low sharpness
JUST_UNUSUAL = 0.991  # the novelty of a frame at a floor


def measures(images: np.ndarray) -> np.ndarray:
    """(rows, 2): contrast in grey levels, and the sharpest edges' curvature for that contrast.

    The 8-norm heeds the few sharp edges of a smooth scene, and not a blurred frame's noise.
    """
    grey = images.astype(np.float32) @ np.full(images.shape[3], 1 / images.shape[3], np.float32)
    around = grey[:, 1:-1, :-2] + grey[:, 1:-1, 2:] + grey[:, :-2, 1:-1] + grey[:, 2:, 1:-1]
    eighth = np.square(np.square(np.square(around - 4 * grey[:, 1:-1, 1:-1])))
    contrast = grey.std(axis=(1, 2))
    return np.column_stack([contrast, eighth.mean(axis=(1, 2)) ** 0.125 / (contrast + 1)])


def fit_floors(images: RowArray) -> tuple[float, ...]:
    """The least of each measure that an ordinary frame has. Smooth training images lower them."""
    rows = np.sort(np.random.default_rng(0).permutation(images.shape[0])[:_SAMPLE])
    found = np.concatenate([measures(images[rows[i : i + 32]]) for i in range(0, len(rows), 32)])
    if not len(found := found[(found > 0).all(axis=1)]):  # Wholly blank ones are never ordinary.
        return ()
    return tuple((_MARGINS * np.quantile(found, _LOW_SHARE, axis=0)).tolist())


def least_novelty(images: RowArray, floors: Sequence[float]) -> np.ndarray:
    """0 for an ordinary frame. Below a floor it is unusual, and reaches 1 where nothing is left."""
    found = np.concatenate([measures(batch) for batch in chunks(images)])
    left = (found / floors).min(axis=1)
    return np.where(left < 1, 1 - (1 - JUST_UNUSUAL) * left, 0)

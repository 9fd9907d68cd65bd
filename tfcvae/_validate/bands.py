"""Set the observed rate of the positive class against the expected one, band by band of score."""

from typing import Any

import numpy as np

from tfcvae._validate.calibration import Calibration
from tfcvae._validate.intervals import share_of, units_of, worth

_BANDS, _ROWS_A_BAND = 10, 20


def tenths(values: np.ndarray, weights: np.ndarray | None) -> list[np.ndarray]:
    """Give a mask for each tenth of the rows' weight, by rising value, or fewer for few rows.

    Equal values share a band.
    """
    own = worth(weights, len(values))
    count = int(np.clip(own.sum() // _ROWS_A_BAND, 1, _BANDS))
    ranks = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(ranks, own)
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    band = np.minimum(count * middles, count - 1).astype(int)[ranks]
    return [band == each for each in np.unique(band)]


def score_bands(judged: Calibration, scores: np.ndarray | None) -> list[dict[str, Any]]:
    """List the bands from the lowest probability up. `interval` is that of the observed rate.

    `scores` are the rows' whole points, of which each band then gives its least and its most.
    """
    bands = []
    for rows in tenths(judged.probabilities if scores is None else -scores, judged.weights):
        chances, own = judged.probabilities[rows].astype(float), judged.worth[rows]
        units = None if judged.units is None else units_of(judged.units[rows])
        observed = share_of(judged.happened[rows], units, None if judged.weights is None else own)
        ends = None if scores is None else [int(scores[rows].min()), int(scores[rows].max())]
        bands.append(
            {
                "scores": ends,
                "probabilities": [float(chances.min()), float(chances.max())],
                "rows": len(chances),
                "share": float(own.sum() / judged.worth.sum()),
                "expected": float(np.average(chances, weights=own)),
                "observed": observed.value,
                "interval": list(observed.interval()),
            }
        )
    return bands

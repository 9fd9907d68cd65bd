"""How unlike the training data an input is, ranked among rows that were held out of training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tfcvae._batches import RowArray, flat_chunks
from tfcvae._data import Schema
from tfcvae._data.names import counted
from tfcvae._errors import notice
from tfcvae._predictor.protocol import Predictor
from tfcvae._runs.folder import opening

# One ordinary input in a hundred lies above this.
UNUSUAL = 0.99
# Of the two signs. The encoder squeezes strange inputs in among ordinary ones, so it counts less.
_WEIGHTS = np.array([1.0, 0.5])
_FILE = "novelty.npz"
_LEAST_SPREAD, _BLANK_ERROR = 0.02, 1e6


@dataclass(frozen=True, eq=False)
class Novelty:
    centre: np.ndarray  # (signs,), over held-out rows
    spread: np.ndarray
    scores: np.ndarray  # of those rows, sorted and distinct
    ranks: np.ndarray

    @classmethod
    def fit(cls, predictor: Predictor, schema: Schema, x: RowArray) -> Self:
        from scipy.stats import median_abs_deviation  # which `predict` shouldn't wait for

        signs = _signs(predictor, schema, x, predictor.encode(x)[0])
        centre = np.median(signs, axis=0)
        spread = median_abs_deviation(signs, scale="normal") + _LEAST_SPREAD
        scores, counts = np.unique(_score(signs, centre, spread), return_counts=True)
        return cls(centre, spread, scores, np.cumsum(counts) / (len(signs) + 1))

    def of(
        self, predictor: Predictor, schema: Schema, x: RowArray, codes: np.ndarray
    ) -> np.ndarray:
        """From 0 to 1: the share of held-out rows that look more ordinary than each of `x`."""
        scores = _score(_signs(predictor, schema, x, codes), self.centre, self.spread)
        # Past the strangest held-out row it keeps rising, so that strange inputs stay in order.
        beyond = np.maximum(scores - self.scores[-1], 0)
        return 1 - (1 - np.interp(scores, self.scores, self.ranks)) / (1 + beyond) ** 2

    def save(self, folder: Path) -> None:
        np.savez(folder / _FILE, allow_pickle=False, **vars(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        with opening(folder / _FILE), np.load(folder / _FILE) as saved:
            return cls(**saved)


def tell_of_unusual(count: int, rows: int) -> None:
    """Only where there are clearly more than ordinary rows would bring."""
    if count > 3 * (1 - UNUSUAL) * rows:
        notice(
            f"Unlike the training data, with a novelty above {UNUSUAL}: {count:,} of "
            f"{counted(rows, 'row')}. Their confidence may mislead."
        )


def _score(signs: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return (_WEIGHTS * (signs - centre) / spread).max(axis=1)


def _signs(predictor: Predictor, schema: Schema, x: RowArray, codes: np.ndarray) -> np.ndarray:
    """(rows, 2): the logs of the decoder's error, and of the code's distance from every class."""
    means, start, parts = predictor.mixture.means.astype(float), 0, []
    for batch in flat_chunks(x):
        own = codes[start : (start := start + len(batch))]
        # A blank row is easy to rebuild, but tells nothing.
        error = schema.misfit(batch, predictor.decode(own))
        error += _BLANK_ERROR * schema.blank_rows(batch)
        nearest = means[(np.square(means).sum(axis=1) - 2 * own @ means.T).argmin(axis=1)]
        distance = np.square(own - nearest).sum(axis=1)
        parts.append(np.log(np.column_stack([error, distance]) + 1e-6))
    return np.concatenate(parts)

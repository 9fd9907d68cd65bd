"""Check the rows, and bring them to the one scale at which the defaults hold."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.sparsefuncs import mean_variance_axis
from sklearn.utils.validation import validate_data

from tfcvae._data.tables.frames import as_frame
from tfcvae._errors import InputError
from tfcvae._model.trees.oblique import Matrix, ObliqueTree

MatrixLike: TypeAlias = ArrayLike | pd.DataFrame | sparse.spmatrix
FEWEST_ROWS = 4


def checked(estimator: BaseEstimator, x: MatrixLike, *, fitting: bool) -> Matrix:
    """Return `x` as finite floats.

    Pixels become float32, which is exact and takes half the memory.
    """
    if (frame := as_frame(x)) is not None:
        names = [] if fitting else list(getattr(estimator, "feature_names_in_", ()))
        x = frame[names] if names and set(names) <= set(frame.columns) else frame
    small = getattr(getattr(x, "dtype", None), "itemsize", 8) <= 2
    x = validate_data(
        estimator,
        x,
        reset=fitting,
        accept_sparse="csr",
        dtype=np.float32 if small else [np.float64, np.float32],
        ensure_all_finite=False,
    )
    if fitting and x.shape[0] < FEWEST_ROWS:
        raise InputError(
            f"A map needs at least {FEWEST_ROWS} rows, but got {x.shape[0]} sample(s)."
        )
    with np.errstate(all="ignore"):
        suspects = np.flatnonzero(~np.isfinite(x @ np.ones(x.shape[1], x.dtype)))
    for row in suspects:
        values = x[[row]].toarray()[0] if not isinstance(x, np.ndarray) else x[row]
        for column in np.flatnonzero(~np.isfinite(values)):
            raise InputError(
                f"Row {row}, column {column} is {'NaN' if np.isnan(values[column]) else 'inf'}. "
                "Drop such rows, or fill the gaps first, for example with SimpleImputer."
            )
    return x


@dataclass(frozen=True, eq=False)
class Standardised:
    """`x = (raw − centre) / scale`, so that rows lie 1 from their mean, as a root mean square.

    All columns share the scale, since distances between rows are what the map is about.
    """

    x: Matrix
    centre: np.ndarray
    scale: float

    def on_raw_rows(self, tree: ObliqueTree, map_scale: float) -> ObliqueTree:
        """Return `tree` with the scaling folded into its weights, and its map times `map_scale`."""
        stretch = np.where(tree.children[:, :1] < 0, map_scale, 1.0)
        weights = tree.weights * (stretch[:, :, None] / self.scale)
        return ObliqueTree(tree.children, weights, tree.bias * stretch - weights @ self.centre)


def standardise(raw: Matrix) -> Standardised:
    rows, features = raw.shape
    if not isinstance(raw, np.ndarray) and (
        raw.nnz > 0.05 * rows * features or min(raw.shape) <= 100
    ):
        raw = raw.toarray()  # This is about as small, and much quicker.
    if not isinstance(raw, np.ndarray):
        raw = sparse.csr_matrix(raw, dtype=np.float64, copy=True)
        raw.sum_duplicates()
        span = _widest_span(raw.min(axis=0).toarray(), raw.max(axis=0).toarray())
        x = raw / span
        spread = float(np.sqrt(mean_variance_axis(x, axis=0)[1].sum()))
        return Standardised(x / spread, np.zeros(features), span * spread)
    lowest, highest = raw.min(axis=0), raw.max(axis=0)
    span = _widest_span(lowest, highest)
    # A constant column must become exactly zero, however large it is.
    centre = np.where(lowest == highest, lowest, raw.mean(axis=0, dtype=np.float64))
    x = np.empty(raw.shape, np.float32)
    for start in range(0, rows, 4096):
        x[start : start + 4096] = (raw[start : start + 4096] - centre) / span
    spread = float(np.sqrt(np.einsum("ij,ij->i", x, x).mean(dtype=np.float64)))
    x /= spread
    return Standardised(x, centre, span * spread)


def moments(x: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and standard deviation of each column of standardised rows."""
    if not isinstance(x, np.ndarray):
        mean, variance = mean_variance_axis(x, axis=0)
        return mean, np.sqrt(variance)
    return np.zeros(x.shape[1]), np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))


def _widest_span(lowest: np.ndarray, highest: np.ndarray) -> float:
    span = float(np.max(highest.astype(np.float64) - lowest))
    if span == 0:
        raise InputError("All rows are the same, so there is nothing to map. Check the columns.")
    return span

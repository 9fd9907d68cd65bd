"""This modality reads arrays of numbers, dense or sparse, and standardises each feature."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._batches import dense
from tfcvae._data.names import listed
from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Expected
from tfcvae._data.schema.axes import Axis, choose_knots, knot_count
from tfcvae._data.schema.base import Schema
from tfcvae._data.schema.columns import CLIP
from tfcvae._data.schema.outliers import tamed_columns
from tfcvae._data.schema.scales import Scale
from tfcvae._errors import InputError, notice

Matrix: TypeAlias = np.ndarray | sparse.csr_matrix

# Values are clipped at this many standard deviations. No ordinary value lies so far out, and the
# model's arithmetic stays finite.
_FARTHEST = 1_000


class ArraySchema(Schema):
    has_columns = True

    @property
    def limits(self) -> np.ndarray:
        """Return `low` and `high`, each in a row's shape."""
        if not self.low:
            return np.multiply.outer([-np.inf, np.inf], np.ones(self.shape)).astype(np.float32)
        return np.array([self.low, self.high], np.float32).reshape(2, *self.shape)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"x{list(index)}" for index in np.ndindex(self.shape))

    def describe(self) -> list[tuple[str, str, str]]:
        return [("features", "number", f"{'×'.join(map(str, self.shape))} a row, standardised")]

    @staticmethod
    def conform(array: Matrix, to: Expected) -> Matrix:
        if array.shape[1:] != to.shape:
            raise InputError(
                f"These rows have shape {array.shape[1:]}, but the training rows have {to.shape}. "
                "Give the same features, with rows on the first axis."
            )
        return array.astype(np.float32, copy=False)

    def fitted(
        self, inputs: Matrix, *, bins: int | None = None, max_words: int | None = None
    ) -> Self:
        mean, scale, low, high = (tuple(each.tolist()) for each in _scaling(inputs))
        return replace(self, mean=mean, scale=scale, low=low, high=high)

    def for_distances(self, *, standardise: bool) -> Self:
        """Keep the arrays' own units, unless asked to standardise them."""
        if standardise:
            return self
        return replace(self, mean=(0.0,) * len(self.mean), scale=(1.0,) * len(self.scale))

    def scorecard_obstacle(self, inputs: Matrix) -> str:
        if sparse.issparse(inputs):
            return "a sparse matrix"
        return f"rows of shape {self.shape}" if len(self.shape) > 1 else ""

    def for_scorecards(self, inputs: Matrix) -> Self:
        """Choose knots. Scales become powers of two, so that a served graph rounds as this does."""
        plain, most = self.fitted(inputs), knot_count(*inputs.shape)
        scale = np.exp2(np.round(np.log2(plain.scale)).clip(-126, 127))
        plain, knots = replace(plain, scale=tuple(scale.tolist())), []
        for index, values in enumerate(dense(inputs).clip(*plain.limits).T):
            chosen = choose_knots(values, most)
            _, distinct = np.unique(plain._standardised(index, chosen), return_index=True)
            knots.append([float(str(knot)) for knot in chosen[distinct].astype(np.float32)])
        return replace(plain, knots=tuple(knots))

    def _standardised(self, index: int, values: Sequence[float] | np.ndarray) -> np.ndarray:
        return (np.array(values, np.float32) - self.mean[index]) / self.scale[index]

    @property
    def scales(self) -> tuple[Scale, ...]:
        scales = []
        for index, (name, knots) in enumerate(zip(self.feature_names, self.knots, strict=True)):
            ramps = [(index, *ends, 1) for ends in pairwise(self._standardised(index, knots))]
            scales.append(
                Scale("number", Axis(name, np.array(knots), len(knots)), ramps, knots, {})
            )
        return tuple(scales)

    def cells(self, inputs: Matrix) -> pd.DataFrame:
        return pd.DataFrame(dense(inputs), columns=self.feature_names)

    def _tensor(self, inputs: Matrix) -> Matrix:
        (mean, scale), (low, high) = self.moments, self.limits
        if sparse.issparse(inputs) and not mean.any():
            matrix = sparse.csr_matrix(inputs, dtype=np.float32, copy=True)
            matrix.data = matrix.data.clip(low[matrix.indices], high[matrix.indices])
            matrix.data /= scale[matrix.indices]
            return matrix
        return (dense(inputs).astype(np.float32, copy=False).clip(low, high) - mean) / scale


def as_features(array: Matrix, options: DataOptions) -> Expected:
    """Return the form of a training array's rows: a table's, if float32 would merge its values."""
    merged = [] if options.reads_as_0_2 else _merged_by_float32(array)
    if not merged:
        return Expected(kind="features", shape=array.shape[1:], options=options)
    cause = (
        f"The values of {listed((f'x{at}' for at in merged), most=3)} lie close together and far "
        "from 0, so an array's float32 would merge them."
    )
    if array.ndim != 2:
        raise InputError(f"{cause} Subtract a typical value from them.")
    notice(f"{cause} The array is read as a table, with the columns x0, x1 and so on.")
    columns = {f"x{place}": "number" for place in range(array.shape[1])}
    return Expected(kind="table", columns=columns, options=options)


def _merged_by_float32(array: Matrix) -> list[list[int]]:
    if not isinstance(array, np.ndarray) or array.itemsize < 4 or array.dtype == np.float32:
        return []
    exact = array[:: len(array) // 500 + 1].astype(np.float64)
    rounding = np.abs(exact.astype(np.float32) - exact).max(axis=0)
    # A column that differs only in float64's last digits is a constant.
    varies = np.ptp(exact, axis=0) > 1e-12 * np.abs(exact).max(axis=0)
    return np.argwhere(varies & (rounding > exact.std(axis=0) / 100)).tolist()


def _scaling(inputs: Matrix) -> np.ndarray:
    """Return each flat column's mean, scale, low and high. Sparse columns aren't centred."""
    if sparse.issparse(inputs):
        wide = sparse.csr_array(inputs, dtype=np.float64)
        centre = wide.mean(axis=0)
        spread = np.sqrt(np.maximum(wide.power(2).mean(axis=0) - centre**2, 0))
        mean = np.zeros_like(centre)
    else:
        flat = np.asarray(inputs).reshape(len(inputs), -1)
        mean = centre = flat.mean(axis=0, dtype=np.float64)
        squares = sum(((batch - mean) ** 2).sum(0) for batch in np.array_split(flat, 64))
        spread = np.sqrt(squares / len(flat))
    scale = np.where(spread <= 1e-7 * np.abs(centre) + 1e-30, 1, spread)
    reach = _FARTHEST * scale + np.abs(centre)
    scaling = np.array([mean, scale, centre - reach, centre + reach])
    for index, usual in tamed_columns(inputs if sparse.issparse(inputs) else flat):
        middle, spread = usual.mean() * (not sparse.issparse(inputs)), max(usual.std(), 1e-30)
        farthest = max(CLIP * spread, np.abs(usual - middle).max())
        scaling[:, index] = middle, spread, middle - farthest, middle + farthest
    largest = np.finfo(np.float32).max
    return scaling.clip(-largest, largest).astype(np.float32)

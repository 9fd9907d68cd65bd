"""Read arrays and sparse matrices that are already in memory."""

import numpy as np
from scipy import sparse

from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Data, Expected
from tfcvae._data.sources.arrays import array_data
from tfcvae._errors import InputError


def claims(source: object) -> bool:
    return isinstance(source, np.ndarray | list) or sparse.issparse(source)


def read(source: np.ndarray, options: DataOptions, to: Expected | None) -> Data:
    try:
        inputs = source if sparse.issparse(source) else np.asarray(source)
    except ValueError:
        raise InputError("The rows differ in shape. Give them all the same one.") from None
    return array_data((inputs, None), None, options, to)

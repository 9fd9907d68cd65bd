"""Read `digits`, the 1,797 handwritten digits of 8×8 pixels that come with scikit-learn."""

from pathlib import Path

import numpy as np

from tfcvae._data.names import canonical_names
from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Data, Expected
from tfcvae._data.sources.arrays import array_data


def claims(source: object) -> bool:
    return isinstance(source, Path) and str(source) == "digits" and not source.exists()


def read(source: Path, options: DataOptions, to: Expected | None) -> Data:
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = np.rint(digits.images * (255 / 16)).astype(np.uint8)
    return array_data((images, canonical_names(digits.target)), None, options, to)

"""Read NumPy's .npz and .npy files, and the sparse matrices of `scipy.sparse.save_npz`."""

import zipfile
from pathlib import Path

import numpy as np
from scipy import sparse

from tfcvae._data.damage import reading
from tfcvae._data.limits import check_size
from tfcvae._data.names import listed
from tfcvae._data.options import DataOptions
from tfcvae._data.rows import Data, Expected
from tfcvae._data.sources.arrays import Pair, array_data, class_names
from tfcvae._errors import InputError


def claims(source: object) -> bool:
    return (
        isinstance(source, Path) and source.suffix.lower() in (".npz", ".npy") and source.exists()
    )


def read(source: Path, options: DataOptions, to: Expected | None) -> Data:
    with reading("a NumPy file of numbers or strings"):
        arrays = _arrays(source)
    train = _pair(arrays, "_train") or _pair(arrays, "")
    test = _pair(arrays, "_test")
    if train is None and test is not None and to is not None:
        train = test
    if train is None:
        raise InputError(
            f"Its arrays are {listed(arrays) or 'none'}. Name them x and y, "
            "or x_train, y_train, x_test and y_test."
        )
    return array_data(train, test, options, to)


def _arrays(path: Path) -> dict[str, np.ndarray]:
    if path.suffix.lower() == ".npy":
        check_size(path.stat().st_size, "The array")
        return {"x": np.asarray(np.load(path, allow_pickle=False))}
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), "The arrays")
    with np.load(path, allow_pickle=False) as saved:
        if not {"format", "shape", "data"} <= set(saved):
            return {key.lower(): np.asarray(saved[key]) for key in saved}
    matrix = sparse.load_npz(path)
    if hasattr(matrix, "check_format"):
        matrix.check_format()  # SciPy's compiled code trusts the indices.
    return {"x": matrix}


def _pair(arrays: dict[str, np.ndarray], suffix: str) -> Pair | None:
    x, y = f"x{suffix}", f"y{suffix}"
    if x not in arrays:
        return None
    return arrays[x], class_names(arrays[y], key=y) if y in arrays else None

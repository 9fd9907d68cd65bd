"""Read NumPy's .npz and .npy files, and the sparse matrices of `scipy.sparse.save_npz`."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from tfcvae._data.damage import reading
from tfcvae._data.limits import check_size
from tfcvae._data.names import canonical_names, listed, quoted
from tfcvae._data.options import AMOUNT, EITHER, DataOptions
from tfcvae._data.partition.measurements import is_measurement
from tfcvae._data.rows import Data, Expected, Rows
from tfcvae._data.sources.arrays import (
    Pair,
    amounts_of,
    array_data,
    class_names,
    sizes_of,
    with_sizes,
)
from tfcvae._errors import InputError

_FEW = 20  # With so few values, a stray number among classes is likelier than an amount.


def claims(source: object) -> bool:
    return (
        isinstance(source, Path) and source.suffix.lower() in (".npz", ".npy") and source.exists()
    )


def read(source: Path, options: DataOptions, to: Expected | None) -> Data:
    with reading("a NumPy file of numbers or strings"):
        arrays = _arrays(source)
    first = next(
        (each for each in ("_train", "", *["_test"] * bool(to)) if f"x{each}" in arrays), None
    )
    if first is None:
        raise InputError(
            f"Its arrays are {listed(arrays) or 'none'}. Name them x and y, "
            "or x_train, y_train, x_test and y_test."
        )
    own = to.options if to else options
    if own.target == EITHER and not to and _holds_amounts(arrays.get(f"y{first}")):
        own = options = replace(options, target=AMOUNT)
    train, test = (_pair(arrays, suffix, own) for suffix in (first, "_test"))
    assert train is not None
    data = array_data(train, test, options, to)
    if to is not None and test is not None and to.partition == "test":
        first = "_test"
    named = {role: getattr(options, role) or getattr(own, role) for role in ("weight", "exposure")}
    is_needed = {"weight": options.weight is not None, "exposure": True}

    def with_numbers(rows: Rows, suffix: str) -> Rows:
        found = {}
        for role, name in named.items():
            if name and (key := name.lower() + suffix) in arrays:
                found[role] = sizes_of(arrays[key], len(rows), key)
            elif name and is_needed[role] and (role, suffix) != ("weight", "_test"):
                raise InputError(f"It has no array {quoted(key)} for each row's {role}.")
        return with_sizes(rows, found.get("weight"), found.get("exposure"))

    test_rows = data.test and with_numbers(data.test, "_test")
    return replace(data, train=with_numbers(data.train, first), test=test_rows)


def _holds_amounts(labels: np.ndarray | None) -> bool:
    """Numbers that can't be those of classes are amounts, and so are any that look like counts."""
    if labels is None or labels.dtype.kind not in "iuf" or labels.size != len(labels):
        return False
    known = labels[np.isfinite(labels)]
    if len(np.unique(known)) > _FEW and ((known < -1) | (known != np.floor(known))).any():
        return True
    return is_measurement(canonical_names(known[known != -1].astype(float)))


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


def _pair(arrays: dict[str, np.ndarray], suffix: str, options: DataOptions) -> Pair | None:
    x, y = f"x{suffix}", f"y{suffix}"
    if x not in arrays:
        return None
    if y not in arrays:
        return arrays[x], None
    if options.is_amount:
        return arrays[x], amounts_of(arrays[y], options.loss, key=y)
    return arrays[x], class_names(arrays[y], key=y)

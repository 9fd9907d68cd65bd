"""How both estimators take their inputs: arrays, sparse matrices, tables or a list of texts."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tfcvae._data import Data, DataOptions, Rows, Schema, load_data, read_for
from tfcvae._data.options import NAME_LISTS
from tfcvae._data.rows import row_numbers
from tfcvae._data.schema.modalities.table import TableSchema
from tfcvae._data.tables.frames import as_frame

Checked: TypeAlias = np.ndarray | pd.DataFrame | sparse.csr_matrix
Inputs: TypeAlias = ArrayLike | pd.DataFrame | sparse.spmatrix
Columns = str | int | Sequence[str | int] | None
Special = str | Sequence[str] | Mapping[str, Sequence[float]] | None


class TableEstimator(BaseEstimator):
    schema_: Schema

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def rows(self, X: Inputs) -> Rows:
        """`X` in the form that `schema_` takes."""
        check_is_fitted(self)
        X = self._checked(X, self.schema_.options, reset=False)
        if not isinstance(self.schema_, TableSchema) or isinstance(X, pd.DataFrame):
            return read_for(self.schema_, X)
        cells = X if isinstance(X, np.ndarray) else X.toarray()  # which `fit` made a table of
        if not _is_grid(cells):
            return read_for(self.schema_, cells)  # which refuses it
        if _names_columns(self.schema_.options):
            return read_for(self.schema_, _as_frame(cells))
        return _as_table(cells)

    @staticmethod
    def _data(X: Checked, named: DataOptions) -> Data:
        """Read checked inputs for training. `named` says what some of their columns are."""
        if _is_grid(X):
            return _array_data(X, named)
        lists: dict[str, Any] = {name: getattr(named, name) for name in NAME_LISTS}
        return load_data(X, **lists, special=named.special)

    def _checked(self, X: Inputs, options: DataOptions, *, reset: bool) -> Checked:
        """A DataFrame, whose columns match by name, or else a checked array.

        That holds numbers, unless `options` say what its columns are.
        """
        X = X if (frame := as_frame(X)) is None else frame
        has_names = not reset and hasattr(self, "feature_names_in_")
        if isinstance(X, list | tuple | pd.Series | np.ndarray) and _is_texts(X):
            name = self.feature_names_in_[0] if has_names else "text"
            X = pd.DataFrame({name: np.asarray(X, object)})
        elif has_names and not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(np.asarray(X), columns=self.feature_names_in_)
        if isinstance(X, pd.DataFrame) and (reset or has_names):
            X = X.rename(columns=str).reset_index(drop=True)
            return validate_data(self, X, skip_check_array=True) if reset else X
        return validate_data(
            self,
            X,
            reset=reset,
            dtype=None if _names_columns(options) else "numeric",
            accept_sparse="csr",
            allow_nd=True,
            ensure_all_finite="allow-nan",
        )


def _is_texts(X: Inputs) -> bool:
    return pd.api.types.infer_dtype(X, skipna=True) == "string" and getattr(X, "ndim", 1) == 1


def _is_grid(X: Checked) -> TypeGuard[np.ndarray]:
    return isinstance(X, np.ndarray) and X.ndim == 2


def _names_columns(options: DataOptions) -> bool:
    return any(getattr(options, flag) for flag in NAME_LISTS)


def _array_data(cells: np.ndarray, options: DataOptions) -> Data:
    """Columns of numbers are all used as numbers, except those that `options` name."""
    if not _names_columns(options):
        return Data("X", "table", _as_table(cells), options=DataOptions(special=options.special))
    frame = _as_frame(cells)
    at = {str(place): frame.columns[place] for place in range(-frame.shape[1], frame.shape[1])}
    lists = {flag: [at.get(name, name) for name in getattr(options, flag)] for flag in NAME_LISTS}
    stated = {name for names in lists.values() for name in names}
    lists["numeric"] += [name for name in frame.select_dtypes("number") if name not in stated]
    return load_data(frame, **lists, special=options.special)


def _as_frame(cells: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(cells).add_prefix("x").infer_objects()


def _as_table(numbers: np.ndarray) -> Rows:
    return Rows(_as_frame(numbers.astype(float)), None, row_numbers(len(numbers)))


def seed_of(random_state: int | np.random.RandomState | None) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))

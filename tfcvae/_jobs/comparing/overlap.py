"""Find which of some rows a run was trained on, from their inputs and their ids."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from tfcvae._data import Rows
from tfcvae._validate.warnings import keys_of_array

_BEYOND_CHANCE = 0.002
# Where more of the training rows than this repeat one another, a repeat proves nothing.
_MOSTLY_REPEATS = 0.5


def trained_on(fitted: Sequence[Rows], rows: Rows) -> np.ndarray | None:
    """Mark the `rows` that are among the `fitted` ones, or return None if that can't be told.

    Columns with few values repeat by chance. So a match counts only where there are clearly more
    of them than new rows would have, which the fitted rows' own repeats tell.
    """
    fitted = [each.take(pd.notna(each.labels)) for each in fitted if len(each)]
    theirs, ours = np.concatenate([_keys(each) for each in fitted]), _keys(rows)
    counts = np.unique(theirs, return_counts=True)[1]
    with_ids = theirs ^ pd.util.hash_array(np.concatenate([each.ids for each in fitted]))
    is_same = np.isin(ours ^ pd.util.hash_array(rows.ids), with_ids)
    # Ids may be rows' numbers, which any two files share.
    is_same &= _is_beyond(is_same, float(counts @ (counts - 1)) / len(theirs) ** 2)
    is_copy, repeats = np.isin(ours, theirs), counts[counts > 1].sum() / len(theirs)
    if _is_beyond(is_copy[~is_same], repeats):
        return is_copy
    return None if repeats > _MOSTLY_REPEATS and not is_same.any() else is_same


def _keys(rows: Rows) -> np.ndarray:
    if isinstance(rows.inputs, pd.DataFrame):
        return pd.util.hash_pandas_object(rows.inputs, index=False).to_numpy()
    return np.fromiter(keys_of_array(rows), np.int64).view(np.uint64)


def _is_beyond(matches: np.ndarray, chance: float) -> bool:
    return bool(stats.binom.sf(matches.sum() - 1, len(matches), chance) < _BEYOND_CHANCE)

"""Deal rows into folds, with groups whole and later rows kept out of training."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold

from tfcvae._data import Rows
from tfcvae._data.partition.times import apart
from tfcvae._data.rows import strata
from tfcvae._errors import InputError

Fold = tuple[np.ndarray, np.ndarray]  # the rows to train on, and the rows to score
# Balancing the classes takes a step a group, and many groups balance by themselves.
_MOST_GROUPS_BALANCED = 2_000


def folds_of(rows: Rows, count: int, seed: int) -> list[Fold]:
    """Deal `count` folds.

    Rows without a label are never scored, but they train wherever their group and time allow.
    """
    assert rows.labels is not None
    classes, fewest = strata(rows.labels), 1 if rows.labels.dtype.kind == "f" else 2
    deal = _at_random if rows.times is None else _in_time
    folds = list(deal(rows, classes, count, seed))
    for train, held in folds:
        if not len(held) or len(set(classes[train]) - {-1}) < fewest:
            raise InputError(
                f"With --folds {count}, a fold has no row to score, or only one class to learn "
                "from. Give fewer folds, or more rows."
            )
    return folds


def _at_random(rows: Rows, classes: np.ndarray, count: int, seed: int) -> Iterator[Fold]:
    known, units = np.flatnonzero(classes >= 0), np.arange(len(rows))
    largest = int(np.bincount(classes[known]).max())
    splitter, most, of = StratifiedKFold, largest, "rows of a class"
    if rows.groups is not None:
        units = np.where(pd.isna(rows.groups), -1 - units, pd.factorize(rows.groups)[0])
        most, of = len(set(units[known])), "groups"
        is_plain = most > _MOST_GROUPS_BALANCED or largest < count
        splitter = GroupKFold if is_plain else StratifiedGroupKFold
    _check_enough(count, count, most, of)
    dealer = splitter(count, shuffle=True, random_state=seed % 2**32)
    # scikit-learn would warn of classes with fewer rows than folds.
    with warnings.catch_warnings(action="ignore"):
        dealt = [known[held] for _, held in dealer.split(known, classes[known], units[known])]
    for held in dealt:
        yield np.flatnonzero(~np.isin(units, units[held])), held


def _in_time(rows: Rows, classes: np.ndarray, count: int, seed: int) -> Iterator[Fold]:
    """Cut time into `count` + 1 periods of like size. Each fold trains on all before its own."""
    assert rows.times is not None
    is_known = classes >= 0
    distinct, sizes = np.unique(rows.times[is_known & pd.notna(rows.times)], return_counts=True)
    _check_enough(count, count + 1, len(distinct), "different times")
    earlier, starts = (np.cumsum(sizes) - sizes) / sizes.sum(), [0]
    for fold in range(1, count + 1):
        nearest = np.abs(earlier - fold / (count + 1)).argmin()
        starts.append(int(np.clip(nearest, starts[-1] + 1, len(distinct) - 1 - count + fold)))
    for start, stop in zip(starts[1:], [*starts[2:], len(distinct)], strict=True):
        is_late = rows.times >= distinct[start]
        in_period = is_late & (rows.times <= distinct[stop - 1]) & is_known
        train, held = apart(~is_late, in_period, rows.groups, seed)
        yield np.flatnonzero(train), np.flatnonzero(held)


def _check_enough(count: int, needed: int, found: int, of: str) -> None:
    if found < needed:
        raise InputError(
            f"--folds {count} needs at least {needed:,} {of} besides the test rows, and there "
            f"are {found:,}. Give fewer folds."
        )

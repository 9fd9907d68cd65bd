"""Reasons as they are sent: columns with one wording are one, and a decline has its own words."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tfcvae._data import Schema
from tfcvae._explain.results import Reasons
from tfcvae._model.cards.base import FAVOURS

STATEMENT = "statement"  # the kind of a reason that is its wording alone, with no value


def stated(
    ranked: Callable[[int], Reasons],
    count: int,
    schema: Schema,
    labels: np.ndarray,
    names: Sequence[str],
    tie_breaks: np.ndarray | float = 0.0,
) -> Reasons:
    """Return `count` reasons for each row's label. `ranked` gives so many, one for each of `names`.

    The strongest column of a wording stands for it, with the sum of its columns' weights.
    """
    neutral = np.array([*map(schema.wording, names)], object)
    if not schema.adverse and len(set(neutral)) == len(names):
        return ranked(count)
    texts, leaders = schema.reason_texts(names)
    found, rows = ranked(len(names)), np.arange(len(labels))[:, None]
    columns = pd.Index(names).get_indexer(found.feature.ravel()).reshape(found.feature.shape)
    leader = leaders[labels[:, None], columns]
    sums, strongest = np.zeros((len(labels), len(names))), np.full((len(labels), len(names)), -1)
    for rank in reversed(range(leader.shape[1])):
        has = np.flatnonzero(~np.isnan(found.weight[:, rank]))
        sums[has, leader[has, rank]] += found.weight[has, rank]
        strongest[has, leader[has, rank]] = rank
    sums[strongest < 0] = np.nan
    order = np.argsort(tie_breaks - sums, axis=1, kind="stable")[:, :count]
    at, weight, own = (rows, strongest[rows, order]), sums[rows, order], (labels[:, None], order)
    sizes = np.stack([np.bincount(each, minlength=len(names)) for each in leaders])
    is_shared, is_adverse = sizes[own] > 1, texts[own] != neutral[order]
    # The words for a decline don't suit what speaks for the row.
    is_declining = is_adverse & (weight > FAVOURS)
    wording = np.where(is_adverse & ~is_declining, neutral[columns[at]], texts[own])
    return replace(
        found,
        feature=found.feature[at],
        value=found.value[at],
        weight=weight,
        without=np.where(is_shared, np.array(None), found.without[at]),
        kind=np.where(is_shared | is_declining, STATEMENT, found.kind[at]),
        wording=np.where(wording == found.feature[at], np.array(None), wording),
    )

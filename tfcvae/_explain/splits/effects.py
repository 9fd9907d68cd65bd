"""Measure each column's average effect on a network's answer, by partial dependence on a sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfcvae._data import CategoryColumn, Column, NumberColumn
from tfcvae._data.schema.axes import Axis, choose_knots
from tfcvae._explain.explainer import Batch
from tfcvae._explain.modalities.table import TableExplainer

_COLUMNS, _VALUES = 24, 12
_GROUPS = 4 * _COLUMNS
# Every `train` pays for this. A row costs its cells and the layers behind them.
_CELLS, _CELLS_BEHIND, _WIDEST = 2**25, 1024, 2**14
_FEWEST_ROWS, _MOST_ROWS, _ROWS_TO_SCREEN = 8, 200, 24


@dataclass(frozen=True, eq=False)
class Effect:
    """The values tried are a number's `knots` and then missing, or a category's `slots`."""

    column: Column
    knots: np.ndarray
    slots: np.ndarray
    rows: np.ndarray  # (values,): the sample's rows at each. A row between knots is shared.
    changes: np.ndarray  # (classes, values): the mean probability, less its mean over `rows`


def average_effects(explainer: TableExplainer, sample: Batch) -> tuple[list[Effect], int]:
    """Return the effects of the columns that matter most, and how many rows each is a mean of."""
    x, columns = sample.x, explainer.columns(explainer.schema)
    if x.shape[1] > _WIDEST or len(x) < _FEWEST_ROWS:
        return [], 0
    affordable = _CELLS // (x.shape[1] + _CELLS_BEHIND)
    count = int(np.clip(affordable // (_COLUMNS * _VALUES), _FEWEST_ROWS, _MOST_ROWS))
    plain = [column for column in columns if isinstance(column, NumberColumn | CategoryColumn)]
    effects = []
    for column in _screened(explainer, x[: min(count, _ROWS_TO_SCREEN)], plain):
        knots, slots, rows, donors = _values(column, explainer.values(sample.rows, column))
        if len(donors) < 2:
            continue
        tried, span = np.tile(x[:count], (len(donors), 1, 1)), slice(column.start, column.stop)
        tried[:, :, span] = x[donors, None, span]
        found = explainer.predictor.decide(tried.reshape(-1, x.shape[1])).probabilities
        means = found.reshape(*tried.shape[:2], -1).mean(axis=1, dtype=float)
        changes = means - np.average(means, axis=0, weights=rows)
        effects.append(Effect(column, knots, slots, rows, changes.T))
    return effects, min(count, len(x))


def _screened(
    explainer: TableExplainer, x: np.ndarray, columns: Sequence[Column]
) -> Sequence[Column]:
    """Shuffle the columns in groups, and keep those that move the tested dimensions most."""
    dims = explainer.tree.dims_used
    while len(columns) > _COLUMNS:
        groups = [columns[first::_GROUPS] for first in range(min(_GROUPS, len(columns)))]
        tried, others = np.tile(x, (1 + len(groups), 1, 1)), np.roll(x, 1, axis=0)
        for rows, group in zip(tried[1:], groups, strict=True):
            for column in group:
                rows[:, column.start : column.stop] = others[:, column.start : column.stop]
        values = explainer.predictor.decide(tried.reshape(-1, x.shape[1])).values
        codes = values[:, dims].reshape(len(tried), -1)
        order = np.argsort(-np.abs(codes[1:] - codes[0]).sum(axis=1), kind="stable")
        columns = [column for group in order[:_COLUMNS] for column in groups[group]]
    return columns


def _values(column: Column, cells: pd.Series) -> tuple[np.ndarray, ...]:
    """Return the knots, the slots, each value's number of rows, and one row with each value."""
    if isinstance(column, CategoryColumn):
        slots, donors, rows = np.unique(column.slots(cells), return_index=True, return_counts=True)
        common = np.argsort(-rows, kind="stable")
        common = common[slots[common] >= 0][:_VALUES]
        return np.empty(0), slots[common], rows[common], donors[common]
    assert isinstance(column, NumberColumn)
    numbers = column.numbers(cells).astype(float)
    is_measured = column.code_of(numbers) < 0  # A special code has no place on the curve.
    knots, missing = (
        choose_knots(numbers[is_measured], _VALUES),
        np.flatnonzero(np.isnan(numbers))[:1],
    )
    donors = np.r_[(numbers == knots[:, None]).argmax(axis=1), missing]
    positions = Axis(column.name, knots, len(donors)).locate(numbers[is_measured])
    rows = (1 - np.abs(positions - np.arange(len(donors))[:, None])).clip(0).sum(axis=1)
    return knots, np.empty(0, int), rows, donors

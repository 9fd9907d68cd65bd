"""Trace what each column does in each of two runs, along one ruler.

A curve is a partial dependence: the mean answer of some rows, once the column is set to a value in
all of them. For a scorecard that is the column's own curve, plus the mean of its pairs. Since it
only asks the model, it holds for steps, codes, whole points and networks alike.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from tfcvae._batches import dense
from tfcvae._data import Column, DateColumn, NumberColumn, Rows, TextColumn
from tfcvae._data.names import canonical_names, natural_order
from tfcvae._data.schema.axes import choose_knots
from tfcvae._data.schema.scales import MISSING_SLOT, code_slot
from tfcvae._explain.importance import importances
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._model.predictor import Decisions
from tfcvae._report.scorecards.rulers import Ruler

MOST_COLUMNS = 36
_KNOTS, _MOST_SLOTS, _SAMPLE, _NUMBERS_AT_ONCE = 32, 12, 128, 2**22


@dataclass(frozen=True, eq=False)
class Traced:
    """This is a run over columns, with the rows as it reads them."""

    explainer: TableExplainer
    rows: Rows
    answers: Callable[[Decisions], np.ndarray]  # gives (rows, outputs), such as each class's odds

    @cached_property
    def columns(self) -> dict[str, Column]:
        own = self.explainer.columns(self.explainer.schema)
        return {column.name: column for column in own if not isinstance(column, TextColumn)}

    @cached_property
    def shares(self) -> pd.Series:
        """Each column's share of the importance, for those that have any."""
        shares = importances(self.explainer).shares
        return shares[(shares > 0) & shares.index.isin(list(self.columns))]

    def values(self, name: str) -> pd.Series:
        return self.explainer.values(self.rows, self.columns[name])

    def probes(self, name: str, knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the values at which the line has corners, and the value to ask about for each.

        They are `knots`, with a card's own. A step has two corners. Among whole numbers it is drawn
        half way from one to the next, so that it is plain which side each is on.
        """
        cards, column = self.explainer.predictor.scorecards, cast(NumberColumn, self.columns[name])
        if cards is None:
            return knots, knots
        axis = self.explainer.schema.scales[list(cards.names).index(name)].axis
        is_whole = axis.is_stepped and column.integer and not np.any(knots % 1)
        shift = 0.5 if is_whole else 0.0
        own = axis.knots[(knots[0] < axis.knots) & (axis.knots <= knots[-1])]
        asked = np.union1d(knots + shift, own)
        if axis.is_stepped:
            gaps = own - asked[np.searchsorted(asked, own) - 1]
            least = 2 * np.spacing(np.abs(own - column.origin).astype(np.float32))
            asked = np.union1d(asked, own - np.maximum(gaps / 100, least))
        return asked - shift, asked

    @cached_property
    def _sample(self) -> np.ndarray:
        """The tensor of some rows, which stand for the population alike in both runs."""
        totals = self.rows.stands_for.cumsum()
        picked = np.searchsorted(totals, np.random.default_rng(0).random(_SAMPLE) * totals[-1])
        return dense(self.explainer.schema.transform(self.rows.take(picked).inputs, quiet=True))

    def means(self, name: str, values: pd.Series) -> np.ndarray:
        """Return the sample's mean answers with the column at each value, (values, outputs)."""
        column, sample, found = self.columns[name], self._sample, []
        encoded, step = column.encode(values), max(1, _NUMBERS_AT_ONCE // sample.size)
        for start in range(0, len(values), step):
            cells = encoded[start : start + step]
            x = np.tile(sample, (len(cells), 1, 1))
            x[:, :, column.start : column.start + cells.shape[1]] = cells[:, None]
            answers = self.answers(self.explainer.predictor.decide(np.concatenate(x)))
            found.append(answers.reshape(len(cells), _SAMPLE, -1).mean(axis=1))
        return np.concatenate(found)


@dataclass(frozen=True, eq=False)
class Trace:
    """These are one run's points, which average 0 over the rows. The last axis is the output."""

    places: np.ndarray  # along the ruler
    line: np.ndarray  # at those places
    slots: np.ndarray
    size: np.ndarray  # the rows' mean absolute points


@dataclass(frozen=True, eq=False)
class Overlay:
    """This holds one column in both runs. A run that makes no use of it has no trace."""

    ruler: Ruler  # Its slots are the commonest categories, or a number's codes and missing cells.
    knot_rows: np.ndarray
    slot_shares: np.ndarray
    more_slots: int
    traces: Sequence[Trace | None]

    def size(self, output: int) -> float:
        return max(float(each.size[output]) for each in self.traces if each)


def main_columns(runs: Sequence[Traced | None]) -> list[str]:
    """List the columns that either run uses, from the most important down."""
    shares = [run.shares for run in runs if run]
    if not shares:
        return []
    ranked = pd.concat(shares, axis=1).max(axis=1).sort_values(ascending=False, kind="stable")
    return list(ranked.index)


def overlay(runs: Sequence[Traced | None], name: str) -> Overlay:
    users = [run for run in runs if run and name in run.shares]
    numbers, cells = _numbers_and_cells(users, name)
    weights, is_named = users[0].rows.stands_for, pd.notna(cells)
    shares = pd.Series(weights[is_named]).groupby(cells[is_named]).sum() / weights.sum()
    slots = natural_order(shares.nlargest(_MOST_SLOTS).index)
    ruler, knots = Ruler(name=name, type="category", slots=slots), choose_knots(numbers, _KNOTS)
    knot_rows: np.ndarray = np.empty(0)
    if len(knots):
        column = cast(NumberColumn, users[0].columns[name])
        ruler = replace(Ruler.of_numbers(column, knots, False), slots=slots)
        borders = (knots[1:] + knots[:-1]) / 2
        knot_rows = np.bincount(np.searchsorted(borders, numbers[~is_named]), minlength=len(knots))

    def trace(run: Traced) -> Trace:
        return _trace(run, ruler, numbers, cells)

    traces = [trace(run) if run and run in users else None for run in runs]
    return Overlay(
        ruler, knot_rows, shares[list(slots)].to_numpy(), len(shares) - len(slots), traces
    )


def _numbers_and_cells(users: Sequence[Traced], name: str) -> tuple[np.ndarray, np.ndarray]:
    """Give each row its number on the ruler, or else NaN and the name of its slot.

    Each value has a slot where the runs read the column as different types, or it has only two.
    """
    columns, values = [run.columns[name] for run in users], users[0].values(name)
    has_line = columns[0].type == columns[-1].type and values.nunique() > 2
    if not (has_line and isinstance(column := columns[0], NumberColumn)):
        cells = canonical_names(values)
        return np.full(len(cells), np.nan), np.where(pd.isna(cells), MISSING_SLOT, cells)
    numbers = column.numbers(values).astype(float)
    cells = np.where(np.isnan(numbers), MISSING_SLOT, np.array(None))
    for code in {code for run in users for code in run.explainer.schema.codes.get(name, ())}:
        cells[numbers == code] = code_slot(code)
    return np.where(pd.isna(cells), numbers, np.nan), cells


def _trace(run: Traced, ruler: Ruler, numbers: np.ndarray, cells: np.ndarray) -> Trace:
    name, weights = ruler.name, run.rows.stands_for
    # A slot is traced at the value of its first row, which each run has in its own type.
    codes, names = pd.factorize(cells)
    firsts = np.flatnonzero((codes >= 0) & ~pd.Series(codes).duplicated())
    probes, asked = run.probes(name, np.array(ruler.knots)) if ruler.knots else np.empty((2, 0))
    values = [run.values(name).iloc[firsts], _as_cells(run.columns[name], asked)]
    of_slots, line = np.split(
        np.concatenate([run.means(name, each) for each in values if len(each)]), [len(firsts)]
    )
    by_row = np.zeros((len(codes), line.shape[1]))
    by_row[codes >= 0] = of_slots[codes[codes >= 0]]
    if len(probes):
        on_line = (np.interp(numbers[codes < 0], probes, each) for each in line.T)
        by_row[codes < 0] = np.column_stack([*on_line])
    centre = np.average(by_row, axis=0, weights=weights)
    return Trace(
        np.interp(probes, ruler.knots, ruler.places) if len(probes) else probes,
        line - centre,
        of_slots[pd.Index(names).get_indexer(pd.Index(ruler.slots))] - centre,
        np.average(np.abs(by_row - centre), axis=0, weights=weights),
    )


def _as_cells(column: Column, numbers: np.ndarray) -> pd.Series:
    is_date = isinstance(column, DateColumn)
    return pd.Series(np.round(86_400 * numbers).astype("datetime64[s]") if is_date else numbers)

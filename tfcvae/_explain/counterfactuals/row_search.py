"""Find counterfactuals and their alternatives for the rows of a table or an array."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import cast

import numpy as np

from tfcvae._data import Column, NumberColumn, Schema, TextColumn
from tfcvae._explain.counterfactuals.aim import Aim
from tfcvae._explain.counterfactuals.alternatives import advice_for
from tfcvae._explain.counterfactuals.edits import Edits
from tfcvae._explain.counterfactuals.limits import Limits
from tfcvae._explain.counterfactuals.search import Advice
from tfcvae._explain.counterfactuals.trials import Trials
from tfcvae._explain.features import Features, as_series, reworded
from tfcvae._explain.reasons.occlusion import MEASURED
from tfcvae._explain.reasons.text_terms import promise_of_places
from tfcvae._explain.results import Cell, Change
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.generator import generator_of

_MAX_CELLS = 2**18  # This limits the columns tried, times the tensor's width.
_MOST_WORDS = 64
_EDITS_AT_ONCE = 2**16  # This limits the rows that are searched together, times their usual edits.


def change_rows(
    space: Features,
    schema: Schema,
    x: np.ndarray,
    cells: Callable[[int], np.ndarray],
    aim: Aim,
    limits: Limits,
) -> Iterator[tuple[int, list[tuple[Change, ...]]]]:
    """Yield each row whose search succeeds, with the changes of each way that was found.

    `cells` gives a feature's column.
    """
    names = [column.name for column in space.columns]
    rises, falls = np.isin(names, limits.up_only), np.isin(names, limits.down_only)
    is_there = aim.is_reached(space.predictor.decide(space.normalised(x)))
    for row in np.flatnonzero(is_there).tolist():
        yield row, [()]

    def cell(row: int, feature: int) -> Cell:
        return cells(feature)[row]

    @cache
    def numbers(feature: int) -> np.ndarray:
        column = space.columns[feature]
        if isinstance(column, NumberColumn):
            return column.numbers(as_series(column, list(cells(feature))))
        return np.full(len(x), np.nan)

    tied = np.flatnonzero(~space.is_word) if space.ties else ()
    measured = np.reshape(
        [_measurements(space.columns[f], numbers(f)) for f in tied], (-1, len(x))
    ).T
    in_play = _in_play(space, x, aim.classes, ~np.isin(names, limits.fixed), ~is_there)
    for features, alike in in_play.items():
        edits = Edits.of(space, np.array(features), is_exact=aim.is_exact)
        step = max(1, _EDITS_AT_ONCE // max(len(edits.coarse), 1))
        for rows in np.split(np.array([*alike]), range(step, len(alike), step)):
            own = np.column_stack([numbers(feature)[rows] for feature in features])
            costs = edits.costs(x[rows], own)
            for is_bound, has_way in ((rises, np.greater), (falls, np.less)):
                at = np.flatnonzero(is_bound[edits.features][edits.slots])
                # A missing cell has no direction.
                is_allowed = has_way(edits.numbers[at], own[:, edits.slots[at]])
                costs[:, at] = np.where(is_allowed, costs[:, at], np.inf)
            may_push = np.array([alike[row] for row in rows])
            trials = Trials(schema, edits, aim, rows, x[rows], measured[rows], costs, may_push)
            for row, ways in zip(
                rows.tolist(), advice_for(trials, limits.alternatives), strict=True
            ):
                if ways:
                    yield row, [_changes(edits, schema, way, partial(cell, row)) for way in ways]


def _measurements(column: Column, numbers: np.ndarray) -> np.ndarray:
    """Return the numbers that orders bind. The median stands in where training had no gaps."""
    if not isinstance(column, NumberColumn):
        return numbers
    filled = numbers if column.has_missing else np.nan_to_num(numbers, nan=column.median)
    return np.where(column.code_of(numbers) < 0, filled, np.nan)


def _in_play(
    space: Features, x: np.ndarray, targets: np.ndarray, free: np.ndarray, is_open: np.ndarray
) -> dict[tuple[int, ...], dict[int, np.ndarray]]:
    """Group the open rows by the features that they may change. Each marks those it may push."""
    promise, tied = _promise(space, x, targets, free), _tied(space, free)
    groups: dict[tuple[int, ...], dict[int, np.ndarray]] = defaultdict(dict)
    for row in np.flatnonzero(is_open).tolist():
        columns, words = _promising(space, x[row], promise[row], free)
        if len(features := np.r_[np.union1d(columns, tied), words].astype(int)):
            groups[tuple(features.tolist())][row] = np.isin(features, np.r_[columns, words])
    return groups


def _tied(space: Features, free: np.ndarray) -> np.ndarray:
    """Return the free columns that may have to follow a change of another."""
    columns = np.flatnonzero(~space.is_word)
    if (ties := space.ties) is None:
        return columns[:0]
    pairs = np.r_[ties.holes.first, ties.holes.second, ties.orders.lesser, ties.orders.greater]
    tied = columns[np.union1d(ties.sums.knots.columns, pairs)]
    return tied[free[tied]]


def _promise(space: Features, x: np.ndarray, targets: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Estimate how much each column may matter, and each word is in the way, (rows, features)."""
    weights = x[:, space.starts]
    if cards := cast(ColumnCards | None, space.predictor.scorecards):
        starts = np.unique([column.start for column in space.columns])
        pulls = promise_of_places(cards, starts, space.normalised(x), targets)[:, space.starts]
        return np.where(space.is_word, -pulls * weights, pulls)
    if (free & ~space.is_word).sum() <= _most_columns(x.shape[1]):
        return np.where(space.is_word, weights, 0)
    gradients = generator_of(space.predictor, "gradients").gradients
    slopes = gradients.of_log_odds(space.normalised(x), targets)
    return np.where(space.is_word, weights, np.add.reduceat(np.abs(slopes), space.starts, axis=1))


def _most_columns(width: int) -> int:
    return int(np.clip(_MAX_CELLS // width, 4, MEASURED))


def _promising(
    space: Features, row: np.ndarray, promise: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns that could matter most, and the row's words that are most in the way."""
    weight = row[space.starts]
    columns, words = (
        np.flatnonzero(free & ~space.is_word),
        np.flatnonzero(free & space.is_word & (weight > 0)),
    )
    return (
        columns[np.argsort(-promise[columns], kind="stable")[: _most_columns(len(row))]],
        words[np.argsort(-promise[words], kind="stable")[:_MOST_WORDS]],
    )


def _changes(
    edits: Edits, schema: Schema, way: Advice, own: Callable[[int], Cell]
) -> tuple[Change, ...]:
    """List a way's changes in its order. A text is one change, in the place of its top word."""
    space, changes = edits.space, dict[str, Change]()
    for rank, (slot, edit) in enumerate(zip(way.slots, way.edits, strict=True)):
        column = space.columns[feature := edits.features[slot]]
        change = Change(
            column=column.name,
            before=own(feature),
            after=edits.value(edit),
            follows=rank >= way.mains,
            wording=wording if (wording := schema.wording(column.name)) != column.name else None,
        )
        if isinstance(column, TextColumn):
            change = changes.get(column.name, change)
            removed = (*change.removed, column.vocabulary[space.starts[feature] - column.start])
            after = reworded(str(change.before), removed, ())
            change = replace(change, after=after, removed=removed)
        changes[column.name] = change
    return tuple(changes.values())

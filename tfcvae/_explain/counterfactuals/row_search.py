"""Find counterfactuals and their alternatives for the rows of a table or an array."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import cast

import numpy as np

from tfcvae._data import NumberColumn, Schema, TextColumn
from tfcvae._explain.counterfactuals.edits import KEPT, Edits
from tfcvae._explain.counterfactuals.limits import Limits
from tfcvae._explain.counterfactuals.search import EditedRow, Search
from tfcvae._explain.features import Features, as_series, reworded
from tfcvae._explain.reasons.occlusion import MEASURED
from tfcvae._explain.reasons.text_terms import promise_of_places
from tfcvae._explain.results import Cell, Change
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.generator import generator_of
from tfcvae._model.predictor import Decisions
from tfcvae._novelty.ranking import UNUSUAL

_MAX_CELLS = 2**18  # This limits the columns tried, times the tensor's width.
_MOST_WORDS = 64
_TRIES_AN_ALTERNATIVE = 3
_ROUNDING = 1e-3  # A novelty score may differ this much between one batch and another.


def change_rows(
    space: Features,
    schema: Schema,
    x: np.ndarray,
    cells: Callable[[int], np.ndarray],
    targets: np.ndarray,
    limits: Limits,
) -> Iterator[tuple[int, list[tuple[Change, ...]]]]:
    """Yield each row whose search succeeds, with the changes of each way that was found.

    `cells` gives a feature's column.
    """
    names = [column.name for column in space.columns]
    free = ~np.isin(names, limits.fixed)
    rises, falls = np.isin(names, limits.up_only), np.isin(names, limits.down_only)
    decided = space.predictor.decide(space.normalised(x))
    strangeness, strangest = _ordinariness(space, schema, x, decided, targets)
    promise, tied = _promise(space, x, targets, free), _tied(space, free)
    edits_of = lru_cache(1)(lambda features: Edits.of(space, np.array(features)))

    def cell(row: int, feature: int) -> Cell:
        return cells(feature)[row]

    @cache
    def numbers(feature: int) -> np.ndarray:
        column = space.columns[feature]
        if isinstance(column, NumberColumn):
            return column.numbers(as_series(column, list(cells(feature))))
        return np.full(len(x), np.nan)

    for index, row in enumerate(x):
        columns, words = _promising(space, row, promise[index], free)
        features = np.r_[np.union1d(columns, tied), words].astype(int)
        if decided.labels[index] == targets[index]:
            yield index, [()]
        elif len(features):
            edits, own = edits_of(tuple(features)), np.array([numbers(f)[index] for f in features])
            costs, rise = edits.costs(row, own), edits.numbers - own[edits.slots]
            # A missing cell has no direction.
            costs[rises[features][edits.slots] & ~(rise > 0)] = np.inf
            costs[falls[features][edits.slots] & ~(rise < 0)] = np.inf
            may_push = np.isin(features, np.r_[columns, words])
            for most in np.unique(strangest[index]):
                search = Search(edits, row, targets[index], costs, may_push, strangeness, most)
                if ways := _ways(search, limits.alternatives):
                    yield index, [_changes(edits, each, partial(cell, index)) for each in ways]
                    break


def _ordinariness(
    space: Features, schema: Schema, x: np.ndarray, decided: Decisions, targets: np.ndarray
) -> tuple[Callable[[np.ndarray, Decisions], np.ndarray], np.ndarray]:
    """Return a function that scores rows' novelty, and two limits on it for each row, (rows, 2).

    A counterfactual first tries to be no stranger than the target's own rows, or than the row was.
    Failing that, it may be anything short of unusual.
    """
    novelty = space.reference.novelty
    if novelty is None or novelty.ordinary is None:
        return lambda x, _: np.zeros(len(x)), np.zeros((len(x), 2))
    score = partial(novelty.score, space.predictor, schema)
    most = np.maximum(score(space.normalised(x), decided) + _ROUNDING, novelty.ordinary[targets])
    return score, np.minimum(np.c_[most, np.inf + most], novelty.score_at(UNUSUAL) - _ROUNDING)


def _tied(space: Features, free: np.ndarray) -> np.ndarray:
    """Return the free columns that may have to follow a change of another."""
    columns = np.flatnonzero(~space.is_word)
    if (ties := space.ties) is None:
        return columns[:0]
    tied = columns[np.unique(np.r_[ties.sums.knots.columns, ties.holes.first, ties.holes.second])]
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


def _ways(search: Search, alternatives: int) -> list[EditedRow]:
    """Return the best way, then others. Each leaves alone a feature of each earlier one."""
    found: list[EditedRow] = []
    bans, seen = deque([frozenset[int]()]), set()
    hopeless: list[frozenset[int]] = []
    tries = 1 + _TRIES_AN_ALTERNATIVE * alternatives
    while bans and tries and len(found) <= alternatives:
        banned = bans.popleft()
        if banned in seen or any(each <= banned for each in hopeless):
            continue
        seen.add(banned)
        way = next((each for each in found if (each.state[list(banned)] == KEPT).all()), None)
        if way is None:
            costs = np.where(np.isin(search.edits.slots, list(banned)), np.inf, search.costs)
            tries, way = tries - 1, replace(search, costs=costs).best()
            if way is None:
                hopeless.append(banned)
                continue
            if not any(np.array_equal(way.state == KEPT, each.state == KEPT) for each in found):
                found.append(way)
        bans.extend(banned | {slot} for slot in np.flatnonzero(way.is_pushed).tolist())
    return found[:1] + sorted(found[1:], key=lambda each: each.price)


def _changes(edits: Edits, way: EditedRow, own: Callable[[int], Cell]) -> tuple[Change, ...]:
    """List a way's changes: the pushes first, and then what follows from them."""
    space, changes = edits.space, []
    words: dict[tuple[str, str], list[str]] = {}
    for slot in np.flatnonzero(way.state != KEPT):
        column = space.columns[feature := edits.features[slot]]
        if isinstance(column, TextColumn):
            word = column.vocabulary[space.starts[feature] - column.start]
            words.setdefault((column.name, str(own(feature))), []).append(word)
        else:
            after, follows = edits.value(way.state[slot]), not way.is_pushed[slot]
            changes.append(
                Change(column=column.name, before=own(feature), after=after, follows=follows)
            )
    for (name, text), removed in words.items():
        after = reworded(text, removed, ())
        changes.append(Change(column=name, before=text, after=after, removed=tuple(removed)))
    return tuple(sorted(changes, key=lambda change: change.follows))

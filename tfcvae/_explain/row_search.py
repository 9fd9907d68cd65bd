"""Counterfactuals for tables, text and arrays: the fewest changes, then the smallest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tfcvae._data import CategoryColumn, TextColumn
from tfcvae._explain.features import Features, reworded
from tfcvae._explain.occlusion import MEASURED
from tfcvae._explain.results import Cell, Change
from tfcvae._explain.text_terms import promise_of_places

_BEAM, _WIDE_STEPS = 4, 3
_WORDS_TO_ADD = 16
_MAX_CELLS = 2**18  # columns tried, times the tensor's width
# A number costs the share of its column's values that it passes, and a little for each standard
# deviation, so that outliers are dear.
_DEVIATION_COST = 0.15
_REMOVAL_COST, _CATEGORY_COST, _FULL_COST = 0.5, 0.5, 1.0


@dataclass(frozen=True)
class Edits:
    """Every single change that one row may undergo."""

    features: np.ndarray
    values: list[Cell]  # for a word, how often it occurs
    costs: np.ndarray
    deltas: np.ndarray  # (edits, the tensor's width)


def change_rows(
    space: Features,
    x: np.ndarray,
    cells: Callable[[int], np.ndarray],
    targets: np.ndarray,
    fixed: Sequence[str],
) -> Iterator[tuple[int, tuple[Change, ...]]]:
    """The rows whose search succeeds, with their changes. `cells` gives a feature's column."""
    free, slopes = ~np.isin([c.name for c in space.columns], list(fixed)), np.zeros_like(x)
    if cards := space.predictor.scorecards:
        starts = sorted({column.start for column in space.columns})
        slopes = promise_of_places(cards, np.array(starts), space.normalised(x), targets)
    elif words := space.predictor.word_cards:
        rivals = words.runners_up(words.totals(space.normalised(x)), targets)
        slopes = (words.weights[:, targets] - words.weights[:, rivals]).T
    elif len(free) > MEASURED or space.texts:
        slopes = space.predictor.gradients.of_log_odds(space.normalised(x), targets)
    for index, row in enumerate(x):
        promising = _promising(space, row, slopes[index], free)
        own = {feature: cells(feature)[index] for feature in promising}
        search = Search(space, row, _edits(space, row, own), targets[index])
        if (chosen := search.fewest()) is not None:
            yield index, _changes(space, own, search.edits, search.smallest(chosen))


def _promising(space: Features, row: np.ndarray, slope: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The columns that could matter most, the words most in the way, and those most missed."""
    weight, pull = row[space.starts], slope[space.starts]
    columns = int(np.clip(_MAX_CELLS // len(row), 4, MEASURED))
    kinds = (
        (~space.is_word, np.add.reduceat(np.abs(slope), space.starts), columns),
        (space.is_word & (weight > 0), -pull * weight, MEASURED),
        (space.is_word & (weight == 0), pull, _WORDS_TO_ADD),
    )
    chosen = []
    for is_of_kind, promise, most in kinds:
        features = np.flatnonzero(free & is_of_kind)
        chosen.append(features[np.argsort(-promise[features], kind="stable")[:most]])
    return np.concatenate(chosen)


def _edits(space: Features, row: np.ndarray, own: dict[int, Cell]) -> Edits:
    found: list[tuple[int, Cell, float, np.ndarray | float]] = []
    for feature, now in own.items():
        if not space.is_word[feature]:
            options = space.choices(feature)
            costs = _costs(space, feature, now, row[space.starts[feature]])
            each = zip(options.values, costs, options.encoded, strict=True)
            found += [(feature, *edit) for edit in each if edit[0] not in (now, None)]
        elif row[space.starts[feature]]:
            found.append((feature, 0, _REMOVAL_COST, 0.0))
        else:
            found.append((feature, 1, _FULL_COST, space.idf[feature]))
    deltas = np.zeros((len(found), len(row)), np.float32)
    for delta, (feature, _, _, encoded) in zip(deltas, found, strict=True):
        span = space.span(feature)
        delta[span] = encoded - row[span]
    owners, prices = np.array([edit[0] for edit in found], int), [edit[2] for edit in found]
    return Edits(owners, [edit[1] for edit in found], np.array(prices, float), deltas)


def _costs(space: Features, feature: int, now: Cell, standardised: float) -> np.ndarray:
    options = space.choices(feature)
    if isinstance(space.columns[feature], CategoryColumn):
        return _CATEGORY_COST + (_FULL_COST - _CATEGORY_COST) * (1 - options.weights)
    if now is None or None in options.values:
        return np.full(len(options.values), _FULL_COST)
    # Dates are spelled so that they sort as text.
    values = np.array(options.values, object)
    place = np.sum(values < np.array(now, object)) + np.sum(values == now) / 2 - 0.5
    passed = np.abs(np.arange(len(options.values)) - place) / len(options.values)
    return passed + _DEVIATION_COST * np.abs(options.encoded[:, 0] - standardised)


@dataclass(frozen=True)
class Search:
    """Sets of edits for one row, as tuples of their indices."""

    space: Features
    row: np.ndarray
    edits: Edits
    target: int

    def _try(
        self, bases: list[tuple[int, ...]], extra: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each base with each of its extra deltas: the target's log odds, and whether it wins."""
        variants = [
            self.row + self.edits.deltas[list(base)].sum(axis=0) + deltas
            for base, deltas in zip(bases, extra, strict=True)
        ]
        odds, classes = self.space.log_odds(np.concatenate(variants), self.target)
        return odds, classes == self.target

    def fewest(self) -> tuple[int, ...] | None:
        """Beam search, one more feature a step. Of the first sets that work, the cheapest."""
        features, costs = self.edits.features, self.edits.costs
        beam: list[tuple[int, ...]] = [()]
        (best,), (wins,) = self._try(beam, [np.zeros((1, 1), np.float32)])
        if wins:
            return ()
        pool = np.arange(len(features))
        for step in range(len(set(features))):
            unused = [pool[~np.isin(features[pool], features[list(base)])] for base in beam]
            if not any(map(len, unused)):
                break
            odds, wins = self._try(beam, [self.edits.deltas[each] for each in unused])
            sets = [(*base, edit) for base, each in zip(beam, unused, strict=True) for edit in each]
            if wins.any():
                winners = np.array(sets)[wins]
                return tuple(winners[np.lexsort([-odds[wins], costs[winners].sum(axis=1)])[0]])
            if odds.max() <= best and step >= _WIDE_STEPS:
                break
            best, ranked = odds.max(), [sets[index] for index in np.argsort(-odds)]
            is_wide = step < _WIDE_STEPS and not self.space.is_word.all()
            beam = self._leaders(ranked, _BEAM if is_wide else 1)  # Words' effects nearly add up.
            if step == _WIDE_STEPS:  # A long search goes on with each feature's best value alone.
                pool = np.ravel(self._leaders([each[-1:] for each in ranked], len(features)))
        return None

    def _leaders(self, ranked: list[tuple[int, ...]], count: int) -> list[tuple[int, ...]]:
        """The first sets that differ in their features, and not only in the values."""
        leaders: dict[frozenset[int], tuple[int, ...]] = {}
        for edits in ranked:
            leaders.setdefault(frozenset(self.edits.features[list(edits)]), edits)
            if len(leaders) == count:
                break
        return list(leaders.values())

    def smallest(self, chosen: tuple[int, ...]) -> tuple[int, ...]:
        """Undo each change, or move it back toward the row's own value, while the target holds."""
        features, costs = self.edits.features, self.edits.costs
        for edit in chosen:
            rest = tuple(other for other in chosen if other != edit)
            cheaper = np.flatnonzero((features == features[edit]) & (costs < costs[edit]))
            cheaper = cheaper[np.argsort(costs[cheaper])]
            undone = np.zeros((1, len(self.row)), np.float32)
            _, wins = self._try([rest], [np.r_[undone, self.edits.deltas[cheaper]]])
            if wins.any():
                chosen = rest if wins[0] else (*rest, cheaper[wins[1:].argmax()])
        return chosen


def _changes(
    space: Features, own: dict[int, Cell], edits: Edits, chosen: tuple[int, ...]
) -> tuple[Change, ...]:
    changes = []
    words: dict[tuple[str, str], tuple[list[str], list[str]]] = {}
    for feature, value in sorted((edits.features[edit], edits.values[edit]) for edit in chosen):
        column = space.columns[feature]
        if isinstance(column, TextColumn):
            word = column.vocabulary[space.starts[feature] - column.start]
            words.setdefault((column.name, str(own[feature])), ([], []))[bool(value)].append(word)
        else:
            changes.append(Change(column=column.name, before=own[feature], after=value))
    for (name, text), (removed, added) in words.items():
        cell = {"column": name, "before": text, "after": reworded(text, removed, added)}
        changes.append(Change(**cell, removed=tuple(removed), added=tuple(added)))
    return tuple(changes)

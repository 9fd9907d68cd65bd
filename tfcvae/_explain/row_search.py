"""Counterfactuals for tables, text and arrays: the fewest changes, then the smallest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfcvae._data import CategoryColumn, Rows, TextColumn
from tfcvae._explain.editing import Editor, records, reworded
from tfcvae._explain.reasons import MEASURED
from tfcvae._explain.results import Change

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
    values: list[Any]  # for a word, whether it is present
    costs: np.ndarray
    deltas: np.ndarray  # (edits, the tensor's width)


def change_rows(
    editor: Editor, rows: Rows, targets: np.ndarray, fixed: Sequence[str]
) -> list[tuple[Any, tuple[Change, ...]] | None]:
    """For each row, its changed record and the changes, or None where the search failed."""
    x, free, predictor = editor.opened(rows), editor.free_features(fixed), editor.subject.predictor
    is_narrow = len(free) <= MEASURED and not editor.texts
    slopes = (
        np.zeros_like(x)
        if is_narrow
        else predictor.gradients.of_log_odds(editor.finished(x), targets)
    )
    results = []
    for row, record, slope, target in zip(
        x, records(editor.schema, rows.inputs), slopes, targets, strict=True
    ):
        edits = _edits(editor, row, record, _promising(editor, row, slope, free))
        search = Search(editor, row, edits, target)
        chosen = search.fewest()
        found = None if chosen is None else search.smallest(chosen)
        results.append(None if found is None else _applied(editor, row, record, edits, found))
    return results


def _promising(editor: Editor, row: np.ndarray, slope: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The columns that could matter most, the words most in the way, and those most missed."""
    weight, pull = row[editor.starts], slope[editor.starts]
    columns = int(np.clip(_MAX_CELLS // len(row), 4, MEASURED))
    kinds = (
        (~editor.is_word, editor.by_feature(np.abs(slope)), columns),
        (editor.is_word & (weight > 0), -pull * weight, MEASURED),
        (editor.is_word & (weight == 0), pull, _WORDS_TO_ADD),
    )
    chosen = []
    for is_of_kind, promise, most in kinds:
        features = np.flatnonzero(free & is_of_kind)
        chosen.append(features[np.argsort(-promise[features], kind="stable")[:most]])
    return np.concatenate(chosen)


def _edits(editor: Editor, row: np.ndarray, record: Any, features: np.ndarray) -> Edits:
    found: list[tuple[int, Any, float, Any]] = []
    for feature in features:
        if not editor.is_word[feature]:
            now, options = editor.value(feature, record, row), editor.choices(feature)
            costs = _costs(editor, feature, now, row[editor.starts[feature]])
            each = zip(options.values, costs, options.encoded, strict=True)
            found += [(feature, *edit) for edit in each if edit[0] not in (now, None)]
        elif row[editor.starts[feature]]:
            found.append((feature, False, _REMOVAL_COST, 0.0))
        else:
            found.append((feature, True, _FULL_COST, editor.idf(feature)))
    deltas = np.zeros((len(found), len(row)), np.float32)
    for delta, (feature, _, _, encoded) in zip(deltas, found, strict=True):
        span = editor.span(feature)
        delta[span] = encoded - row[span]
    owners, values, prices = ([edit[part] for edit in found] for part in range(3))
    return Edits(np.array(owners, int), values, np.array(prices, float), deltas)


def _costs(editor: Editor, feature: int, now: Any, standardised: float) -> np.ndarray:
    options = editor.choices(feature)
    if isinstance(editor.columns[feature], CategoryColumn):
        return _CATEGORY_COST + (_FULL_COST - _CATEGORY_COST) * (1 - options.weights)
    if now is None or None in options.values:
        return np.full(len(options.values), _FULL_COST)
    # Dates are spelled so that they sort as text.
    place = sum((value < now) + (value == now) / 2 for value in options.values) - 0.5
    passed = np.abs(np.arange(len(options.values)) - place) / len(options.values)
    return passed + _DEVIATION_COST * np.abs(options.encoded[:, 0] - standardised)


@dataclass(frozen=True)
class Search:
    """Sets of edits for one row, as tuples of their indices."""

    editor: Editor
    row: np.ndarray
    edits: Edits
    target: int

    def _try(self, bases: list[tuple[int, ...]], extra: list[np.ndarray]) -> tuple[Any, Any]:
        """Each base with each of its extra deltas: the target's log odds, and whether it wins."""
        variants = [
            self.row + self.edits.deltas[list(base)].sum(axis=0) + deltas
            for base, deltas in zip(bases, extra, strict=True)
        ]
        finished = self.editor.finished(np.concatenate(variants))
        odds, classes = self.editor.subject.predictor.log_odds(finished, self.target)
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
            is_wide = step < _WIDE_STEPS and self.editor.schema.kind != "text"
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


def _applied(
    editor: Editor, row: np.ndarray, record: Any, edits: Edits, chosen: tuple[int, ...]
) -> tuple[Any, tuple[Change, ...]]:
    changed, changes = record.copy(), []
    words: dict[str, tuple[list[str], list[str]]] = {}
    for feature, value in sorted((edits.features[edit], edits.values[edit]) for edit in chosen):
        column, position = editor.columns[feature], editor.starts[feature]
        if isinstance(column, TextColumn):
            word = column.vocabulary[position - column.start]
            words.setdefault(column.name, ([], []))[value].append(word)
            continue
        before = editor.value(feature, record, row)
        changes.append(Change(column=editor.name(feature), before=before, after=value))
        changed[column.name if column else np.unravel_index(position, record.shape)] = value
    for name, (removed, added) in words.items():
        changed[name] = reworded(record[name], removed, added)
        cell = {"column": name, "before": record[name], "after": changed[name]}
        changes.append(Change(**cell, removed=tuple(removed), added=tuple(added)))
    return changed, tuple(changes)

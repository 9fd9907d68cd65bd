"""Explain tables, with reasons by points or by occlusion, and counterfactuals of a few cells."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import cast

import numpy as np
import pandas as pd

from tfcvae._data import CategoryColumn, Column, NumberColumn, Rows, Schema, TextColumn
from tfcvae._data.names import listed, meant, nearest, quoted, tidy
from tfcvae._errors import InputError
from tfcvae._explain.checks.controls import changed_at_random, reset_reasons, swapped, used_columns
from tfcvae._explain.checks.verdicts import ReasonCheck, SplitCheck, reason_check, split_check
from tfcvae._explain.counterfactuals.aim import Aim
from tfcvae._explain.counterfactuals.limits import Asked, Limits
from tfcvae._explain.counterfactuals.row_search import change_rows
from tfcvae._explain.explainer import Batch, Explainer
from tfcvae._explain.features import Features, as_cells, as_series
from tfcvae._explain.reasons.occlusion import occlusion
from tfcvae._explain.reasons.statements import stated
from tfcvae._explain.reasons.text_terms import named_words, telling_words
from tfcvae._explain.reference import arrivals, children
from tfcvae._explain.results import Change, Contrast, Counterfactual, Reasons, Record
from tfcvae._explain.splits.contrasts import find_contrasts
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._novelty.ties.values import Tied

_WORDS = 8  # A traversal's frame shows this many words of a text.


class TableExplainer(Explainer):
    top = 3  # the reasons that a check resets
    # A decoder can redraw a whole image, while a few columns seldom hold all that a split uses.
    weak_below = 0.5
    reasons_method = (
        "The fall in the predicted class's probability without the top reasons, against that "
        "without as many other columns that the model uses, or words of like frequency."
    )
    splits_method = (
        "The rows that change side when given what a split lists from its other side, against as "
        "many other columns that the model uses, or words of like frequency."
    )

    @staticmethod
    def columns(schema: Schema) -> Sequence[Column]:
        return schema.columns

    @staticmethod
    def values(rows: Rows, column: Column) -> pd.Series:
        return rows.inputs[column.name]

    @cached_property
    def features(self) -> Features:
        columns = self.columns(self.schema)
        return Features(self.predictor, self.reference, columns, self.schema.feature_names)

    @property
    def column_cards(self) -> ColumnCards | None:
        """The scorecards of a table or an array are always over its columns."""
        return cast(ColumnCards | None, self.predictor.scorecards)

    @property
    def most_reasons(self) -> int:
        cards = self.predictor.scorecards
        return len(cards.names if cards else self.features.names)

    def cells(self, rows: Rows, column: Column) -> np.ndarray:
        return as_cells(column, self.values(rows, column))

    def reasons(self, batch: Batch, count: int) -> Reasons:
        cards = self.column_cards
        names, tie_breaks = (cards.names, cards.tie_breaks) if cards else (self.features.names, 0.0)
        ranked = partial(self._ranked, batch)
        return stated(ranked, count, self.schema, batch.labels, list(names), tie_breaks)

    def _ranked(self, batch: Batch, count: int) -> Reasons:
        """Give each feature as a reason of its own, whatever its wording."""
        if cards := self.column_cards:
            return self._exact_reasons(cards, batch, count)
        features, x = self.features, self.features.unnormalised(batch.rows, batch.x)
        ranked, weights, without = occlusion(features, x, batch.labels, count)
        rows, values = np.indices(ranked.shape)[0], np.empty(ranked.shape, object)
        is_word = features.is_word[ranked]
        for feature in np.unique(ranked[~is_word]):
            at, column = ranked == feature, features.columns[feature]
            values[at] = as_cells(column, self.values(batch.rows, column).iloc[rows[at]])
        words = ranked[is_word]
        log_counts = x[rows[is_word], features.starts[words]] / features.idf[words] - 1
        values[is_word] = np.exp(log_counts).round().astype(int)
        return Reasons(
            feature=features.names[ranked],
            value=values,
            weight=weights,
            without=without,
            kind=np.where(is_word, "word", "column"),
        )

    def _exact_reasons(self, cards: ColumnCards, batch: Batch, count: int) -> Reasons:
        """Give the cards' points as reasons. A text is one, and its value names its top words."""
        found, columns = cards.reasons(batch.x, batch.labels, count), self.columns(self.schema)
        rows, values = np.indices(found.names.shape)[0], np.empty(found.names.shape, object)
        for column in np.unique(found.names):
            at, own = found.names == column, columns[column]
            values[at] = as_cells(own, self.values(batch.rows, own).iloc[rows[at]])
        for at, words in telling_words(cards, batch, found):
            values[at] = words
        return Reasons(
            feature=np.array(cards.names, object)[found.names],
            value=values,
            weight=found.weights,
            without=found.without,
            kind=np.full(values.shape, "column"),
            rather_than=self.rather_than(found),
        )

    def propose(
        self, batch: Batch, targets: np.ndarray, limits: Limits
    ) -> dict[int, Counterfactual]:
        features, records = self.features, self.records(batch.rows)
        x = features.unnormalised(batch.rows, batch.x)
        cells = cache(lambda feature: self.cells(batch.rows, features.columns[feature]))
        found = {}
        for row, ways in change_rows(features, self.schema, x, cells, Aim(targets), limits):
            name = self.schema.classes[targets[row]]
            best, *others = (
                Counterfactual(target=name, changes=way, input=self.changed(records[row], way))
                for way in ways
            )
            found[row] = replace(best, alternatives=tuple(others))
        return found

    def changed(self, record: Record, changes: Iterable[Change]) -> Record:
        return dict(record) | {change.column: change.after for change in changes}

    def check_splits(self, batch: Batch, splits: list[int], most: int) -> list[SplitCheck]:
        """Give each row the listed columns of a row on the other side, and that side's words.

        The control copies as many other columns, if there are so many, and as many other words.
        """
        if not splits:
            return []
        x, random = self.features.unnormalised(batch.rows, batch.x), np.random.default_rng(0)
        arrives, checks = arrivals(self.tree, batch.decided.values), []
        used = used_columns(self.features, x)
        for split in splits:
            left, right = (np.flatnonzero(arrives[side]) for side in children(self.tree, split))
            if not (len(left) and len(right) and (contrasts := self.reference.contrasts[split])):
                continue
            rows = np.flatnonzero(arrives[split])[:most]
            goes_left = np.isin(rows, left)
            donors = np.where(goes_left, *(random.choice(far, len(rows)) for far in (right, left)))
            tried = swapped(self.features, contrasts, x[rows], x[donors], goes_left, used)
            checks.append(split_check(self.predictor, split, goes_left, tried, self.weak_below))
        return checks

    def check_reasons(self, batch: Batch) -> ReasonCheck:
        """Reset each row's top reasons together, or as many of its other features."""
        features, shown = self.features, self.reasons(batch, self.top)
        reasons = [
            [features.named[name] for name in names[~np.isnan(weights)] if name in features.named]
            for names, weights in zip(shown.feature, shown.weight, strict=True)
        ]
        if cards := self.column_cards:
            words = named_words(cards, batch)
            reasons = [[*a, *features.owners[b]] for a, b in zip(reasons, words, strict=True)]
        rows, tried = reset_reasons(features, features.unnormalised(batch.rows, batch.x), reasons)
        return reason_check(self.predictor, tried, batch.labels[rows])

    def random_changes(self, batch: Batch, found: Sequence[Counterfactual]) -> np.ndarray:
        x = self.features.unnormalised(batch.rows, batch.x)
        return changed_at_random(self.features, x, found)

    def checked_fixed(self, fixed: str | Iterable[str]) -> tuple[str, ...]:
        return self._columns_meant(fixed, "so it can't be fixed")

    def checked_limits(self, asked: Asked) -> Limits:
        up, down = (
            self._columns_meant(each, "so it has no direction")
            for each in (asked.up_only, asked.down_only)
        )
        columns = {column.name: column for column in self.columns(self.schema)}
        for name in (*up, *down):
            if not isinstance(columns[name], NumberColumn):
                raise InputError(
                    f"Column {quoted(name)} holds no numbers or dates, so it can't go only up or "
                    "down. To keep it as it is, put it in --fixed."
                )
            if name in up and name in down:
                raise InputError(
                    f"Column {quoted(name)} is in both --up-only and --down-only. To keep it as it "
                    "is, put it in --fixed."
                )
        fixed = self.checked_fixed(asked.fixed)
        return Limits(fixed=fixed, up_only=up, down_only=down, alternatives=asked.alternatives)

    def _columns_meant(self, given: str | Iterable[str], or_else: str) -> tuple[str, ...]:
        known, dropped = self.fixable(), self.schema.options.drop
        seen, names = [*known, *dropped], list(dict.fromkeys(known.values()))
        if isinstance(given, str):
            given = [given] if meant(given, seen) in seen else given.split(",")
        spelled = [meant(tidy(name), seen) for name in given]
        # A column that training dropped can't change anyway.
        given = [name for name in spelled if name and name not in dropped]
        for name in given:
            if name not in known:
                raise InputError(
                    f"The model reads no column {quoted(name)}, {or_else}. Did you mean "
                    f"{quoted(nearest(name, names))}? It reads {listed(names)}."
                )
        return tuple(known[name] for name in given)

    def fixable(self) -> dict[str, str]:
        """Map each name that a user may call a column to the model's name for it."""
        return {column.name: column.name for column in self.schema.columns}

    def in_own_units(self, decoded: np.ndarray) -> np.ndarray | pd.DataFrame:
        return pd.DataFrame({c.name: _decoded_cells(c, decoded) for c in self.schema.columns})

    @classmethod
    def contrasts(
        cls, schema: Schema, rows: Rows, x: np.ndarray, left: np.ndarray, right: np.ndarray
    ) -> tuple[Contrast, ...]:
        def numbers(column: NumberColumn) -> np.ndarray:
            return column.measurements(cls.values(rows, column))

        return find_contrasts(cls.columns(schema), schema.feature_names, numbers, x, left, right)

    @classmethod
    def column_values(cls, schema: Schema, train: Rows, sample: Rows) -> np.ndarray:
        columns = [
            (c.numbers if isinstance(c, NumberColumn) else c.slots)(train.inputs[c.name])
            for c in schema.columns
            if isinstance(c, NumberColumn | CategoryColumn)
        ]
        return np.column_stack(columns) if columns else np.zeros((1, 0))

    @classmethod
    def tied(cls, schema: Schema) -> Sequence[Tied]:
        return [column for column in cls.columns(schema) if isinstance(column, Tied)]

    @property
    def shapes_of_one(self) -> list[tuple[int, ...]]:
        return [(len(self.schema.columns),)]

    def tell_of_unseen(self, rows: Rows) -> None:
        self.schema.transform(rows.inputs)

    def records(self, rows: Rows) -> Sequence[Record]:
        cells = {column.name: self.cells(rows, column) for column in self.schema.columns}
        return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]

    def inputs_of(self, changed: Iterable[Counterfactual]) -> np.ndarray | pd.DataFrame:
        records, columns = [each.input for each in changed], self.schema.columns
        return pd.DataFrame({c.name: as_series(c, [r[c.name] for r in records]) for c in columns})


def _decoded_cells(column: Column, decoded: np.ndarray) -> Sequence[str | None] | np.ndarray:
    """Return the expected number, the likeliest category, or the words most above the usual."""
    own = decoded[:, column.start : column.stop]
    if isinstance(column, TextColumn):
        leading = np.argsort(own.mean(axis=0) - own, axis=1)[:, :_WORDS]
        return [" ".join(column.vocabulary[word] for word in words) for words in leading]
    if isinstance(column, CategoryColumn):
        names = (*column.categories, *["(other)"] * bool(column.rare), None)
        return [names[slot] for slot in own.argmax(axis=1)]
    assert isinstance(column, NumberColumn)
    numbers = (own[:, 0].astype(float) * column.scale + column.mean).clip(column.min, column.max)
    numbers = numbers.round() if column.integer else numbers
    return np.round(numbers * 86_400).astype("datetime64[s]") if column.type == "date" else numbers

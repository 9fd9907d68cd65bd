"""A row of a table, a text or an array as features that can be changed one at a time.

A feature is a column, a word or an array's entry. Searches try thousands of changes, so they work
on the tensor, where changes to different features simply add up. For that, a text's weights are
kept unnormalised until `finished`.
"""

import itertools
import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._data import CategoryColumn, Column, DateColumn, NumberColumn, Rows, Schema, TextColumn
from tfcvae._data.names import canonical_names, listed, meant, nearest, quoted, tidy
from tfcvae._data.words import tokenize
from tfcvae._errors import InputError
from tfcvae._explain.contrasts import array_feature, word_feature
from tfcvae._explain.results import spell
from tfcvae._explain.subject import Subject

_CATEGORIES = 40


@dataclass(frozen=True)
class Options:
    """Values for one feature. `weights` are shares of the training rows."""

    values: Sequence[Any]
    encoded: np.ndarray  # (values, the feature's width)
    weights: np.ndarray


class Editor:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.schema = subject, subject.schema
        self.texts = [column for column in self.schema.columns if isinstance(column, TextColumn)]
        size = math.prod(self.schema.shape)
        owners: list[tuple[int, Column | None]] = []
        for column in self.schema.columns:
            words = len(column.vocabulary) if isinstance(column, TextColumn) else 1
            owners += [(column.start + word, column) for word in range(words)]
        owners = owners or [(start, None) for start in range(size)]
        self.starts = np.array([start for start, _ in owners])
        self.stops = np.r_[self.starts[1:], size]
        self.columns = [column for _, column in owners]
        self.is_word = np.array([isinstance(column, TextColumn) for column in self.columns])
        self._place_in_reference = np.cumsum(~self.is_word) - 1
        self._options: dict[tuple[int, bool], Options] = {}

    def span(self, feature: int) -> slice:
        return slice(self.starts[feature], self.stops[feature])

    def name(self, feature: int) -> str:
        column, position = self.columns[feature], self.starts[feature]
        if isinstance(column, TextColumn):
            return word_feature(self.schema, column, position)
        return column.name if column else array_feature(self.schema, position)

    def idf(self, feature: int) -> float:
        """A word's weight where it occurs once."""
        column: Any = self.columns[feature]
        return float(column.idf[self.starts[feature] - column.start])

    def by_feature(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, axis=-1)

    def held_by(self, row: np.ndarray) -> np.ndarray:
        """The features that a row has: every column, and its own words."""
        return np.flatnonzero(~self.is_word | (row[self.starts] != 0))

    def opened(self, rows: Rows) -> np.ndarray:
        x = self.subject.tensor(rows)
        for column in self.texts:
            texts = tokenize(rows.inputs[column.name]).to_pylist()
            for weights, words in zip(x[:, column.start : column.stop], texts, strict=True):
                if weights[top := weights.argmax()]:
                    count = words.count(column.vocabulary[top])
                    weights *= (1 + math.log(count)) * column.idf[top] / weights[top]
        return x

    def finished(self, x: np.ndarray) -> np.ndarray:
        """`x` as the model takes it."""
        x = x.copy() if self.texts else x
        for column in self.texts:
            weights = x[:, column.start : column.start + len(column.idf)]
            weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-3)
        return x

    def value(self, feature: int, record: Any, row: np.ndarray) -> Any:
        """A cell, an array's entry, or how often a word occurs."""
        column, position = self.columns[feature], self.starts[feature]
        if self.is_word[feature]:
            return round(math.exp(row[position] / self.idf(feature) - 1))
        return record[column.name] if column else float(str(record.flat[position]))

    def resets(self, feature: int) -> Options:
        """What the feature is in other rows. A word is absent."""
        if self.is_word[feature]:
            return Options([0], np.zeros((1, 1), np.float32), np.ones(1))
        return self._cached(feature, typical=True)

    def choices(self, feature: int) -> Options:
        """What a counterfactual may make of a column: values that training saw, in order."""
        return self._cached(feature, typical=False)

    def _cached(self, feature: int, *, typical: bool) -> Options:
        if (feature, typical) not in self._options:
            column, reference = self.columns[feature], self.subject.reference
            stored = reference.typical if typical else reference.choices
            numbers, counts = np.unique(
                stored[:, self._place_in_reference[feature]], return_counts=True
            )
            if isinstance(column, CategoryColumn) and not typical:
                numbers = np.argsort(column.counts)[::-1][:_CATEGORIES]
                counts = np.array(column.counts)[numbers]
            values = [_plain(column, number) for number in numbers]
            if not typical:
                values = [_as_spelled(value, numbers) for value in values]
            encoded = self._encode(feature, values)
            self._options[feature, typical] = Options(values, encoded, counts / counts.sum())
        return self._options[feature, typical]

    def _encode(self, feature: int, values: Sequence[Any]) -> np.ndarray:
        if column := self.columns[feature]:
            return column.encode(_series(column, values))
        mean, scale = self.schema.mean[feature], self.schema.scale[feature]
        return (np.array(values, np.float32)[:, None] - np.float32(mean)) / np.float32(scale)

    def free_features(self, fixed: Sequence[str]) -> np.ndarray:
        names = [c.name if c else self.name(i) for i, c in enumerate(self.columns)]
        return ~np.isin(names, list(fixed))


def checked_fixed(schema: Schema, fixed: str | Iterable[str]) -> tuple[str, ...]:
    """The names of columns to keep. An array's entries may be given by their flat index."""
    seen = [*(column.name for column in schema.columns), *schema.options.drop]
    if isinstance(fixed, str):
        fixed = [fixed] if meant(fixed, seen) in seen else fixed.split(",")
    spelled = [meant(tidy(name), seen) for name in fixed]
    # A column that training dropped can't change anyway.
    given = [name for name in spelled if name and name not in schema.options.drop]
    if not given:
        return ()
    if schema.kind == "images":
        raise InputError("Images have no columns to keep fixed. Leave --fixed out.")
    names = [column.name for column in schema.columns] or schema.feature_names
    known = dict(zip(names, names, strict=True))
    if not schema.columns:
        known |= {str(index): name for index, name in enumerate(names)}
    for name in given:
        if name not in known:
            raise InputError(
                f"The model reads no column {quoted(name)}, so it can't be fixed. Did you mean "
                f"{quoted(nearest(name, names))}? It reads {listed(names)}."
            )
    return tuple(known[name] for name in given)


def records(schema: Schema, inputs: Any) -> list[Any]:
    """Each input as it is shown: an array, or a dict of cells that JSON can hold."""
    if not schema.columns:
        return list(inputs.toarray() if sparse.issparse(inputs) else np.asarray(inputs))
    cells: dict[str, Any] = {}
    for column in schema.columns:
        values = inputs[column.name]
        if isinstance(column, NumberColumn):
            cells[column.name] = [_plain(column, number) for number in column.numbers(values)]
        elif isinstance(column, CategoryColumn):
            cells[column.name] = canonical_names(values)
        else:
            cells[column.name] = values.fillna("").tolist()
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


def inputs_of(schema: Schema, shown: Sequence[Any]) -> Any:
    """The inverse of `records`."""
    if not schema.columns:
        return np.stack(shown)
    cells = {c.name: _series(c, [record[c.name] for record in shown]) for c in schema.columns}
    return pd.DataFrame(cells)


def reworded(text: str, removed: Iterable[str], added: Iterable[str]) -> str:
    """`text` without every occurrence of some words, and with others at its end."""
    letters = unicodedata.normalize("NFC", text)
    runs = itertools.groupby(letters, lambda letter: unicodedata.category(letter)[0] in "LMN")
    pieces, unwanted = ["".join(run) for _, run in runs], set(removed)
    words = tokenize(pieces).to_pylist()
    kept = "".join(p for p, found in zip(pieces, words, strict=True) if unwanted.isdisjoint(found))
    return " ".join([kept, *added]).strip()


def _plain(column: Column | None, number: Any) -> Any:
    """The cell for a number, or for a category's slot."""
    if isinstance(column, CategoryColumn):
        names: Mapping[int, str] = dict(enumerate((*column.categories, *column.rare[:1])))
        return names.get(int(number))
    if np.isnan(number):
        return None
    if isinstance(column, DateColumn):
        moment = str(np.datetime64(round(number * 86_400), "s"))
        return moment.removesuffix("T00:00:00").replace("T", " ")
    number = float(str(number))  # float32's 0.1 is 0.1
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _as_spelled(value: Any, seen: np.ndarray) -> Any:
    """Only the digits that are printed, unless rounding would leave the range seen."""
    if not isinstance(value, float):
        return value
    rounded = float(spell(value))
    return rounded if seen.min() <= rounded <= seen.max() else value


def _series(column: Column, values: Sequence[Any]) -> pd.Series:
    if isinstance(column, DateColumn):
        return pd.Series(np.array(values, "datetime64[s]"))
    return pd.Series(values, dtype=float if isinstance(column, NumberColumn) else object)

"""Cards over the columns of a table or an array. A photo's parts are read as columns too."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import astuple, dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from tfcvae._batches import RowArray, flat_chunks
from tfcvae._data.schema.scales import MISSING_SLOT
from tfcvae._model.cards.base import BASE, ExactReasons, Scorecards
from tfcvae._model.cards.card import Card, Term
from tfcvae._model.cards.column_lines import term_lines
from tfcvae._model.cards.readout import Readout
from tfcvae._model.cards.text_term import TextTerm
from tfcvae._model.trees.axis import Tree
from tfcvae._settings.score_scale import ScoreScale

if TYPE_CHECKING:
    from tfcvae._data import Schema

_OF_READOUT = [field.name for field in fields(Readout)]
_POINTS_AT_ONCE = 2**22
_TIE_STEP = 2e-6


@dataclass(frozen=True, eq=False)
class ColumnCards(Scorecards):
    readout: Readout
    names: tuple[str, ...] = ()  # of the columns
    cards: tuple[Card, ...] = ()
    texts: tuple[TextTerm, ...] = ()  # further terms of each card, which no position holds
    # A points card has this for each term: its slots' weights of all rows, and of positive ones.
    observed: tuple[np.ndarray, ...] | None = None
    scale: ScoreScale | None = None  # Every term's points are then whole on it.

    @property
    def count(self) -> int:
        return len(self.cards)

    @property
    def score_scale(self) -> ScoreScale | None:
        return self.scale

    def positions(self, x: RowArray) -> np.ndarray:
        return self.readout.positions(x)

    def totals(self, x: RowArray) -> np.ndarray:
        positions = self.positions(x)
        of_columns = np.column_stack([card.log_odds(positions) for card in self.cards])
        return of_columns + sum(self.text_points(x).values())

    def text_points(self, x: RowArray) -> dict[int, np.ndarray]:
        """For each column of text, (rows, cards) points."""
        return {
            text.column: np.concatenate([text.points(text.tf_idf(flat)) for flat in flat_chunks(x)])
            for text in self.texts
        }

    def by_column(self, x: RowArray) -> np.ndarray:
        """(rows, columns, cards): the points, with a pair's shared equally between its columns."""
        positions = self.positions(x)
        table = np.stack([card.by_column(positions) for card in self.cards], axis=2)
        for column, points in self.text_points(x).items():
            table[:, column] = points
        return table

    @cached_property
    def bases(self) -> np.ndarray:
        return np.array([card.base for card in self.cards])

    @cached_property
    def importances(self) -> np.ndarray:
        """A pair's importance is shared equally between its columns."""
        found = np.zeros((self.count, len(self.names)))
        for own, card in zip(found, self.cards, strict=True):
            for term in card.terms:
                own[list(term.columns)] += term.importance / len(term.columns)
        for text in self.texts:
            found[:, text.column] = text.importance
        return found

    @property
    def tie_breaks(self) -> np.ndarray:
        """(columns,): what each loses in the ranking of reasons.

        Whole points often tie. The earlier column then comes first, however a form rounds.
        """
        return np.arange(len(self.names)) * _TIE_STEP * (self.scale is not None)

    def name_of(self, term: Term) -> str:
        return " × ".join(self.names[column] for column in term.columns)

    @property
    def term_names(self) -> list[str]:
        return [*self.names, *(self.name_of(term) for card in self.cards for term in card.terms)]

    def splits(self, tree: Tree) -> dict[int, Card]:
        """The card of each split, by node id. There are none where each class has a card."""
        if self.comparison.is_by_class:
            return {}
        return {split: self.cards[dim] for split, dim, _ in self.paths(tree, tree.leaves)}

    def terms_for(self, classes: np.ndarray, without: Collection[str]) -> list[tuple[str, ...]]:
        """The terms that have a say in these classes' totals, each as the names of its columns.

        A term is left out if its own name, or that of one of its columns, is in `without`.
        """
        terms = []
        for index in self.comparison.cards_of(classes):
            terms += [term.columns for term in self.cards[index].terms]
            terms += [(text.column,) for text in self.texts if text.importance[index]]
        named = (tuple(self.names[column] for column in term) for term in dict.fromkeys(terms))
        return [term for term in named if {" × ".join(term), *term}.isdisjoint(without)]

    def reasons(self, x: RowArray, labels: np.ndarray, count: int) -> ExactReasons:
        """A column's weight is its points toward the label, against those of the average row."""
        step = max(1, _POINTS_AT_ONCE // (self.count * len(self.names)))
        chunks = (slice(start, start + step) for start in range(0, len(labels), step))
        found = [self._reasons(x[rows], labels[rows], count) for rows in chunks]
        columns, weights, without, rivals = map(np.concatenate, zip(*found, strict=True))
        return ExactReasons(
            columns, weights, without, rivals if self.comparison.is_by_class else None
        )

    def _reasons(self, x: RowArray, labels: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
        points = self.by_column(x)
        totals = self.bases + points.sum(axis=1)
        factors = self.comparison.toward(totals, labels)
        weights = np.einsum("rnc,rc->rn", points, factors)
        weights[np.abs(factors) @ self.importances == 0] = np.nan
        order = np.argsort(self.tie_breaks - weights, axis=1, kind="stable")[:, :count]
        rest = totals[:, None] - np.take_along_axis(points, order[..., None], axis=1)
        rest, own = rest.reshape(-1, self.count), labels.repeat(order.shape[1])
        without = np.exp(self.comparison.log_probability(rest, own)).reshape(order.shape)
        return order, np.take_along_axis(weights, order, axis=1), without, factors.argmin(axis=1)

    def points(
        self, schema: "Schema", inputs: Any, x: RowArray, factors: np.ndarray
    ) -> pd.DataFrame:
        sums: dict[tuple[int, ...], np.ndarray] = {}
        is_listed: dict[tuple[int, ...], np.ndarray] = {}
        for columns, card, points in self._each_term(x, np.flatnonzero(factors.any(axis=0))):
            sums[columns] = sums.get(columns, 0) + factors[:, card] * points
            is_listed[columns] = is_listed.get(columns, False) | (factors[:, card] != 0)
        cells = schema.cells(inputs)
        tables = [pd.DataFrame({"term": BASE, "value": None, "points": factors @ self.bases})]
        for columns, points in sums.items():
            first, *second = (cells.iloc[:, column] for column in columns)
            value = _spelled(first) + " × " + _spelled(second[0]) if second else first
            line: dict[str, Any] = {"term": " × ".join(self.names[column] for column in columns)}
            line |= {"value": value.to_numpy(object, na_value=None), "points": points}
            tables.append(pd.DataFrame(line).astype({"value": object})[is_listed[columns]])
        return pd.concat(tables)

    def _each_term(
        self, x: RowArray, cards: np.ndarray
    ) -> Iterator[tuple[tuple[int, ...], int, np.ndarray]]:
        """Each term of these cards, as its columns, its card and the rows' points."""
        positions, of_texts = self.positions(x), self.text_points(x)
        for index in cards.tolist():
            for text in self.texts:
                if text.importance[index]:
                    yield (text.column,), index, of_texts[text.column][:, index]
            card = self.cards[index]
            for term, points in zip(card.terms, card.points(positions).T, strict=True):
                yield term.columns, index, points

    def lines(self, schema: "Schema") -> pd.DataFrame:
        scales, lines = schema.scales, []
        for index, card in enumerate(self.cards):
            lines.append({"card": index, "term": BASE, "points": card.base})
            for term in card.terms:
                named = {"card": index, "term": self.name_of(term)}
                lines += (named | line for line in term_lines(term, scales))
        of_texts = (
            text.lines(column.name, column.idf_array, schema.classes)
            for text, column in zip(self.texts, schema.text_columns, strict=True)
        )
        return pd.concat([pd.DataFrame(lines, dtype=object), *of_texts], ignore_index=True)

    def described(self, tree: Tree) -> Tree:
        """Each split lists the columns of its cards, from the most important down."""
        columns = []
        for dim in range(len(self.sides)):
            sizes = self.importances[self.comparison.cards_at(dim)].sum(axis=0)
            order = np.argsort(-sizes, kind="stable")
            columns.append(tuple(self.names[column] for column in order if sizes[column]))
        return replace(tree, columns=tuple(columns))

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {f"readout_{name}": getattr(self.readout, name) for name in _OF_READOUT}
        for index, card in enumerate(self.cards):
            arrays |= card.to_arrays(f"card_{index}_")
        for index, text in enumerate(self.texts):
            arrays |= text.to_arrays(f"text_{index}_")
        if self.observed is not None:
            arrays["observed"] = np.concatenate([[], *(each.ravel() for each in self.observed)])
        if self.scale:
            arrays["scale"] = np.array(astuple(self.scale))
        return {**arrays, "columns": np.array(self.names), "cards": np.array(len(self.cards))}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], sides: np.ndarray) -> Self:
        cards = (Card.from_arrays(arrays, f"card_{index}_") for index in range(arrays["cards"]))
        readout = Readout(*(arrays[f"readout_{name}"] for name in _OF_READOUT))
        count = sum(key.startswith("text_") and key.endswith("_slopes") for key in arrays)
        texts = (TextTerm.from_arrays(arrays, f"text_{index}_") for index in range(count))
        names = tuple(arrays["columns"].tolist())
        found = cls(readout, names, tuple(cards), tuple(texts), sides=sides)
        if "observed" not in arrays:
            return found
        shapes = [(2, *term.points.shape) for term in found.cards[0].terms]
        pieces = np.split(arrays["observed"], np.cumsum([*map(math.prod, shapes)], dtype=int))
        scale = ScoreScale(*arrays["scale"].tolist()) if "scale" in arrays else None
        return replace(found, observed=tuple(map(np.reshape, pieces, shapes)), scale=scale)


def _spelled(cells: pd.Series) -> pd.Series:
    return cells.astype(str).str.replace(r"^(-?\d+)\.0$", r"\1", regex=True).fillna(MISSING_SLOT)

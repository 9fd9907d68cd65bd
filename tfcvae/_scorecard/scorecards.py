"""The scorecards of a whole tree. Card `k` sets dimension `k` of the code."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.special import log_expit, log_ndtr, ndtri_exp

from tfcvae._batches import RowArray, flat_chunks
from tfcvae._scorecard.card import Card, Term
from tfcvae._scorecard.cards import Cards
from tfcvae._scorecard.readout import Readout
from tfcvae._scorecard.text_term import TextTerm
from tfcvae._tree.axis import Tree

MOST_LOG_ODDS = 80.0  # that reach the code. Probabilities have met their floor by then.
_OF_READOUT = [field.name for field in fields(Readout)]


def probit_of_odds(log_odds: np.ndarray) -> np.ndarray:
    """`μ = Φ⁻¹(sigmoid(s))`: the mean at which a unit Gaussian has `sigmoid(s)` above 0."""
    lower = -np.minimum(np.abs(log_odds), MOST_LOG_ODDS)
    return np.sign(log_odds) * np.abs(ndtri_exp(log_expit(lower)))


def odds_of_probit(mean: float) -> float:
    return float(log_ndtr(mean) - log_ndtr(-mean))


@dataclass(frozen=True, eq=False)
class Scorecards(Cards):
    readout: Readout
    names: tuple[str, ...]  # of the columns
    cards: tuple[Card, ...]
    texts: tuple[TextTerm, ...] = ()  # further terms of each card, which no position holds

    @property
    def count(self) -> int:
        return len(self.cards)

    def split_odds(self, x: RowArray) -> np.ndarray:
        return self.log_odds(self.positions(x)) + sum(self.text_points(x).values())

    def text_points(self, x: RowArray) -> dict[int, np.ndarray]:
        """By column of text: (rows, cards)."""
        return {
            text.column: np.concatenate([text.points(text.tf_idf(flat)) for flat in flat_chunks(x)])
            for text in self.texts
        }

    def by_column(self, x: RowArray, card: int) -> np.ndarray:
        """(rows, columns): one card's points, with a pair's shared equally."""
        table = self.cards[card].by_column(self.positions(x))
        for column, points in self.text_points(x).items():
            table[:, column] = points[:, card]
        return table

    def name_of(self, term: Term) -> str:
        return " × ".join(self.names[column] for column in term.columns)

    def importance(self, card: Card) -> np.ndarray:
        """(columns,): mean absolute points, with a pair's shared equally between its columns."""
        totals = np.zeros(len(self.names))
        for term in card.terms:
            totals[list(term.columns)] += term.importance / len(term.columns)
        for text in self.texts:
            totals[text.column] = text.importance[self.cards.index(card)]
        return totals

    def described(self, tree: Tree) -> Tree:
        """The tree, knowing each card's columns from the most important down."""
        ranked = (
            (np.argsort(-each, kind="stable"), each) for each in map(self.importance, self.cards)
        )
        columns = (tuple(self.names[i] for i in order if each[i]) for order, each in ranked)
        return replace(tree, columns=tuple(columns))

    def positions(self, x: RowArray) -> np.ndarray:
        return np.concatenate([*map(self.readout.positions, flat_chunks(x))])

    def log_odds(self, positions: np.ndarray) -> np.ndarray:
        """(rows, cards): of each split's right side, but for any `texts`."""
        return np.column_stack([card.log_odds(positions) for card in self.cards])

    def splits(self, tree: Tree) -> dict[int, Card]:
        """By node id. Splits between the kinds of a class are the network's, and have none."""
        dims = zip(tree.splits.tolist(), tree.dim[tree.splits].tolist(), strict=True)
        return {split: self.cards[dim] for split, dim in dims if dim < len(self.cards)}

    def on_paths(
        self, tree: Tree, leaves: np.ndarray
    ) -> Iterator[tuple[int, Card, np.ndarray, np.ndarray]]:
        """Each split and its card, the rows that pass it, and +1 where they go right, else −1."""
        for split, dim, rows, turns in self.paths(tree, leaves):
            yield split, self.cards[dim], rows, turns

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {f"readout_{name}": getattr(self.readout, name) for name in _OF_READOUT}
        for index, card in enumerate(self.cards):
            arrays |= card.to_arrays(f"card_{index}_")
        for index, text in enumerate(self.texts):
            arrays |= text.to_arrays(f"text_{index}_")
        return {**arrays, "columns": np.array(self.names), "cards": np.array(len(self.cards))}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        cards = (Card.from_arrays(arrays, f"card_{index}_") for index in range(arrays["cards"]))
        readout = Readout(*(arrays[f"readout_{name}"] for name in _OF_READOUT))
        count = sum(key.startswith("text_") and key.endswith("_slopes") for key in arrays)
        texts = (TextTerm.from_arrays(arrays, f"text_{index}_") for index in range(count))
        return cls(readout, tuple(arrays["columns"].tolist()), tuple(cards), tuple(texts))

"""The model of an amount: one card, a loss that gives its link, and an interval."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tfcvae._batches import RowArray
from tfcvae._data import Rows, Schema
from tfcvae._losses import LOSSES
from tfcvae._losses.base import AmountLoss
from tfcvae._model.cards.card import Card
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.cards.comparison import LEFT, RIGHT
from tfcvae._model.cards.readout import Readout
from tfcvae._model.prediction_intervals import PredictionIntervals
from tfcvae._model.predictor import Decisions, Predictor
from tfcvae._model.tables import COLUMNS, worded
from tfcvae._model.trees.axis import Tree

EXPOSURE, FLOOR = "(exposure)", "(floor)"
# The card speaks for a larger amount as that of two classes does for the right side.
_SIDES = np.array([[LEFT, RIGHT]])


@dataclass(frozen=True, eq=False)
class Predicted:
    """These are rows' amounts, each for its row's exposure, with their 90% intervals."""

    prediction: np.ndarray
    low: np.ndarray
    high: np.ndarray


class AmountCard(Predictor):
    """Its tree is one leaf, which lets novelty and drift read it as they do any model."""

    cards: ColumnCards

    def __init__(
        self,
        cards: ColumnCards,
        loss: AmountLoss,
        intervals: PredictionIntervals,
        row_shape: tuple[int, ...],
    ) -> None:
        self.cards, self.loss, self.intervals, self.row_shape = cards, loss, intervals, row_shape
        self.tree = Tree.single_leaf(1)

    @classmethod
    def of(
        cls, schema: Schema, card: Card, loss: AmountLoss, intervals: PredictionIntervals
    ) -> Self:
        readout, names = Readout.of(schema.scales), tuple(scale.name for scale in schema.scales)
        cards = ColumnCards(readout, names, (card,), sides=_SIDES)
        return cls(cards, loss, intervals, schema.tensor_shape)

    @property
    def card(self) -> Card:
        return self.cards.cards[0]

    @property
    def with_spread(self) -> ColumnCards:
        """The amount's card, and then that of its interval's width."""
        return replace(self.cards, cards=(self.card, self.intervals.spread))

    @property
    def multiplies(self) -> bool:
        """Whether points are logs of factors. Otherwise they are in the label's own units."""
        return self.loss.link.multiplies

    @property
    def base(self) -> float:
        """The amount of a row with no points, for one unit of exposure."""
        return float(self.loss.link.amount(np.array(self.card.base)))

    @property
    def is_floored(self) -> bool:
        """Whether a total below 0 counts as 0, as it does where no training amount was negative."""
        return self.intervals.has_floor and not self.multiplies

    def rate(self, totals: np.ndarray) -> np.ndarray:
        """The amount for one unit of exposure."""
        return np.maximum(totals, 0) if self.is_floored else self.loss.link.amount(totals)

    def decide(self, x: RowArray) -> "AmountDecisions":
        return AmountDecisions(self.tree, self.rate, self.cards.totals(x))

    def predict(self, x: RowArray, exposure: np.ndarray | float = 1.0) -> Predicted:
        positions, link = self.cards.positions(x), self.loss.link
        prediction = exposure * self.rate(self.card.log_odds(positions))
        return Predicted(prediction, *self.intervals.around(prediction, positions, link))

    def table(self, schema: Schema) -> pd.DataFrame:
        """What `scorecard.csv` holds, which is enough to predict a row's amount with."""
        lines = self.cards.lines(schema).reindex(columns=COLUMNS[1:])
        return self._finished(lines.astype(dict.fromkeys(COLUMNS[4:], float)), schema)

    def points(self, schema: Schema, rows: Rows) -> pd.DataFrame:
        """Each term's points for each row. They sum to its prediction, or to the log of that.

        Under a log link, a row's exposure is one more term. Otherwise it multiplies the sum. A sum
        that is raised to 0 has a term for that.
        """
        x = schema.transform(rows.inputs)
        tables = [self.cards.points(schema, rows.inputs, x, np.ones((len(rows), 1)))]
        if rows.exposure is not None and self.multiplies:
            points = self.loss.link.total(rows.exposure)
            tables.append(
                pd.DataFrame({"term": EXPOSURE, "value": rows.exposure, "points": points})
            )
        if self.is_floored:
            lacking = -pd.Series(self.cards.totals(x)[:, 0])
            tables.append(pd.DataFrame({"term": FLOOR, "points": lacking[lacking > 0]}))
        table = pd.concat(tables).sort_index(kind="stable")
        table.insert(0, "id", rows.ids[table.index])
        return self._finished(table.reset_index(drop=True), schema)

    def _finished(self, table: pd.DataFrame, schema: Schema) -> pd.DataFrame:
        if self.multiplies:
            table = table.assign(factor=np.exp(table["points"]))
        return worded(table, schema)

    def to_arrays(self) -> dict[str, np.ndarray]:
        own = {"row_shape": np.array(self.row_shape), "loss": np.array(self.loss.name)}
        return own | self.cards.to_arrays() | self.intervals.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        cards, loss = ColumnCards.from_arrays(arrays, _SIDES), LOSSES[str(arrays["loss"])]
        intervals = PredictionIntervals.from_arrays(arrays)
        return cls(cards, loss, intervals, tuple(arrays["row_shape"].tolist()))


@dataclass(frozen=True, eq=False)
class AmountDecisions(Decisions):
    """Every row reaches the one leaf, and `values` holds its total, (rows, 1)."""

    tree: Tree
    rate: Callable[[np.ndarray], np.ndarray]
    values: np.ndarray

    @cached_property
    def expected(self) -> np.ndarray:
        return self.rate(self.values)

    @property
    def leaves(self) -> np.ndarray:
        return np.zeros(len(self.values), np.int64)

    @property
    def probabilities(self) -> np.ndarray:
        return np.ones(self.values.shape, np.float32)

    @property
    def logits(self) -> np.ndarray:
        return np.zeros(self.values.shape)

    def threshold_for(self, row: int, node: int) -> float:
        return 0.0

    def spread_of(self, row: int, dim: int) -> float:
        return 1.0

    def points_of(self, row: int, dim: int) -> float:
        return float(self.values[row, dim])

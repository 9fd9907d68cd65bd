"""A run's scorecards and some rows, as the JSON from which a page's script scores them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from tfcvae._data import CategoryColumn, Column, NumberColumn, TextColumn
from tfcvae._data.picking import monotone_columns
from tfcvae._data.schema.axes import UNSEEN
from tfcvae._data.schema.scales import MISSING_SLOT, Scale
from tfcvae._explain.features import as_series
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._explain.reference import children
from tfcvae._explain.results import Cell, Explanation, Record
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._report.scorecards.panels import Board, card_board, card_rulers
from tfcvae._report.scorecards.rulers import Ruler
from tfcvae._report.scorecards.text_terms import text_field, with_texts

_NEW_CATEGORY = "(never seen)"


@dataclass(frozen=True, eq=False)
class CardViews:
    explainer: TableExplainer
    cards: ColumnCards
    settings: Mapping[str, Sequence[str]]  # the run's, for `increasing` and `decreasing`

    @cached_property
    def scales(self) -> Sequence[Scale]:
        return self.explainer.schema.scales

    @cached_property
    def columns(self) -> Sequence[Column]:
        return self.explainer.columns(self.explainer.schema)

    @cached_property
    def rulers(self) -> dict[int, Ruler]:
        return card_rulers(self.cards, self.columns, self.scales)

    @cached_property
    def boards(self) -> dict[int, Board]:
        """By split."""
        tree, columns, boards = self.explainer.tree, self.columns, {}
        for split, card in self.cards.splits(tree).items():
            sides = [tree.names_below(side) for side in children(tree, split)]
            board = card_board(self.cards, card, sides, columns, self.rulers)
            boards[split] = with_texts(board, self.cards.texts, int(tree.dim[split]))
        return boards

    @property
    def monotone(self) -> dict[int, str]:
        """By column."""
        given = (self.settings.get(way, ()) for way in ("increasing", "decreasing"))
        signs = monotone_columns(self.cards.names, *given)
        return {at: "increasing" if sign > 0 else "decreasing" for at, sign in signs.items()}

    def to_json(self, shown: Sequence[Explanation]) -> dict[str, object]:
        tree, rows = self.explainer.tree, [_cells(each.input) for each in shown]
        sides = {split: children(tree, split) for split in self.boards}
        ends = {node for pair in sides.values() for node in pair} - sides.keys()
        return {
            "exact": True,
            "names": self.cards.names,
            "rulers": {index: ruler.to_json() for index, ruler in self.rulers.items()},
            "boards": {split: asdict(board) for split, board in self.boards.items()},
            "wordings": self.explainer.schema.wordings,
            "monotone": self.monotone,
            "children": sides,
            "needed": {split: tree.points_needed(split) for split in self.boards},
            "cutoff": tree.cutoff and tree.cutoff.probability,
            "classes": {node: tree.class_names[tree.classes_below(node)[0]] for node in ends},
            "fields": {i: self._field(i, [row[i] for row in rows]) for i in self.rulers},
        }

    def _field(self, index: int, cells: list[Cell]) -> dict[str, object]:
        """How a column's cells find their positions, and the `values` of the rows shown.

        A category's value is an index into `options`, which are names with their positions.
        """
        column = self.columns[index]
        if isinstance(column, TextColumn):
            (text,) = (each for each in self.cards.texts if each.column == index)
            return text_field(text, column, [str(cell) for cell in cells])
        series = as_series(column, cells)
        if isinstance(column, CategoryColumn):
            options = {name: slot for slot, name in enumerate(self.rulers[index].slots)}
            names = [MISSING_SLOT if cell is None else str(cell) for cell in cells]
            options |= zip(names, column.slots(series).tolist(), strict=True)
            for name in (MISSING_SLOT, _NEW_CATEGORY):
                options.setdefault(name, int(UNSEEN))
            order = {name: place for place, name in enumerate(options)}
            return {"options": list(options.items()), "values": [order[name] for name in names]}
        assert isinstance(column, NumberColumn)
        numbers = column.numbers(series).tolist()
        return {
            "origin": column.origin,
            "missing": self.scales[index].named.get(MISSING_SLOT),
            "values": [None if np.isnan(number) else number for number in numbers],
        }


def _cells(record: Record) -> list[Cell]:
    """An array's float32 0.1 is 0.1."""
    return list(record.values()) if isinstance(record, dict) else [float(str(x)) for x in record]

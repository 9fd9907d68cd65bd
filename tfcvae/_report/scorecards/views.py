"""A run's scorecards and some rows, as the JSON from which a page's script scores them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
from matplotlib.axis import Axis as PlotAxis
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator

from tfcvae._data import CategoryColumn, Column, NumberColumn, Rows, TextColumn
from tfcvae._data.picking import monotone_columns
from tfcvae._data.schema.axes import UNSEEN
from tfcvae._data.schema.scales import MISSING_SLOT, OTHER_SLOT, Scale
from tfcvae._explain.amounts.results import AmountExplanation
from tfcvae._explain.features import as_series
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._explain.reference import children
from tfcvae._explain.results import Cell, Explanation, Record
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._report.scorecards.panels import Panel, card_panel, card_rulers
from tfcvae._report.scorecards.rulers import Ruler
from tfcvae._report.scorecards.text_terms import text_field, with_texts
from tfcvae._report.scorecards.ties import ties_json

_NEW_CATEGORY, _OTHERS = "(never seen)", ("the other classes",)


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

    @property
    def is_by_class(self) -> bool:
        """Whether each class has a card. Otherwise each split has one."""
        return self.cards.comparison.is_by_class

    @cached_property
    def panels(self) -> dict[int, Panel]:
        """Each card's panel, under the index of its class or else the node id of its split."""
        tree, cards = self.explainer.tree, self.cards
        if self.is_by_class:
            named = enumerate(tree.class_names)
            return {label: self._panel(label, [_OTHERS, (name,)]) for label, name in named}
        return {
            split: self._panel(dim, [tree.names_below(side) for side in children(tree, split)])
            for split, dim, _ in cards.paths(tree, tree.leaves)
        }

    def _panel(self, card: int, sides: Sequence[tuple[str, ...]]) -> Panel:
        panel = card_panel(self.cards, card, sides, self.columns, self.rulers)
        return with_texts(panel, self.cards.texts, card)

    @property
    def monotone(self) -> dict[int, str]:
        """The direction of each column that is constrained."""
        given = (self.settings.get(way, ()) for way in ("increasing", "decreasing"))
        signs = monotone_columns(self.cards.names, *given)
        return {at: "increasing" if sign > 0 else "decreasing" for at, sign in signs.items()}

    def to_json(self, shown: Sequence[Explanation | AmountExplanation]) -> dict[str, object]:
        exposures = [getattr(each, "exposure", None) for each in shown]
        labels = [each.label for each in shown]
        return self._json([each.input for each in shown], labels, exposures)

    def of_rows(self, rows: Rows) -> dict[str, object]:
        """Give the same for rows that have not been explained."""
        labels = [] if rows.labels is None else rows.labels.tolist()
        return self._json(self.explainer.records(rows), labels, rows.covers.tolist())

    def _json(
        self, records: Sequence[Record], labels: Sequence[Cell], exposures: Sequence[float | None]
    ) -> dict[str, object]:
        rows, scale = [*map(_cells, records)], self.cards.scale

        def cells(column: int) -> list[Cell]:
            return [row[column] for row in rows]

        return {
            "exact": True,
            "names": self.cards.names,
            "rulers": {index: ruler.to_json() for index, ruler in self.rulers.items()},
            "panels": {split: asdict(panel) for split, panel in self.panels.items()},
            "wordings": self.explainer.schema.wordings,
            "monotone": self.monotone,
            "scale": scale and {"factor": scale.factor, "offset": scale.offset},
            "byClass": self.is_by_class,
            **self._answers(labels, exposures),
            "fields": {index: self._field(index, cells(index)) for index in self.rulers},
            "ties": ties_json(self.explainer, self.rulers, cells) if rows else None,
        }

    def unit(self, speaks_for: str) -> str:
        """Say what a plot's points are. `speaks_for` names the class of its only card, if any."""
        return f"points for {speaks_for}" if speaks_for else "points"

    def mark(self, axis: PlotAxis, unit: str) -> None:
        """Label a Matplotlib axis that measures points."""
        if (scale := self.cards.scale) is None:
            axis.set_label_text(unit)
            return
        # Whole points fall as the log odds rise.
        ends = np.multiply(axis.get_view_interval(), scale.factor)
        ticks = MaxNLocator(6, integer=True).tick_values(ends.min(), ends.max())
        axis.set_major_locator(FixedLocator([tick / scale.factor for tick in ticks]))
        axis.set_major_formatter(FuncFormatter(lambda odds, _: f"{round(odds * scale.factor)}"))
        axis.set_inverted(True)
        axis.set_label_text("points of the score")

    def _answers(
        self, labels: Sequence[Cell], exposures: Sequence[float | None]
    ) -> dict[str, object]:
        """Give what the script needs to turn the cards' totals into the shown rows' answers."""
        if not self.is_by_class:
            return self._splits()
        places: dict[Cell, int] = {
            name: at for at, name in enumerate(self.explainer.schema.classes)
        }
        return {**self._leaves(), "labels": [*map(places.get, labels)]}

    def _leaves(self) -> dict[str, object]:
        """Give each class's path. They are in the order of the leaves, which settles a tie."""
        tree = self.explainer.tree
        paths = [(int(tree.label[leaf]), [*map(int, tree.path(leaf))]) for leaf in tree.leaves]
        return {"paths": paths, "classes": tree.class_names}

    def _splits(self) -> dict[str, object]:
        """Give the route through splits that have a card each, and the classes at its ends."""
        tree = self.explainer.tree
        sides = {split: children(tree, split) for split in self.panels}
        ends = {node for pair in sides.values() for node in pair} - sides.keys()
        return {
            "children": sides,
            "needed": {split: tree.points_needed(split) for split in self.panels},
            "cutoff": tree.cutoff and tree.cutoff.probability,
            "classes": {node: tree.class_names[tree.classes_below(node)[0]] for node in ends},
        }

    def _field(self, index: int, cells: list[Cell]) -> dict[str, object]:
        """Say how a column's cells find their positions, and give the shown rows' `values`.

        A category's value is an index into `options`. Each of those is a name, its position on the
        card, and its slot in the tensor.
        """
        column = self.columns[index]
        if isinstance(column, TextColumn):
            (text,) = (each for each in self.cards.texts if each.column == index)
            return text_field(text, column, [str(cell) for cell in cells])
        series = as_series(column, cells)
        if isinstance(column, CategoryColumn):
            known = [*column.categories, *[OTHER_SLOT] * bool(column.rare)]
            known += [MISSING_SLOT] * column.has_missing
            slots = {name: slot for slot, name in enumerate(known)}
            names = [MISSING_SLOT if cell is None else str(cell) for cell in cells]
            slots |= zip(names, column.slots(series).tolist(), strict=True)
            for name in (MISSING_SLOT, _NEW_CATEGORY):
                slots.setdefault(name, int(UNSEEN))
            order = {name: place for place, name in enumerate(slots)}
            options = [(name, int(column.group_of[slot]), slot) for name, slot in slots.items()]
            return {"options": options, "values": [order[name] for name in names]}
        assert isinstance(column, NumberColumn)
        numbers = column.numbers(series).tolist()
        return {
            "origin": column.origin,
            "missing": self.scales[index].named.get(MISSING_SLOT),
            "values": [None if np.isnan(number) else number for number in numbers],
        }


def _cells(record: Record) -> list[Cell]:
    """List a row's cells. An array's go through text, so that a float32 0.1 stays 0.1."""
    return list(record.values()) if isinstance(record, dict) else [float(str(x)) for x in record]

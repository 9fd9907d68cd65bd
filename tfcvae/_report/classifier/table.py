"""The page of a table, a text or an array.

A scorecard is shown whole. A network's split is shown as what differs between its sides, beside
each column's average effect.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
from matplotlib.figure import Figure

from tfcvae._drawing import SIDE_COLOURS, shortened
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._explain.splits.effects import average_effects
from tfcvae._report.classifier.contents import Contents
from tfcvae._report.figures import bars_figure
from tfcvae._report.scorecards.figures import curves_figure, ranking_figure
from tfcvae._report.scorecards.panels import effect_board, effect_rulers
from tfcvae._report.scorecards.views import CardViews

_CLASSES_WITH_EFFECTS = 40


@dataclass(frozen=True, eq=False)
class TableContents(Contents):
    explainer: TableExplainer

    template, full_effort_size, members = "table.html", 4096, 3

    @cached_property
    def views(self) -> CardViews | None:
        cards = self.explainer.column_cards
        return CardViews(self.explainer, cards, self.record["settings"]) if cards else None

    @cached_property
    def effects(self) -> dict[str, object] | None:
        """The JSON for network splits: a board for the rarer of two classes, or else for each."""
        if not self.evaluation:
            return None
        effects, rows = average_effects(self.explainer, self.evaluation.sample)
        if not effects:
            return None
        schema, tree, rulers = self.explainer.schema, self.explainer.tree, effect_rulers(effects)
        common = np.argsort(-tree.counts[0], kind="stable")[:_CLASSES_WITH_EFFECTS].tolist()
        labels = [self.positive] if tree.num_classes == 2 else sorted(common)
        boards = [effect_board(effects, rulers, label, schema.classes[label]) for label in labels]
        return {
            "exact": False,
            "rows": rows,
            "columns": int(np.sum(~self.explainer.features.is_word)),
            "rulers": {index: ruler.to_json() for index, ruler in rulers.items()},
            "boards": [asdict(board) for board in boards],
        }

    def card(self, split: int) -> str | None:
        if self.views and split in self.views.boards:
            return None  # The tree's own test names the columns.
        contrasts = self.explainer.reference.contrasts[split]
        return "\n".join(shortened(contrast, 48) for contrast in contrasts[:2]) or None

    def split_figure(self, split: int, title: str) -> Figure | None:
        if self.views and (board := self.views.boards.get(split)):
            return ranking_figure(title, board, self.views.rulers) if board.ranking else None
        bars = [(str(each), each.effect) for each in self.explainer.reference.contrasts[split]]
        unit = "right less left, in standard deviations"
        return bars_figure(title, bars, unit, SIDE_COLOURS) if bars else None

    def figures(self) -> Iterator[tuple[str, Figure]]:
        yield from super().figures()
        for split in self.splits:
            if self.views and (board := self.views.boards.get(split)) and board.charts:
                title = f"Points toward {shortened(board.right)}, against {shortened(board.left)}"
                yield f"curves-{split}", curves_figure(title, board, self.views.rulers)


class ArrayContents(TableContents):
    template = "arrays.html"

"""The page of a table, a text or an array.

A scorecard is shown whole. A network's split is shown as what differs between its sides, beside
each column's average effect.
"""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
from matplotlib.figure import Figure

from tfcvae._data import Rows
from tfcvae._drawing import SIDE_COLOURS, shortened, shortened_apart
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._explain.results import Cell
from tfcvae._explain.splits.effects import average_effects
from tfcvae._model.points_card import card_table, points_card_of
from tfcvae._report.classifier.contents import Contents
from tfcvae._report.figures import bars_figure
from tfcvae._report.scorecards.figures import curves_figure, ranking_figure
from tfcvae._report.scorecards.panels import effect_panel, effect_rulers
from tfcvae._report.scorecards.views import CardViews

_CLASSES_WITH_EFFECTS, _MOST_CARDS, _MAIN_COLUMNS = 40, 200, 20


@dataclass(frozen=True, eq=False)
class TableContents(Contents):
    explainer: TableExplainer

    template, full_effort_size, members = "table.html", 4096, 3
    cell_examples = 400

    @cached_property
    def views(self) -> CardViews | None:
        cards = self.explainer.column_cards
        return CardViews(self.explainer, cards, self.record["settings"]) if cards else None

    @cached_property
    def effects(self) -> dict[str, object] | None:
        """The JSON for network splits: a panel for the rarer of two classes, or else for each."""
        if not self.evaluation:
            return None
        effects, rows = average_effects(self.explainer, self.evaluation.sample)
        if not effects:
            return None
        schema, tree, rulers = self.explainer.schema, self.explainer.tree, effect_rulers(effects)
        common = np.argsort(-tree.counts[0], kind="stable")[:_CLASSES_WITH_EFFECTS].tolist()
        labels = [self.positive] if tree.num_classes == 2 else sorted(common)
        panels = [effect_panel(effects, rulers, label, schema.classes[label]) for label in labels]
        return {
            "exact": False,
            "rows": rows,
            "wordings": schema.wordings,
            "columns": int(np.sum(~self.explainer.features.is_word)),
            "rulers": {index: ruler.to_json() for index, ruler in rulers.items()},
            "panels": [asdict(panel) for panel in panels],
        }

    @property
    def has_class_cards(self) -> bool:
        return self.views is not None and self.views.is_by_class

    @cached_property
    def points_card(self) -> list[tuple[str, list[dict]]]:
        """The lines of `card.csv` by term, the base first, where the model is a points card."""
        if (cards := points_card_of(self.explainer.predictor)) is None:
            return []
        terms = card_table(cards, self.explainer.schema).groupby("column", sort=False)
        return [(str(name), lines.to_dict("records")) for name, lines in terms]

    def worded(self, columns: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.explainer.schema.wording, columns))

    def main_cells(self, rows: Rows) -> dict[str, list[Cell]]:
        """Give some rows' cells by column: the first, or on cards those with the most points."""
        schema, cards = self.explainer.schema, self.explainer.column_cards
        columns = self.explainer.columns(schema)
        order = np.argsort(-cards.importances.sum(axis=0), kind="stable") if cards else None
        records = self.explainer.records(rows)
        cells = [[*each.values()] if isinstance(each, dict) else each for each in records]
        return {
            schema.wording(columns[at].name): [row[at] for row in cells]
            for at in (range(len(columns)) if order is None else order)[:_MAIN_COLUMNS]
        }

    def card(self, split: int) -> str | None:
        if self.views and split not in self.network_splits:
            return None  # The tree's own test names the columns.
        contrasts = self.explainer.reference.contrasts[split]
        return "\n".join(shortened(contrast, 48) for contrast in contrasts[:2]) or None

    def split_figure(self, split: int, title: str) -> Figure | None:
        if self.has_class_cards:
            return None  # Each class has its figures instead.
        if self.views and (panel := self.views.panels.get(split)):
            rulers, scale = self.views.rulers, self.views.cards.scale
            return ranking_figure(title, panel, rulers, scale) if panel.ranking else None
        bars = [(str(each), each.effect) for each in self.explainer.reference.contrasts[split]]
        unit = "right less left, in standard deviations"
        return bars_figure(title, bars, unit, SIDE_COLOURS) if bars else None

    def figures(self) -> Iterator[tuple[str, Figure]]:
        yield from super().figures()
        if self.views is None:
            return
        rulers, shown = self.views.rulers, self.splits
        names = shortened_apart(self.explainer.schema.classes)
        for key, panel in list(self.views.panels.items())[:_MOST_CARDS]:
            if panel.charts and self.has_class_cards:
                title = f"Points for {names[key]}"
                yield f"class-{key}", ranking_figure(title, panel, rulers)
                yield f"class-{key}-curves", curves_figure(title, panel, rulers)
            elif panel.charts and key in shown:
                title = "Points toward {1}, against {0}".format(*self.side_names(key))
                if self.views.cards.scale:
                    title = f"More points mean a lower risk of {shortened(panel.right)}"
                yield f"curves-{key}", curves_figure(title, panel, rulers, self.views.mark)


class ArrayContents(TableContents):
    template = "arrays.html"

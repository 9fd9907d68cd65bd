"""The page of a table, a text or an array: each split as what differs between its sides."""

from matplotlib.figure import Figure

from tfcvae._drawing import SIDE_COLOURS, shortened
from tfcvae._report.contents import Contents
from tfcvae._report.figures import bars_figure


class TableContents(Contents):
    template, full_effort_size, members = "table.html", 4096, 3

    def card(self, split: int) -> str | None:
        contrasts = self.explainer.reference.contrasts[split]
        return "\n".join(shortened(contrast, 48) for contrast in contrasts[:2]) or None

    def split_figure(self, split: int, title: str) -> Figure | None:
        bars = [(str(each), each.effect) for each in self.explainer.reference.contrasts[split]]
        unit = "right less left, in standard deviations"
        return bars_figure(title, bars, unit, SIDE_COLOURS) if bars else None


class ArrayContents(TableContents):
    template = "arrays.html"

"""An amount's card as panels, for the page's script and for Matplotlib."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as PlotAxis
from matplotlib.ticker import FixedLocator, FuncFormatter

from tfcvae._drawing import shortened
from tfcvae._explain.amounts.explainer import AmountExplainer
from tfcvae._explain.results import Cell
from tfcvae._model.amount_card import AmountCard
from tfcvae._report.scorecards.panels import Panel, card_panel, card_rulers
from tfcvae._report.scorecards.plots import plot
from tfcvae._report.scorecards.rulers import Ruler
from tfcvae._report.scorecards.views import CardViews

_SIDES = (("less",), ("more",))
# These are round factors above 1, from the finest set to the coarsest. Their inverses are used too.
_FACTORS = (
    (1.005, 1.01, 1.015, 1.02),
    (1.02, 1.04, 1.06, 1.08),
    (1.1, 1.2, 1.3, 1.4),
    (1.25, 1.5, 2, 3),
    (2, 5, 10, 20),
    (10, 100, 1000, 10_000),
)


@dataclass(frozen=True, eq=False)
class AmountViews(CardViews):
    model: AmountCard

    @classmethod
    def of(cls, explainer: AmountExplainer, settings: dict[str, Sequence[str]]) -> "AmountViews":
        return cls(explainer.table, explainer.model.cards, settings, explainer.model)

    @property
    def label(self) -> str:
        return self.explainer.schema.options.label or "the amount"

    @cached_property
    def rulers(self) -> dict[int, Ruler]:
        return card_rulers(self.model.with_spread, self.columns, self.scales)

    @cached_property
    def panels(self) -> dict[int, Panel]:
        return {0: card_panel(self.cards, 0, _SIDES, self.columns, self.rulers)}

    def unit(self, speaks_for: str) -> str:
        return (
            f"{'factor on' if self.model.multiplies else 'points, in'} {shortened(self.label, 24)}"
        )

    def mark(self, axis: PlotAxis, unit: str) -> None:
        """Under a log link, an axis of points is marked with factors."""
        axis.set_label_text(self.unit(""))
        if self.model.multiplies:
            reach = np.abs(axis.get_view_interval()).max()
            above = next((each for each in _FACTORS if np.log(each[-1]) >= reach), _FACTORS[-1])
            below = [float(f"{1 / each:.{3 if each < 1.1 else 2}g}") for each in above]
            axis.set_major_locator(FixedLocator(np.log([*below[::-1], 1, *above]).tolist()))
            axis.set_major_formatter(FuncFormatter(lambda points, _: f"× {np.exp(points):.4g}"))

    def _answers(
        self, labels: Sequence[Cell], exposures: Sequence[float | None]
    ) -> dict[str, object]:
        intervals = self.model.intervals
        spread = card_panel(self.model.with_spread, 1, _SIDES, self.columns, self.rulers)
        amount = {
            "label": self.label,
            "multiplies": self.model.multiplies,
            "exposure": self.explainer.schema.options.exposure,
            "exposures": [1.0 if each is None else each for each in exposures],
            "spread": asdict(spread),
            "hasFloor": intervals.has_floor,
            **{name: getattr(intervals, name).tolist() for name in ("knots", "below", "above")},
        }
        return {"amount": amount}


def plot_amount(explainer: AmountExplainer, term: object, axes: Axes | None) -> Axes:
    return plot(explainer.table, term, axes, AmountViews.of(explainer, {}))

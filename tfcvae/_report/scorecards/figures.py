"""A scorecard for print: its ranking, and its main curves."""

import textwrap
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as PlotAxis
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap
from matplotlib.figure import Figure

from tfcvae._drawing import BLUE, GREY, SIDE_COLOURS, shortened
from tfcvae._report.figures import bars_figure
from tfcvae._report.scorecards.panels import Chart, Panel
from tfcvae._report.scorecards.rulers import Ruler
from tfcvae._settings.score_scale import ScoreScale

_RANKED, _CHARTS, _ACROSS, _CATEGORIES, _LABELS = 20, 9, 3, 12, 14
_HEAT = LinearSegmentedColormap.from_list("sides", [SIDE_COLOURS[0], "white", SIDE_COLOURS[1]])


def ranking_figure(
    title: str, panel: Panel, rulers: Mapping[int, Ruler], scale: ScoreScale | None = None
) -> Figure:
    factor = abs(scale.factor) if scale else 1
    bars = [(rulers[column].name, factor * size) for column, size in panel.ranking[:_RANKED]]
    return bars_figure(title, bars, "mean absolute points", (BLUE, BLUE))


def curves_figure(
    title: str,
    panel: Panel,
    rulers: Mapping[int, Ruler],
    mark: Callable[[PlotAxis, str], object] = PlotAxis.set_label_text,
) -> Figure:
    """`mark` labels an axis of points, as `CardViews.mark` does."""
    charts = panel.charts[:_CHARTS]
    across, down = min(_ACROSS, len(charts)), -(-len(charts) // _ACROSS)
    figure = Figure((4.2 * across, 3 * down + 0.4), layout="constrained")
    figure.suptitle(title, fontsize=11)
    values = [0.0, *(value for chart in charts if not chart.sides for value in chart.points)]
    margin = 0.1 * np.ptp(values) or 1
    limits = min(values) - margin, max(values) + margin
    for place, chart in enumerate(charts, 1):
        axes, own = figure.add_subplot(down, across, place), [rulers[i] for i in chart.columns]
        axes.set_title(
            textwrap.fill(" × ".join(shortened(ruler.name, 80) for ruler in own), 44), fontsize=10
        )
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8)
        if chart.sides:
            mark(draw_heat_map(axes, chart, own), "points")
        elif own[0].knots:
            draw_curves(axes, [("", BLUE, chart)], own[0])
            axes.set_ylim(limits)
            mark(axes.yaxis, "points")
        else:
            draw_bars(axes, chart, own[0])
            axes.set_xlim(limits)
            mark(axes.xaxis, "points")
    return figure


def draw_curves(axes: Axes, lines: Sequence[tuple[str, str, Chart]], ruler: Ruler) -> None:
    """Draw a number's curves, each given with its label and colour, over the rows' histogram."""
    count, ticks, histogram = len(ruler.knots), list(ruler.ticks), lines[0][2].histogram
    apart = [1 + 0.2 * place for place in range(1, len(ruler.slots) + 1)]
    most = max(1, *(rows for *_, rows in histogram))
    for start, stop, rows in histogram:
        axes.axvspan(start, stop, 0, 0.18 * rows / most, color=GREY, alpha=0.35, lw=0)
    axes.axhline(0, color=GREY, lw=0.8)
    for label, colour, chart in lines:
        axes.plot(*ruler.line(chart.points), color=colour, label=label)
        axes.fill_between(
            *ruler.line(chart.low), ruler.line(chart.high)[1], color=colour, alpha=0.18, lw=0
        )
        axes.plot(apart, chart.points[count:], "o", color=colour)
        axes.vlines(apart, chart.low[count:], chart.high[count:], color=colour, alpha=0.4)
    ticks += zip(apart, ruler.apart, strict=True)
    axes.set_xticks([place for place, _ in ticks], [label for _, label in ticks])
    axes.set_xlabel("uneven axis, stretched where the rows are" * ruler.is_uneven, fontsize=8)


def draw_bars(axes: Axes, chart: Chart, ruler: Ruler) -> None:
    points = np.array(chart.points)
    shown = np.argsort(-np.abs(points) * chart.rows, kind="stable")[:_CATEGORIES]
    shown = shown[np.argsort(points[shown])]
    colours, places = [SIDE_COLOURS[int(each > 0)] for each in points[shown]], range(len(shown))
    axes.barh(places, points[shown], color=colours)
    if chart.low:
        axes.hlines(places, np.take(chart.low, shown), np.take(chart.high, shown), "black", lw=1)
    axes.axvline(0, color=GREY, lw=0.8)
    if len(shown) < len(points):
        axes.set_ylabel(f"the main {len(shown)} of {len(points)}", fontsize=8)
    axes.set_yticks(places, [shortened((chart.words or ruler.slots)[slot], 22) for slot in shown])


def draw_heat_map(axes: Axes, chart: Chart, rulers: list[Ruler]) -> PlotAxis:
    """Draw a pair, and return the axis of its colour bar."""
    down, across = ([shortened(label, 16) for label in side.labels] for side in chart.sides)
    grid = np.reshape(chart.points, (len(down), len(across)))
    image = axes.imshow(grid, _HEAT, CenteredNorm(), aspect="auto", origin="lower")
    # A fine grid has room for only every other label.
    up, along = (
        range(len(side) - 1, -1, -1 - (len(side) > _LABELS))[::-1] for side in (down, across)
    )
    axes.set_yticks(up, [down[at] for at in up])
    axes.set_xticks(along, [across[at] for at in along], rotation=45, ha="right")
    axes.set(ylabel=shortened(rulers[0].name, 24), xlabel=shortened(rulers[1].name, 24))
    return axes.figure.colorbar(image, ax=axes).ax.yaxis

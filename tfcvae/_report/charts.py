"""Line charts, for the page and for print alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tfcvae._drawing import BLUE, GREY, shortened
from tfcvae._report.classifier.cutoffs import Curve
from tfcvae._validate.scores import Outcomes

CURVES = {"accuracy": "Error", "reconstruction": "Reconstruction loss"}  # by a history's column
# These are for the classes with the largest calibration errors, whose curves skip thin bins.
_CLASS_COLOURS, _FEWEST_ROWS = ("#d95f02", "#1b9e77", "#b0489b", "#a6761d"), 5


def learning_chart(history: pd.DataFrame, keys: list[str], kept_epoch: int) -> Figure:
    """Draw the learning curves of `keys` side by side."""
    figure, each = _chart(len(keys))
    for axes, key in zip(each, keys, strict=True):
        is_share, dots = key == "accuracy", "." * (len(history) < 20)
        for name, column, colour in (("training", key, GREY), ("validation", f"val_{key}", BLUE)):
            if column in history:
                y = 1 - history[column] if is_share else history[column]
                axes.plot(history["epoch"], y, color=colour, label=name, marker=dots)
        if kept_epoch:
            axes.axvline(kept_epoch, color=GREY, linestyle=":", label="the epoch kept")
        axes.set(title=CURVES[key], xlabel="epoch", xlim=0)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5]))
        if is_share:
            axes.set_ylim(0)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        else:
            axes.set_ylabel("nats a row")
        axes.legend(frameon=False, fontsize=9)
    return figure


def calibration_chart(outcomes: Outcomes, classes: Sequence[str]) -> Figure:
    """Draw what the check judges: the positive class, or the likeliest and each class's own."""
    figure, (axes,) = _chart(1)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", label="ideal")
    if outcomes.judged_class is None:
        own, across = "the likeliest class", "probability"
        each = {label: outcomes.calibration_of(label) for label in range(len(classes))}
        worst = sorted(each, key=lambda label: -each[label].error)
        for label, colour in zip(worst, _CLASS_COLOURS, strict=False):
            said, observed, rows = each[label].curve()
            name, kept = shortened(classes[label], 24), rows >= _FEWEST_ROWS
            # Matplotlib leaves a label that starts with an underscore out of the legend.
            axes.plot(said[kept], observed[kept], colour, linewidth=1, marker=".", label=f" {name}")
    else:
        own, across = (
            "this model",
            f"probability of {shortened(classes[outcomes.judged_class], 16)}",
        )
    said, observed, rows = outcomes.calibration.curve()
    areas = 3 * (2 + 5 * np.sqrt(rows / rows.max())) ** 2
    axes.plot(said, observed, BLUE, label=own)
    axes.scatter(said, observed, areas, BLUE, clip_on=False, zorder=3)
    axes.set(
        title="Calibration",
        xlabel=f"{across}; larger dots have more rows",
        ylabel="observed rate",
        xlim=(0, 1),
        ylim=(0, 1),
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend(edgecolor="none", framealpha=0.85, fontsize=9)  # Many curves leave it no free room.
    return figure


def cutoffs_chart(curves: list[Curve]) -> Figure:
    figure, each = _chart(len(curves))
    for axes, curve in zip(each, curves, strict=True):
        axes.plot([0, 1], curve.chance, color=GREY, linestyle="--", label="chance")
        axes.plot(curve.x, curve.y, BLUE, label="this model", clip_on=False)
        axes.set(title=curve.title, xlabel=curve.across, ylabel=curve.up, xlim=(0, 1), ylim=(0, 1))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        axes.legend(frameon=False, fontsize=9)
    return figure


def _chart(count: int) -> tuple[Figure, list[Axes]]:
    """Make a row of axes. Its margins are fixed, since a layout engine would draw it all twice."""
    figure = Figure((4.6 * count, 3.4))
    each = [figure.add_axes(((i + 0.16) / count, 0.14, 0.79 / count, 0.76)) for i in range(count)]
    for axes in each:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color=GREY, alpha=0.15)
    return figure, each

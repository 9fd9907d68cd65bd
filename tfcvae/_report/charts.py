"""Line charts as data, which a template draws as SVG and Matplotlib as a figure."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfcvae._explain.checks import Calibration

GREY, BLUE = "#8a92a0", "#1f5fbf"


@dataclass(frozen=True)
class Line:
    name: str
    x: np.ndarray
    y: np.ndarray
    colour: str
    radii: np.ndarray | None = None  # of a dot at each point


@dataclass(frozen=True)
class Axis:
    name: str
    ticks: np.ndarray
    is_share: bool = False

    def place(self, value: float) -> float:
        """From 0 at the first tick to 1 at the last."""
        return float((value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]))

    def spell(self, value: float) -> str:
        return f"{100 * value:.4g}%" if self.is_share else f"{value:,.6g}"


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: list[Line]
    kept: float | None = None  # an epoch to mark


def round_ticks(low: float, high: float, *, least_step: float = 1e-6) -> np.ndarray:
    """Up to about six round numbers that span `low` to `high`."""
    rough = max((high - low) / 5, least_step)
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough * 0.999][0]
    first = np.floor(low / step)
    return step * np.arange(first, max(np.ceil(high / step), first + 1) + 1)


def learning_charts(history: pd.DataFrame, kept_epoch: int) -> list[Chart]:
    epochs, charts = history["epoch"].to_numpy(), []
    along = Axis("epoch", round_ticks(0, epochs.max(), least_step=1))
    for key, title in (("accuracy", "Error"), ("reconstruction", "Reconstruction loss")):
        if key not in history:
            continue
        lines = []
        for name, prefix, colour in (("training", "", GREY), ("validation", "val_", BLUE)):
            if prefix + key in history:
                y = history[prefix + key].to_numpy()
                dots = np.full(len(y), 2.0) if len(y) < 20 else None
                lines.append(Line(name, epochs, 1 - y if key == "accuracy" else y, colour, dots))
        values, is_share = np.concatenate([line.y for line in lines]), key == "accuracy"
        ticks = round_ticks(0 if is_share else values.min(), values.max(), least_step=0.002)
        up = Axis("" if is_share else "nats a row", ticks, is_share)
        charts.append(Chart(title, along, up, lines, kept_epoch))
    return charts


def calibration_chart(bins: Calibration) -> Chart:
    ticks, radii = np.linspace(0, 1, 6), 2 + 5 * np.sqrt(bins.rows / bins.rows.max())
    lines = [
        Line("ideal", ticks[[0, -1]], ticks[[0, -1]], GREY),
        Line("this model; a larger dot has more rows", bins.confidence, bins.accuracy, BLUE, radii),
    ]
    axes = Axis("confidence", ticks, is_share=True), Axis("share right", ticks, is_share=True)
    return Chart("Calibration", *axes, lines)

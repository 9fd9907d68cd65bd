"""Figures for print, of a classifier and of one explanation."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from tfcvae._drawing import BLUE, ORANGE, shortened, show
from tfcvae._explain.results import Explanation
from tfcvae._report import pictures
from tfcvae._report.classifier.photo_figures import regions_figure
from tfcvae._report.page import chance

_LABELLED_CELLS = 30


def explanation_figure(explanation: Explanation) -> Figure:
    """Draw an image with its heat map and its counterfactual, or a row's reasons as bars."""
    image, changed = explanation.input, explanation.counterfactual
    is_likeliest = explanation.confidence >= max(explanation.probabilities.values())
    word = "sure" if is_likeliest else "likely, which passes the cut-off"
    title = f"{shortened(explanation.prediction)}, {chance(explanation.confidence)} {word}"
    if explanation.photo_regions:
        return regions_figure(explanation, title)
    if explanation.heat_map is None:
        bars = [(str(reason), reason.weight) for reason in explanation.reasons]
        return bars_figure(title, bars, "weight in log odds", (BLUE, ORANGE))
    panels = [(title, image), ("reasons", pictures.heated(image, explanation.heat_map))]
    if places := explanation.places:
        caption = f"too little of {explanation.rather_than}" if places.too_weak else "its evidence"
        panels[1] = shortened(caption), pictures.with_cells(image, places.cells)
    if changed and changed.verified:
        panels.append((f"as {shortened(changed.target)}", changed.input))
        panels.append(("the change", pictures.tinted(changed.input, image)))
    figure = Figure((2.2 * len(panels), 2.5), layout="constrained")
    for axes, (caption, pixels) in zip(figure.subplots(1, len(panels)), panels, strict=True):
        show(axes, pictures.unit(pixels))
        axes.set_title(caption, fontsize=10)
        axes.axis("off")
    return figure


def strips_figure(title: str, strips: Sequence[tuple[str, np.ndarray]]) -> Figure:
    longest = max(len(frames) for _, frames in strips)
    margin, rows = 0.4 + 0.13 * max(len(caption) for caption, _ in strips), 1.05 * len(strips)
    figure = Figure((0.55 * (longest + margin + 0.2), 0.55 * (rows + 1)))
    axes = figure.add_axes((0, 0, 1, 1))
    for row, (caption, frames) in enumerate(strips):
        show(axes, pictures.strip(frames), (0, len(frames), 1.05 * row + 1, 1.05 * row))
        axes.text(-0.15, 1.05 * row + 0.5, caption, ha="right", va="center", fontsize=9)
    axes.text(longest / 2, -0.3, title, ha="center", fontsize=9, weight="bold")
    axes.set(xlim=(-margin, longest + 0.2), ylim=(rows + 0.2, -0.8))
    axes.axis("off")
    return figure


def bars_figure(
    title: str, bars: Sequence[tuple[str, float]], unit: str, colours: tuple[str, str]
) -> Figure:
    figure = Figure((8, 1.3 + 0.3 * len(bars)), layout="constrained")
    axes, lengths = figure.subplots(), [length for _, length in bars]
    axes.barh(range(len(bars)), lengths, color=[colours[length > 0] for length in lengths])
    axes.set_yticks(range(len(bars)), [shortened(name, 60) for name, _ in bars])
    axes.set_xlabel(unit)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title, fontsize=10)
    return figure


def confusion_figure(confusion: np.ndarray, names: list[str]) -> Figure:
    side = min(3 + 0.4 * len(names), 30)
    figure = Figure((side, side), layout="constrained")
    axes, shares = figure.subplots(), confusion / confusion.sum(axis=1, keepdims=True).clip(1)
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(names)), names, rotation=90 * (max(map(len, names)) > 3))
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="prediction", ylabel="label")
    for i, j in np.argwhere(confusion) if len(names) <= _LABELLED_CELLS else ():
        colour = "white" if shares[i, j] > 0.4 else "black"
        axes.text(j, i, str(confusion[i, j]), ha="center", va="center", color=colour, fontsize=8)
    return figure

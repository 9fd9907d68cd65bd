"""The README's picture: real cells, their evidence, and their counterfactuals, from `explain`."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import tfcvae
from benchmarks.record import FIGURES
from tfcvae._report.pictures import with_cells

PATH = FIGURES / "cell.png"
CELLS, TARGET = 3, "uninfected"
TITLES = ("parasitized", "the evidence", f"redrawn as {TARGET}")


def write_figure(run: Any, images: Iterable[np.ndarray]) -> None:
    """Show the first of these infected cells that the run calls infected and redraws."""
    explained = enumerate(tfcvae.explain(run, image, to=TARGET) for image in images)
    usable = (
        (at, why)
        for at, why in explained
        if why.prediction != TARGET and why.counterfactual.verified
    )
    figure = Figure((5.4, 5.7), layout="constrained")
    grid = figure.subplots(CELLS, len(TITLES))
    for row, (at, why) in zip(grid, islice(usable, CELLS), strict=True):
        pictures = (why.input, with_cells(why.input, why.places.cells), why.counterfactual.input)
        for axes, picture in zip(row, pictures, strict=True):
            axes.imshow(picture, interpolation="nearest")
            axes.set_axis_off()
        left, top, right, bottom = why.regions[0].box
        corner = (left - 0.5, top - 0.5)
        row[1].add_patch(Rectangle(corner, right - left, bottom - top, fill=False, color="white"))
        print(
            f"Cell {at}: {why.confidence:.1%} sure, and {why.counterfactual.confidence:.1%} after."
        )
    for axes, title in zip(grid[0], TITLES, strict=True):
        axes.set_title(title, fontsize=11)
    figure.savefig(PATH, dpi=110)

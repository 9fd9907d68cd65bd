"""These are the results of `explain` and `traverse` as users get them: they draw themselves."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from markupsafe import escape

from tfcvae._drawing import SIDE_COLOURS, as_svg, shortened, show
from tfcvae._explain.results import Explanation, Traversal, brief

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DRAWN, _MOST_BARS = 8, 8
_Drawn = TypeVar("_Drawn")


def _as(kind: type[_Drawn], result: Any) -> _Drawn:
    return kind(**{each.name: getattr(result, each.name) for each in fields(result)})


class DrawnExplanation(Explanation):
    def _repr_svg_(self) -> str:
        from tfcvae._report.figures import explanation_figure

        return as_svg(lambda: explanation_figure(self))


class DrawnExplanations(list[Explanation]):
    """In a notebook, this list draws its first few."""

    def _repr_html_(self) -> str:
        parts = [
            f"<p>Row {escape(each.id)}</p>{drawn(each)._repr_svg_()}" for each in self[:_MOST_DRAWN]
        ]
        more = len(self) - len(parts)
        return "".join(parts) + f"<p>and {more:,} more</p>" * bool(more)


class DrawnTraversal(Traversal):
    def _repr_svg_(self) -> str:
        return as_svg(lambda: _traversal_figure(self))


def drawn(explanation: Explanation) -> DrawnExplanation:
    return _as(DrawnExplanation, explanation)


def drawn_traversal(traversal: Traversal) -> DrawnTraversal:
    return _as(DrawnTraversal, traversal)


def _traversal_figure(traversal: Traversal) -> "Figure":
    """Draw images as a strip, and anything else as what differs between the two sides."""
    from tfcvae._report.figures import bars_figure

    frames, sides = traversal.frames, [brief(traversal.left), brief(traversal.right)]
    is_strip = isinstance(frames, np.ndarray) and frames.ndim == 4 and frames.shape[3] in (1, 3)
    if is_strip and not traversal.contrasts:
        return _strip_figure(traversal, np.asarray(frames), sides)
    bars = [(str(each), each.effect) for each in traversal.contrasts[:_MOST_BARS]]
    unit = "right less left, in standard deviations" if bars else "There is nothing to draw."
    return bars_figure(" | ".join(shortened(side) for side in sides), bars, unit, SIDE_COLOURS)


def _strip_figure(traversal: Traversal, frames: np.ndarray, sides: list[str]) -> "Figure":
    from matplotlib.figure import Figure

    tall = frames.shape[1] / frames.shape[2]
    figure = Figure((max(7.0, 0.95 * len(frames)), 0.95 * tall + 0.7), layout="constrained")
    panels = figure.subplots(1, len(frames))
    for axes, frame, value in zip(panels, frames, traversal.values, strict=True):
        show(axes, frame)
        colour = SIDE_COLOURS[int(value > traversal.threshold)]
        axes.set_xlabel(f"{value:+.1f}", color=colour, fontsize=9)
        axes.set(xticks=[], yticks=[])
    texts = f"← {shortened(sides[0])}", f"{shortened(sides[1])} →"
    figure.suptitle(" ", fontsize=10)  # This keeps a line free for the sides' names.
    for x, align, text, colour in zip(
        (0.01, 0.99), ("left", "right"), texts, SIDE_COLOURS, strict=True
    ):
        figure.text(x, 0.97, text, ha=align, va="top", color=colour, weight="bold")
    return figure

"""All figures share these tools. Matplotlib is slow to import, so it waits until one is drawn."""

import contextlib
import io
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcvae._errors import notice, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GREY, BLUE, ORANGE = "#8a92a0", "#1f5fbf", "#ee8a1c"
SIDE_COLOURS = ("#13874b", "#b9269a")


def shortened(name: object, most: int = 40) -> str:
    shown = printable(name)
    return shown if len(shown) <= most else shown[: most - 1] + "…"


def shortened_apart(names: Sequence[object], most: int = 40) -> list[str]:
    """Shorten the names, but for those that would then be alike."""
    short = [shortened(name, most) for name in names]
    uses = Counter(short)
    return [own if uses[own] == 1 else printable(n) for n, own in zip(names, short, strict=True)]


def show(
    axes: "Axes", pixels: np.ndarray, box: tuple[float, float, float, float] | None = None
) -> None:
    """Draw grey or colour pixels, whose values run from 0 to 1."""
    axes.imshow(pixels.clip(0, 1), "gray", vmin=0, vmax=1, interpolation="none", extent=box)


def as_svg(draw: Callable[[], "Figure"]) -> str:
    """Draw a figure as an SVG element for a page or a notebook."""
    stream = io.StringIO()
    with in_our_style():
        draw().savefig(
            stream, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    svg = stream.getvalue()
    return svg[svg.index("<svg") :]


@contextlib.contextmanager
def in_our_style() -> Iterator[None]:
    import matplotlib

    # A class named "$x$" is text, not a formula.
    style: Any = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "tfcvae"}
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    if any("missing from font" in str(each.message) for each in caught):
        notice("Matplotlib's font lacks some letters. They are boxes in PNG files, but not in SVG.")

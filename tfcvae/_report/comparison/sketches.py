"""Lay an overlay out for the page, whose charts are SVG of 100 by 100 with text beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.ticker import MaxNLocator

from tfcvae._report.comparison.curves import Overlay
from tfcvae._report.scorecards.rulers import Ruler

_TICKS, _HISTOGRAM_HEIGHT = 6, 16


@dataclass(frozen=True)
class Bar:
    """A bar shows one run's points for a slot. Its ends are percentages of the cell's width."""

    points: str
    left: float
    width: float


@dataclass(frozen=True, kw_only=True)
class Sketch:
    """A sketch shows one output of an overlay. Its pairs have an entry for each run."""

    ruler: Ruler
    of_class: str
    is_used: Sequence[bool]
    lines: Sequence[str]
    levels: Sequence[tuple[float, str]]  # Each tick of the points has a depth and a label.
    histogram: Sequence[tuple[float, float, float]]  # Each bar has a left, a width and a height.
    slots: Sequence[tuple[str, float, Sequence[Bar | None]]]  # Each has its name and its share.
    more_slots: int
    zero: int  # The bars start at this percentage.

    @classmethod
    def of(cls, overlay: Overlay, output: int, of_class: str, least: float) -> Self:
        """The chart spans at least `least` points."""
        traces, ruler = overlay.traces, overlay.ruler
        used = [each for each in traces if each]
        levels = _levels(np.concatenate([each.line[:, output] for each in used]), least)
        slots = np.concatenate([each.slots[:, output] for each in used])
        low, high = _ends(slots, np.ptp(levels) if ruler.knots else least)
        span = high - low

        def depths(points: np.ndarray) -> np.ndarray:
            return 100 * (levels[-1] - points) / np.ptp(levels)

        def line(places: np.ndarray, points: np.ndarray) -> str:
            pairs = zip(100 * places, depths(points), strict=True)
            return " ".join(f"{x:.1f},{y:.1f}" for x, y in pairs)

        def bar(points: float) -> Bar:
            left, width = min(points, 0) - low, abs(points)
            return Bar(_signed(points, span), round(100 * left / span), round(100 * width / span))

        bars = ruler.histogram(overlay.knot_rows) if ruler.knots else []
        tallest = max((rows for _, _, rows in bars), default=1)
        return cls(
            ruler=ruler,
            of_class=of_class,
            is_used=[each is not None for each in traces],
            lines=[line(each.places, each.line[:, output]) if each else "" for each in traces],
            levels=list(zip(depths(levels).round(1), map(_tick, levels), strict=True)),
            histogram=[
                (100 * start, 100 * (stop - start), _HISTOGRAM_HEIGHT * rows / tallest)
                for start, stop, rows in ((max(a, 0), min(b, 1), n) for a, b, n in bars)
            ],
            slots=[
                (name, share, [bar(each.slots[at, output]) if each else None for each in traces])
                for at, (name, share) in enumerate(
                    zip(ruler.slots, overlay.slot_shares, strict=True)
                )
            ],
            more_slots=overlay.more_slots,
            zero=round(-100 * low / span),
        )


def _ends(points: np.ndarray, least: float) -> tuple[float, float]:
    """Enclose 0 and all of the points, in a span of at least `least`."""
    low, high = points.min(initial=0), points.max(initial=0)
    margin = max(least - (high - low), 0) / 2
    return low - margin, high + margin


def _levels(points: np.ndarray, least: float) -> np.ndarray:
    return np.asarray(MaxNLocator(_TICKS, steps=[1, 2, 5]).tick_values(*_ends(points, least)))


def _tick(level: float) -> str:
    return f"{float(f'{level:.6g}') + 0:,.12g}".replace("-", "−")


def _signed(points: float, span: float) -> str:
    """Spell points as finely as the chart's `span` needs."""
    digits = max(2 - int(np.floor(np.log10(3 * span))), 0)
    return f"{points:+z,.{digits}f}".replace("-", "−")

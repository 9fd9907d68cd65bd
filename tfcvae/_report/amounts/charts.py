"""Draw how predicted amounts compare with the true ones."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from tfcvae._drawing import BLUE, GREY, ORANGE, shortened
from tfcvae._validate.amounts.scores import AmountOutcomes

_DOTS = 800
_TRIMMED = 0.995  # The axes end at this quantile, or a few huge amounts would flatten the rest.


def is_mostly_one_value(outcomes: AmountOutcomes) -> bool:
    """Single rows then say nothing, as with claims, and only the bands' means do."""
    return bool(np.unique(outcomes.amounts, return_counts=True)[1].max() > 0.6 * len(outcomes))


def actual_chart(outcomes: AmountOutcomes, label: str, *, shows_rows: bool) -> Figure:
    """Draw each band's mean amount against its mean prediction, over a sample of the rows."""
    figure, axes = _chart("Actual against predicted")
    predicted, actual, low, high = np.transpose(
        [
            (
                band.mean(band.predicted),
                band.mean(band.amounts),
                *band.interval_of_mean(band.amounts),
            )
            for band in outcomes.bands()
        ]
    )
    low = np.maximum(low, min(outcomes.amounts.min(), 0))
    ends = [*predicted, *low, *high]
    if shows_rows and not is_mostly_one_value(outcomes):
        some = outcomes.take(np.random.default_rng(0).permutation(len(outcomes))[:_DOTS])
        axes.scatter(some.predicted, some.amounts, 7, GREY, alpha=0.4, lw=0, label="a row")
        ends += [*np.quantile([some.predicted, some.amounts], [1 - _TRIMMED, _TRIMMED])]
    margin = 0.04 * (np.ptp(ends) or abs(ends[0]) or 1)
    limits = min(ends) - margin, max(ends) + margin
    axes.plot(limits, limits, color=GREY, linestyle="--", label="ideal")
    axes.vlines(predicted, low, high, BLUE)
    axes.plot(predicted, actual, BLUE, marker="o", markersize=4, label="a band's mean")
    name = shortened(label, 24)
    axes.set(xlabel=f"predicted {name}", ylabel=f"actual {name}", xlim=limits, ylim=limits)
    return _finished(figure, axes)


def residuals_chart(outcomes: AmountOutcomes) -> Figure:
    """Draw each band's residuals, beside the interval that the model gave for them."""
    figure, axes = _chart("Residuals by band")
    bands = outcomes.bands()
    places = np.arange(len(bands)) + 1
    axes.axhline(0, color=GREY, lw=0.8)
    if is_mostly_one_value(outcomes):
        low, high = np.transpose([band.interval_of_mean(band.residuals) for band in bands])
        axes.vlines(places, low, high, BLUE, label="its 95% interval")
    else:
        low, lower, upper, high = np.transpose([_quantiles(band) for band in bands])
        said = [(b.mean(b.low - b.predicted), b.mean(b.high - b.predicted)) for b in bands]
        axes.fill_between(
            places,
            *np.transpose(said),
            color=ORANGE,
            alpha=0.2,
            lw=0,
            label="the model's 90% interval",
        )
        axes.vlines(places, low, high, BLUE, lw=1, label="90% and half of the rows")
        axes.vlines(places, lower, upper, BLUE, lw=6, alpha=0.6)
    means = [band.mean(band.residuals) for band in bands]
    axes.plot(places, means, "o", color="black", markersize=3.5, label="the mean")
    axes.set(
        xlabel="band, from the lowest predictions to the highest", ylabel="actual less predicted"
    )
    axes.margins(y=0.22)
    _finished(figure, axes).axes[0].set_xticks(places, map(str, places))
    return figure


def _quantiles(band: AmountOutcomes) -> np.ndarray:
    weights = np.ones(len(band)) if band.weights is None else band.weights
    shares = [0.05, 0.25, 0.75, 0.95]
    return np.quantile(band.residuals, shares, weights=weights, method="inverted_cdf")


def _chart(title: str) -> tuple[Figure, Axes]:
    figure = Figure((4.8, 3.9))
    axes = figure.add_axes((0.16, 0.13, 0.8, 0.78), title=title)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color=GREY, alpha=0.15)
    return figure, axes


def _finished(figure: Figure, axes: Axes) -> Figure:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5]))
        if np.abs(axis.get_view_interval()).max() >= 10_000:
            axis.set_major_formatter(EngFormatter(sep=""))
    axes.legend(frameon=False, fontsize=9, loc="upper left")
    return figure

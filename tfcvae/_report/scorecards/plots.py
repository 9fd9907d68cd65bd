"""What `plot` draws for a notebook: a model's ranking, or one of its terms, on a single Axes."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import TABLEAU_COLORS

from tfcvae._data.names import listed, meant, nearest, quoted
from tfcvae._drawing import BLUE, GREY, in_our_style, shortened
from tfcvae._errors import InputError
from tfcvae._explain.explainer import Explainer
from tfcvae._explain.importance import importances
from tfcvae._explain.modalities.prose import ProseExplainer
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._report.scorecards.figures import draw_bars, draw_curves, draw_heat_map
from tfcvae._report.scorecards.panels import Chart
from tfcvae._report.scorecards.rulers import Ruler
from tfcvae._report.scorecards.views import CardViews

_RANKED, _GROUPS, _MOST_CARDS = 20, 12, 10

Drawing = Callable[[Axes], None]


def plot(
    explainer: Explainer, term: object, axes: Axes | None, views: CardViews | None = None
) -> Axes:
    """Draw the ranking or a `term`. A wrong one is refused before any figure is opened.

    `views` is given for cards that are no classifier's.
    """
    if axes is not None and not isinstance(axes, Axes):
        raise InputError(f"`ax` must be a Matplotlib Axes, and this is a {type(axes).__name__}.")
    if term is None:
        draw = _ranking(explainer)
    else:
        draw = _of_views(views, term) if views else _term(explainer, term)
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.subplots(layout="constrained")[1]
    with in_our_style():
        draw(axes)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _ranking(explainer: Explainer) -> Drawing:
    found = importances(explainer)
    used = found.sizes[found.sizes > 0].sort_values(ascending=False, kind="stable")
    title = f"The main {_RANKED} of {len(used):,}" if len(used) > _RANKED else "Importance"
    return _ranked_bars(title, list(used[:_RANKED].items()), found.unit)


def _ranked_bars(title: str, bars: Sequence[tuple[object, float]], unit: str) -> Drawing:
    def draw(axes: Axes) -> None:
        axes.barh(range(len(bars)), [size for _, size in bars], color=BLUE)
        axes.set_yticks(range(len(bars)), [shortened(name) for name, _ in bars])
        axes.yaxis.set_inverted(True)
        axes.set(title=title, xlabel=unit)

    return draw


def _term(explainer: Explainer, term: object) -> Drawing:
    if not explainer.predictor.scorecards:
        raise InputError(
            "Only scorecards have terms to draw, and this model's splits are none. Train with "
            'splits="scorecard", or see the page that `tfcvae.write_report` writes.'
        )
    if (of_term := _TERMS.get(explainer.schema.modality)) is None:
        raise InputError(
            "A part has no curve. `plot()` ranks the parts, and the page that "
            "`tfcvae.write_report` writes shows their crops."
        )
    return of_term(explainer, term)


def _words_of_class(explainer: ProseExplainer, term: object) -> Drawing:
    classes, cards = explainer.schema.classes, explainer.word_cards
    assert cards is not None
    try:
        label = explainer.schema.class_index(term)
    except InputError as error:
        raise InputError(f"For text, `plot` takes a class, and draws its words. {error}") from None
    unit = "points against the average class, if it were the whole text"
    title = f"The strongest words of {shortened(classes[label])}"
    return _ranked_bars(title, cards.strongest(label, _RANKED), unit)


def _column_or_pair(explainer: TableExplainer, term: object) -> Drawing:
    assert explainer.column_cards is not None
    return _of_views(CardViews(explainer, explainer.column_cards, {}), term)


def _of_views(views: CardViews, term: object) -> Drawing:
    names, panels = views.cards.names, views.panels.values()
    columns = _columns_meant(term, names, views.explainer.schema.options.drop)
    found = [(p, c) for p in panels for c in p.charts if sorted(c.columns) == sorted(columns)]
    title = " × ".join(shortened(names[column], 24) for column in columns)
    if not found:
        every = (" × ".join(names[at] for at in c.columns) for p in panels for c in p.charts)
        raise InputError(
            f"No scorecard has the term {quoted(title)}, so there is nothing to draw. The terms "
            f"are {listed(dict.fromkeys(every), most=20) or 'none'}."
        )
    # A heat map shows one card, and more lines than colours can't be told apart.
    main = sorted(found, key=lambda each: -each[1].importance)[: 1 if columns[1:] else _MOST_CARDS]
    if len(main) < len(found):
        title += f"\n(the strongest {len(main)} of the {len(found)} cards that have it)"
    elif 1 < len(found) < len(panels):
        title += "\n(the other cards give it no points)"
    charts = {
        shortened(p.right, 30) + f", against {shortened(p.left, 30)}" * (not views.is_by_class): c
        for p, c in found
        if any(c is chart for _, chart in main)
    }
    rulers = [views.rulers[column] for column in main[0][1].columns]
    unit = views.unit(next(iter(charts)) if len(charts) == 1 else "")

    def draw(axes: Axes) -> None:
        if len(rulers) == 2:
            views.mark(draw_heat_map(axes, main[0][1], rulers), unit)
        elif rulers[0].knots:
            draw_curves(axes, _coloured(charts), rulers[0])
            views.mark(axes.yaxis, unit)
        elif len(charts) == 1:
            draw_bars(axes, main[0][1], rulers[0])
            views.mark(axes.xaxis, unit)
        else:
            _grouped_bars(axes, charts, rulers[0])
        axes.set_title(title)
        if len(charts) > 1:
            axes.legend(frameon=False, fontsize=9)

    return draw


_TERMS: Mapping[str, Callable[..., Drawing]] = {
    "table": _column_or_pair,
    "features": _column_or_pair,
    "text": _words_of_class,
}


def _columns_meant(term: object, names: Sequence[str], dropped: Sequence[str]) -> list[int]:
    """Find a column, or a pair that is given as "a × b", "a x b" or a tuple of two names."""
    if isinstance(term, tuple | list):
        given = [str(name) for name in term]
    elif meant(str(term), names) in names:
        given = [str(term)]
    else:
        given = str(term).replace(" x ", " × ").split(" × ")
    given = [meant(name, names) for name in given]
    for name in given:
        if name not in names:
            hint = f"Did you mean {quoted(nearest(name, names))}?"
            why = "It was dropped." if name in dropped else hint
            raise InputError(f"The model reads no column {quoted(name)}. {why}")
    return [names.index(name) for name in given]


def _coloured(charts: Mapping[str, Chart]) -> list[tuple[str, str, Chart]]:
    """Give each chart's label and colour. Matplotlib would hide a label that starts with "_"."""
    own = list(TABLEAU_COLORS) if len(charts) > 1 else [BLUE]
    return [(f" {name}", colour, charts[name]) for name, colour in zip(charts, own, strict=False)]


def _grouped_bars(axes: Axes, charts: Mapping[str, Chart], ruler: Ruler) -> None:
    """Draw the main categories or words, with a bar for each card."""
    weights: dict[str, float] = {}
    for chart in charts.values():
        for name, points, rows in zip(
            chart.words or ruler.slots, chart.points, chart.rows, strict=True
        ):
            weights[name] = max(weights.get(name, 0), abs(points) * rows)
    shown, height = sorted(weights, key=lambda name: -weights[name])[:_GROUPS], 0.8 / len(charts)
    for number, (label, colour, chart) in enumerate(_coloured(charts)):
        names = list(chart.words or ruler.slots)
        slots = [names.index(name) for name in shown if name in names]
        places = np.flatnonzero([name in names for name in shown]) - 0.4 + (number + 0.5) * height
        axes.barh(places, np.take(chart.points, slots), height, color=colour, label=label)
        if chart.low:
            axes.hlines(
                places, np.take(chart.low, slots), np.take(chart.high, slots), "black", lw=1
            )
    axes.axvline(0, color=GREY, lw=0.8)
    axes.set_yticks(range(len(shown)), [shortened(name, 22) for name in shown])
    axes.yaxis.set_inverted(True)
    axes.set_xlabel("points")
    if len(shown) < len(weights):
        axes.set_ylabel(f"the main {len(shown)} of {len(weights)}", fontsize=8)

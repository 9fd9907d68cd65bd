"""The page's figures, and one image's explanation, drawn with Matplotlib for print."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tfcvae._explain.reference import children
from tfcvae._explain.results import Contrast, Explanation, brief
from tfcvae._report import pictures
from tfcvae._report.charts import BLUE, GREY, Chart, calibration_chart, learning_charts
from tfcvae._report.findings import Findings
from tfcvae._report.page import chance
from tfcvae._tree.drawing import SIDE_COLOURS, lay_out, shortened

_MOST_CLASSES, _LABELLED_CELLS = 200, 30


def report_figures(findings: Findings) -> Iterator[tuple[str, Figure]]:
    subject, evidence = findings.subject, findings.evidence
    names = [shortened(name, 24) for name in subject.schema.classes]
    if len(subject.tree.leaves) <= _MOST_CLASSES:
        yield "tree", _tree(findings)
    for split in findings.splits:
        sides = (brief(subject.tree.names_below(side)) for side in children(subject.tree, split))
        title = "   ←  |  →   ".join(map(shortened, sides))
        if split in findings.films:
            yield f"split-{split}", _strips(title, _split_strips(findings, split))
        elif lineup := evidence.lineups.get(split):
            left, right = np.split(lineup.images, [lineup.left])
            yield f"split-{split}", _strips(title, [("going left", left), ("going right", right)])
        elif contrasts := subject.reference.contrasts.get(split):
            yield f"split-{split}", _contrasts(title, contrasts)
    if findings.samples is not None:
        strips = list(zip(names, findings.samples, strict=True))
        yield "samples", _strips("Samples from each class's prior", strips)
    if findings.confusion.any() and len(names) <= _MOST_CLASSES:
        yield "confusion", _confusion(findings.confusion, names)
    yield "learning", _charts(learning_charts(findings.history, findings.record["kept_epoch"]))
    if evidence.calibration:
        yield "calibration", _charts([calibration_chart(evidence.calibration)])


def explanation_figure(explanation: Explanation) -> Figure:
    """An image with its heat map and its counterfactual, or a row's reasons as bars."""
    image, changed = explanation.input, explanation.counterfactual
    title = f"{shortened(explanation.prediction)}, {chance(explanation.confidence)} sure"
    if explanation.heat_map is None:
        bars = [(str(reason), reason.weight) for reason in explanation.reasons]
        return _bars(title, bars, "weight in log odds", (BLUE, "#ee8a1c"))
    panels = [(title, image), ("reasons", pictures.heated(image, explanation.heat_map))]
    if changed and changed.verified:
        panels.append((f"as {shortened(changed.target)}", changed.input))
        panels.append(("the change", pictures.tinted(changed.input, image)))
    figure = Figure((2.2 * len(panels), 2.5), layout="constrained")
    for axes, (caption, pixels) in zip(figure.subplots(1, len(panels)), panels, strict=True):
        _show(axes, pixels)
        axes.set_title(caption, fontsize=10)
        axes.axis("off")
    return figure


def _show(axes: Any, pixels: np.ndarray, **options: Any) -> None:
    shown = pictures.unit(pixels).clip(0, 1)
    axes.imshow(shown, cmap="gray", vmin=0, vmax=1, interpolation="none", **options)


def _tree(findings: Findings) -> Figure:
    """One unit is a row of the layout, both ways."""
    tree, layout = findings.subject.tree, lay_out(findings.subject.tree)
    cards, names = findings.cards, {leaf: shortened(name) for leaf, name in tree.leaf_names.items()}
    card = 2.4 if cards else 5.0
    x, y = 1.3 * layout.level, layout.row
    x[tree.leaves] += card - 1.0
    width, height = x.max() + 0.6 + 0.17 * max(map(len, names.values())), y.max() + 1
    figure = Figure((0.6 * width, 0.6 * height))
    axes = figure.add_axes((0, 0, 1, 1))
    for split in tree.splits:
        for child, colour in zip(children(tree, split), SIDE_COLOURS, strict=True):
            xs, ys = [x[split] + 0.2, x[split] + 0.2, x[child]], [y[split], y[child], y[child]]
            axes.plot(xs, ys, color=colour, zorder=0)
        if split in cards:
            box = (x[split], x[split] + card, y[split] + 0.4, y[split] - 0.4)
            _show(axes, pictures.strip(cards[split]), extent=box)
            continue
        lines = [shortened(c, 48) for c in findings.subject.reference.contrasts.get(split, ())[:2]]
        text = "\n".join(lines) or f"z{tree.dim[split]} ≤ {tree.threshold[split]:.2f}"
        frame = {"boxstyle": "round", "facecolor": "white", "edgecolor": GREY}
        axes.text(x[split], y[split], text, va="center", fontsize=8, bbox=frame)
    for leaf in tree.leaves:
        axes.text(x[leaf] + 0.1, y[leaf], names[leaf], va="center", weight="bold")
    axes.set(xlim=(-0.2, width - 0.2), ylim=(height - 0.5, -0.5))
    axes.axis("off")
    return figure


def _split_strips(findings: Findings, split: int) -> list[tuple[str, np.ndarray]]:
    """The first traversal from each kind of start, each above its changes; then real inputs."""
    strips = []
    for film in {film.start: film for film in findings.films[split][::-1]}.values():
        changes = pictures.tinted(film.frames, film.frames[0])
        strips += [(shortened(f"from {film.caption}", 48), film.frames), ("", changes)]
    real, sides = findings.evidence.real, children(findings.subject.tree, split)
    named = zip(("left", "right"), sides, strict=True)
    return strips + [(f"real, going {name}", real[side]) for name, side in named if side in real]


def _strips(title: str, strips: Sequence[tuple[str, np.ndarray]]) -> Figure:
    longest = max(len(frames) for _, frames in strips)
    margin, rows = 0.4 + 0.13 * max(len(caption) for caption, _ in strips), 1.05 * len(strips)
    figure = Figure((0.55 * (longest + margin + 0.2), 0.55 * (rows + 1)))
    axes = figure.add_axes((0, 0, 1, 1))
    for row, (caption, frames) in enumerate(strips):
        _show(axes, pictures.strip(frames), extent=(0, len(frames), 1.05 * row + 1, 1.05 * row))
        axes.text(-0.15, 1.05 * row + 0.5, caption, ha="right", va="center", fontsize=9)
    axes.text(longest / 2, -0.3, title, ha="center", fontsize=9, weight="bold")
    axes.set(xlim=(-margin, longest + 0.2), ylim=(rows + 0.2, -0.8))
    axes.axis("off")
    return figure


def _contrasts(title: str, contrasts: Sequence[Contrast]) -> Figure:
    bars = [(str(contrast), contrast.effect) for contrast in contrasts]
    return _bars(title, bars, "right less left, in standard deviations", SIDE_COLOURS)


def _bars(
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


def _confusion(confusion: np.ndarray, names: list[str]) -> Figure:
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


def _charts(charts: Sequence[Chart]) -> Figure:
    figure = Figure((4.6 * len(charts), 3.6), layout="constrained")
    for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
        for line in chart.lines:
            axes.plot(line.x, line.y, color=line.colour, label=line.name)
            if line.radii is not None:
                axes.scatter(line.x, line.y, 3 * line.radii**2, line.colour, clip_on=False)
        if chart.kept:
            axes.axvline(chart.kept, color=GREY, linestyle=":", label="the epoch kept")
        for drawn, axis in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
            drawn.set_ticks(axis.ticks, list(map(axis.spell, axis.ticks)))
            drawn.set_label_text(axis.name)
        axes.set_title(chart.title)
        axes.legend(frameon=False, fontsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    return figure

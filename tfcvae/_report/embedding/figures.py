"""A tree embedding's pictures as Matplotlib figures, for papers and slides."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.patches import Patch

from tfcvae._drawing import shortened
from tfcvae._explain.embedding.placements import Node
from tfcvae._report.embedding import shapes
from tfcvae._report.page import percent
from tfcvae._runs.stored_embedding import StoredEmbedding

_TREE_DEPTH, _TOP = 4, 4
_MOST_LEAVES = 64
_MOST_CLASSES = 30
_short = partial(shortened, most=24)


def draw(run: StoredEmbedding, nodes: list[Node]) -> Iterator[tuple[str, Figure]]:
    yield "maps", _maps(run)
    yield "learning-curve", _curve(run)
    yield "tree", _tree(run, nodes)
    yield "leaves", _leaves(run, nodes)


def _scatter(
    axes: Axes, run: StoredEmbedding, z: np.ndarray, rows: np.ndarray, size: float
) -> None:
    colours = np.take(shapes.palette(run), shapes.groups(run, run.maps.leaf, run.maps.label)[rows])
    axes.scatter(z[rows, 0], z[rows, 1], c=colours, s=size, linewidths=0, rasterized=True)
    axes.set(xticks=[], yticks=[])
    axes.set_aspect("equal", "datalim")


def _legend(figure: Figure, run: StoredEmbedding) -> None:
    if labels := list(map(_short, run.schema.classes[:_MOST_CLASSES])):
        marks = [Patch(color=colour) for colour in shapes.palette(run)[: len(labels)]]
        figure.legend(marks, labels, loc="outside lower center", ncols=10, frameon=False)


def _maps(run: StoredEmbedding) -> Figure:
    figure = Figure(figsize=(15, 5.6), layout="constrained")
    order = np.random.default_rng(0).permutation(len(run.maps.leaf))
    for axes, (name, title) in zip(figure.subplots(1, 3), shapes.TITLES.items(), strict=True):
        _scatter(axes, run, getattr(run.maps, name), order, np.clip(20_000 / len(order), 1, 20))
        axes.set_title(f"{title}: {run.record['scores'][f'objective_{name}']:.3f}")
    _legend(figure, run)
    return figure


def _curve(run: StoredEmbedding) -> Figure:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes, history, scores = figure.subplots(), run.history, run.record["scores"]
    axes.plot(history["round"], history["objective"], marker="o", label=shapes.TITLES["tree"])
    for name, dashes in ("direct", ":"), ("free", "--"):
        axes.axhline(
            scores[f"objective_{name}"], color="grey", ls=dashes, label=shapes.TITLES[name]
        )
    axes.set(xlabel="round", ylabel="objective")
    axes.legend()
    return figure


def _tree(run: StoredEmbedding, nodes: list[Node]) -> Figure:
    """Draw the top levels, each split with its strongest features or its weight picture."""
    place, depth = shapes.columns(run.tree, _TREE_DEPTH), min(run.tree.depth, _TREE_DEPTH)
    figure = Figure(figsize=(max(6, 0.7 * len(place)), 1.9 * (depth + 1)), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(0, 1), ylim=(depth + 0.4, -0.4))
    axes.axis("off")
    if nodes[0].image is not None and nodes[0].children:
        key = "In a split's picture, a bright pixel sends a row right at red, and left at blue."
        figure.supxlabel(f"{key}\nA leaf shows its mean image.", fontsize=9)
    for number, across in place.items():
        node, at = nodes[number], (across, float(nodes[number].depth))
        for child in (child for child in node.children if child in place):
            axes.plot([across, place[child]], [node.depth, node.depth + 1], color=shapes.GREY)
        lines = [f"{node.name}: {node.rows:,}"]
        if node.children:
            split = node.weights[0]
            lines += [f"← {_short(weight.feature)}" for weight in split.negative[:_TOP]]
            lines += [f"{_short(weight.feature)} →" for weight in split.positive[:_TOP]]
            if 0 < split.shown(_TOP) < split.count and split.fidelity is not None:
                lines.append(f"alone: {percent(split.kept_by(_TOP), 0)} same side")
        else:
            lines += map(_short, node.typical[:_TOP])
        box = {"boxstyle": "round", "fc": "white", "ec": shapes.node_colour(run, node), "lw": 2}
        if (picture := shapes.node_picture(node)) is not None:
            image = OffsetImage(picture, zoom=64 / max(picture.shape[:2]), cmap="gray")
            axes.add_artist(AnnotationBbox(image, at, pad=0.1))
            at = (across, node.depth - 0.33)
        axes.text(*at, "\n".join(lines), ha="center", va="center", fontsize=8, bbox=box)
    return figure


def _leaves(run: StoredEmbedding, nodes: list[Node]) -> Figure:
    """Draw the largest leaves, each with its hull in the map and its class histogram."""
    leaves = sorted((node for node in nodes if not node.children), key=lambda node: -node.rows)
    leaves, z = leaves[:_MOST_LEAVES], run.maps.tree
    across = min(len(leaves), 8)
    down = math.ceil(len(leaves) / across)
    figure = Figure(figsize=(max(2 * across, 8), 2.3 * down + 0.6), layout="constrained")
    for position, node in enumerate(leaves, start=1):
        axes, own = figure.add_subplot(down, across, position), run.maps.leaf == node.node
        axes.fill(*shapes.hull(z).T, color="#f0efe9", zorder=0)
        axes.fill(*shapes.hull(z[own]).T, fill=False, color=shapes.node_colour(run, node))
        _scatter(axes, run, z, own, 12 if node.is_outlier else 2)
        title = f"{node.name}: {node.rows:,}" + ", outliers" * node.is_outlier
        axes.set_title(title, fontsize=9)
        if node.classes.any():
            bars = axes.inset_axes((0, -0.25, 1, 0.23))
            bars.bar(range(len(node.classes)), node.classes, color=shapes.palette(run))
            bars.axis("off")
    _legend(figure, run)
    return figure

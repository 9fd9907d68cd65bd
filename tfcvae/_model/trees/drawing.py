"""Lay a tree out sideways, and draw it with no Graphviz.

Leaves stand in one column, a row each, with a split's left side above its right. Each split sits
between the two rows where its sides meet, so no two nodes collide whatever the tree's shape.
"""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from tfcvae._drawing import GREY, SIDE_COLOURS, shortened_apart, show

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TILE = 0.75  # The width of a picture and its caption, in rows.


class Nodes(Protocol):
    """These are a tree's links, which are negative at a leaf. Parents precede their children."""

    @property
    def left(self) -> np.ndarray: ...

    @property
    def right(self) -> np.ndarray: ...


def lay_out(tree: Nodes) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's row, which is whole at leaves and a half at splits, and its level.

    A split's depth is its level. Every leaf is at the tree's depth.
    """
    splits, count = np.flatnonzero(tree.left >= 0), len(tree.left)
    first, leaves, level = np.zeros(count), np.ones(count), np.zeros(count, int)
    for split in splits[::-1]:
        leaves[split] = leaves[tree.left[split]] + leaves[tree.right[split]]
    for split in splits:
        left, right = tree.left[split], tree.right[split]
        first[left], first[right] = first[split], first[split] + leaves[left]
        level[[left, right]] = level[split] + 1
    is_leaf = tree.left < 0
    return np.where(is_leaf, first, first[tree.right] - 0.5), np.where(is_leaf, level.max(), level)


@dataclass(frozen=True, eq=False)
class Tile:
    """A tile is one of a split's pictures. `side` is 0 or 1 if it stands for the left or right."""

    pixels: np.ndarray
    caption: str
    side: int | None = None


def side_tiles(names: Sequence[Sequence[str]], frames: np.ndarray, source: str) -> list[Tile]:
    """Caption the first frame and the last with their `source` and the `names` on their sides."""
    called = [own[0] if len(own) == 1 else f"{len(own)} classes" for own in names]
    return [Tile(frames[-side], f"{source}: {called[side]}", side) for side in (0, 1)]


def tree_figure(
    tree: Nodes, cards: Mapping[int, str | Sequence[Tile]], leaf_names: Mapping[int, str]
) -> "Figure":
    """Draw the tree, with a text or pictures at each split. One unit is a row, on both axes."""
    from matplotlib.figure import Figure

    y, level = lay_out(tree)
    names = dict(zip(leaf_names, shortened_apart([*leaf_names.values()]), strict=True))
    texts = [card for card in cards.values() if isinstance(card, str)]
    tiles = max((len(card) for card in cards.values() if not isinstance(card, str)), default=0)
    inches = 1.3 if tiles else 0.6  # of a row
    letters = max((len(line) for text in texts for line in text.splitlines()), default=0)
    wide = max(tiles * _TILE or 2.4, 0.063 * letters / inches)
    x = 0.78 / inches * level + (wide - 0.6 / inches) * (tree.left < 0)
    width = x.max() + (0.36 + 0.102 * max(map(len, names.values()))) / inches
    height = y.max() + 1
    figure = Figure((inches * width, inches * height))
    axes = figure.add_axes((0, 0, 1, 1))
    for split, card in cards.items():
        for child, colour in zip((tree.left[split], tree.right[split]), SIDE_COLOURS, strict=True):
            xs, ys = [x[split] + 0.2, x[split] + 0.2, x[child]], [y[split], y[child], y[child]]
            axes.plot(xs, ys, color=colour, zorder=-2)
        if isinstance(card, str):
            frame = {"boxstyle": "round", "facecolor": "white", "edgecolor": GREY}
            axes.text(x[split], y[split], card, va="center", fontsize=8, bbox=frame)
        else:
            _draw_tiles(axes, card, x[split], y[split])
    for leaf, name in names.items():
        axes.text(x[leaf] + 0.06 / inches, y[leaf], name, va="center", weight="bold")
    left = -0.12 / inches
    axes.set(xlim=(left, left + width), ylim=(height - 0.5, -0.5))
    axes.axis("off")
    return figure


def _draw_tiles(axes: "Axes", tiles: Sequence[Tile], x: float, y: float) -> None:
    """Draw a split's pictures in one box, each framed and named in the colour of its side."""
    from matplotlib.patches import Rectangle

    axes.add_patch(Rectangle((x, y - 0.44), len(tiles) * _TILE, 0.88, fc="w", ec=GREY, zorder=-1))
    for place, tile in enumerate(tiles):
        colour = "black" if tile.side is None else SIDE_COLOURS[tile.side]
        shape, middle = np.array(tile.pixels.shape[:2]), x + (place + 0.5) * _TILE
        tall, wide = 0.56 * shape / shape.max()
        left, top = middle - wide / 2, y - 0.11 - tall / 2
        show(axes, tile.pixels, (left, left + wide, top + tall, top))
        if tile.side is not None:
            axes.add_patch(Rectangle((left, top), wide, tall, fill=False, ec=colour, lw=1.5))
        caption = textwrap.fill(tile.caption, 17, max_lines=2, placeholder="…")
        axes.text(middle, y + 0.21, caption, color=colour, ha="center", va="top", fontsize=7)

"""Lay a tree out sideways, and draw it with no Graphviz.

Leaves stand in one column, a row each, with a split's left side above its right. Each split sits
between the two rows where its sides meet, so no two nodes collide whatever the tree's shape.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

import numpy as np

from tfcvae._drawing import GREY, SIDE_COLOURS, shortened, show

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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


def tree_figure(
    tree: Nodes, cards: Mapping[int, str | np.ndarray], leaf_names: Mapping[int, str]
) -> "Figure":
    """Draw the tree, with a text or a picture at each split. One unit is a row, on both axes."""
    from matplotlib.figure import Figure

    (y, level), names = lay_out(tree), {leaf: shortened(name) for leaf, name in leaf_names.items()}
    letters = [
        len(line) for card in cards.values() if isinstance(card, str) for line in card.splitlines()
    ]
    wide = max(2.4, 0.105 * max(letters, default=0))
    x = 1.3 * level + (wide - 1.0) * (tree.left < 0)
    width, height = x.max() + 0.6 + 0.17 * max(map(len, names.values())), y.max() + 1
    figure = Figure((0.6 * width, 0.6 * height))
    axes = figure.add_axes((0, 0, 1, 1))
    for split, card in cards.items():
        for child, colour in zip((tree.left[split], tree.right[split]), SIDE_COLOURS, strict=True):
            xs, ys = [x[split] + 0.2, x[split] + 0.2, x[child]], [y[split], y[child], y[child]]
            axes.plot(xs, ys, color=colour, zorder=0)
        if isinstance(card, str):
            frame = {"boxstyle": "round", "facecolor": "white", "edgecolor": GREY}
            axes.text(x[split], y[split], card, va="center", fontsize=8, bbox=frame)
        else:
            show(axes, card, (x[split], x[split] + wide, y[split] + 0.4, y[split] - 0.4))
    for leaf, name in names.items():
        axes.text(x[leaf] + 0.1, y[leaf], name, va="center", weight="bold")
    axes.set(xlim=(-0.2, width - 0.2), ylim=(height - 0.5, -0.5))
    axes.axis("off")
    return figure

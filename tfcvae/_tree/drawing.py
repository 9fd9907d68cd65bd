"""Lay a tree out sideways, and draw it as SVG with no Graphviz.

Leaves stand in one column, a row each, with a split's left side above its right. Each split sits
between the two rows where its sides meet, so no two nodes collide whatever the tree's shape.
"""

import html
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tfcvae._errors import printable

if TYPE_CHECKING:
    from tfcvae._tree.axis import Tree

SIDE_COLOURS = ("#13874b", "#b9269a")
_ROW, _LEVEL, _BOX, _LETTER, _LONGEST_NAME = 38, 56, 112, 8, 40


@dataclass(frozen=True)
class Layout:
    """A split's depth is its level. Every leaf is at the tree's depth."""

    row: np.ndarray  # (nodes,): whole at leaves, and halves at splits
    level: np.ndarray


def lay_out(tree: "Tree") -> Layout:
    row, level = np.zeros(len(tree.left)), np.zeros(len(tree.left), int)
    first, leaves = np.zeros(len(tree.left)), tree.below.sum(axis=1)
    for split in tree.splits:
        left, right = tree.left[split], tree.right[split]
        first[left], first[right] = first[split], first[split] + leaves[left]
        row[split] = first[right] - 0.5
        level[[left, right]] = level[split] + 1
    row[tree.leaves], level[tree.leaves] = first[tree.leaves], tree.depth
    return Layout(row, level)


def shortened(name: object, most: int = _LONGEST_NAME) -> str:
    shown = printable(name)
    return shown if len(shown) <= most else shown[: most - 1] + "…"


def as_svg(tree: "Tree") -> str:
    layout = lay_out(tree)
    names = {leaf: shortened(name) for leaf, name in tree.leaf_names.items()}
    is_leaf = np.isin(np.arange(len(tree.left)), tree.leaves)
    x, y = 8 + _LEVEL * layout.level + is_leaf * (_BOX - _LEVEL + 16), 20 + _ROW * layout.row
    parts = []
    for split in tree.splits:
        for child, colour in zip((tree.left[split], tree.right[split]), SIDE_COLOURS, strict=True):
            line = f"M{x[split] + 14} {y[split]}V{y[child]}H{x[child]}"
            parts.append(f'<path d="{line}" fill="none" stroke="{colour}" stroke-width="1.5"/>')
    for split in tree.splits:
        test = f"z{tree.dim[split]} ≤ {tree.threshold[split]:.2f}"
        parts.append(
            f'<rect x="{x[split]}" y="{y[split] - 12}" width="{_BOX}" height="24" rx="6" '
            f'fill="#fff" stroke="#5b6473"/><text x="{x[split] + _BOX / 2}" y="{y[split] + 4}" '
            f'text-anchor="middle">{test}</text>'
        )
    for leaf in tree.leaves:
        name = html.escape(names[leaf])
        parts.append(f'<text x="{x[leaf] + 6}" y="{y[leaf] + 4}" font-weight="600">{name}</text>')
    width, height = x.max() + 24 + _LETTER * max(map(len, names.values())), y.max() + 20
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="#1c2330">'
        "<title>A code takes the upper branch where the test holds.</title>"
        f'<rect width="{width}" height="{height}" fill="#fff"/>{"".join(parts)}</svg>'
    )

"""What a tree embedding's nodes mean, and why a row lands where it does."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._data import Rows, Schema
from tfcvae._runs.embedding import EmbeddingRun, as_matrix

TOP_FEATURES = 7
REASONS = 5
_OUTLINE_DEPTH = 3


@dataclass(frozen=True, eq=False)
class Node:
    """`left` and `right` name the features that weigh most for each side of a split."""

    node: int
    depth: int
    children: tuple[int, ...]
    rows: int
    classes: np.ndarray  # rows of each class
    nonzeros: int
    left: tuple[str, ...]
    right: tuple[str, ...]
    typical: tuple[str, ...]  # what sets these rows apart from all rows
    is_outlier: bool


@dataclass(frozen=True)
class Reason:
    """`weight` is how far the feature pushed towards the side taken."""

    feature: str
    value: float | str | None
    weight: float


@dataclass(frozen=True)
class Turn:
    """`side` is "right" where `value`, which is `w·x + b`, is above 0."""

    node: int
    value: float
    side: str
    reasons: tuple[Reason, ...]


@dataclass(frozen=True)
class Placement:
    """`reasons` sum each feature's push over the whole path."""

    id: str
    z1: float
    z2: float
    leaf: int
    leaf_rows: int
    is_outlier: bool
    path: tuple[Turn, ...]
    reasons: tuple[Reason, ...]


def describe_nodes(run: EmbeddingRun) -> list[Node]:
    tree, maps = run.tree, run.maps
    names = np.array(run.schema.feature_names, object)
    # A tiny leaf holds a tenth of an even share of the rows, and under 1% of them.
    tiny = max(len(maps.leaf) * min(0.1 / len(tree.leaves), 0.01), 2)

    def strongest(values: np.ndarray) -> tuple[str, ...]:
        order = np.argsort(-values, kind="stable")[:TOP_FEATURES]
        return () if run.schema.kind == "images" else tuple(names[order[values[order] > 0]])

    def described(node: int) -> Node:
        is_leaf = tree.is_leaf(node)
        labels = maps.label[np.isin(maps.leaf, tree.subtree(node))]
        # Weights are comparable only in units of each feature's spread.
        pull = tree.weights[node, 0] * maps.spread * (not is_leaf)
        excess = maps.means[node] - maps.means[0]
        return Node(
            node=node,
            depth=len(tree.path(node)) - 1,
            children=() if is_leaf else tuple(tree.children[node].tolist()),
            rows=len(labels),
            classes=np.bincount(labels[labels >= 0], minlength=len(run.schema.classes)),
            nonzeros=int(np.count_nonzero(tree.weights[node])),
            left=strongest(-pull),
            right=strongest(pull),
            typical=strongest(excess / np.where(maps.spread > 0, maps.spread, 1)),
            is_outlier=is_leaf and len(labels) <= tiny,
        )

    return [described(node) for node in range(len(tree.children))]


def outline(run: EmbeddingRun) -> Iterator[str]:
    """The top of the tree as text: what sends rows to each node, and what they are."""
    nodes = describe_nodes(run)

    def lines(node: Node, why: tuple[str, ...]) -> Iterator[str]:
        text = f"{'node' if node.children else 'leaf'} {node.node}: {node.rows:,} rows"
        if node.classes.any():
            share = node.classes.max() / node.classes.sum()
            text += f", {share:.0%} {run.schema.classes[node.classes.argmax()]}"
        yield "  " * node.depth + text + (f"  [{', '.join(why[:5])}]" if why else "")
        if node.children and node.depth < _OUTLINE_DEPTH:
            for child, features in zip(node.children, (node.left, node.right), strict=True):
                yield from lines(nodes[child], features)

    return lines(nodes[0], ())


def explain_placements(run: EmbeddingRun, rows: Rows, reasons: int = REASONS) -> list[Placement]:
    """Each row's path. Images get no reasons, since a split's weight picture says more."""
    tree, schema, nodes = run.tree, run.schema, describe_nodes(run)
    x, names = as_matrix(schema, rows), schema.feature_names
    paths = {leaf: tree.path(leaf) for leaf in tree.leaves}
    # A word counts by being there; anything else by how it differs from the node's usual row.
    usual = run.maps.means * (schema.kind != "text")

    def placed(index: int, leaf: int, z: np.ndarray) -> Placement:
        row = x[index].toarray()[0] if sparse.issparse(x) else x[index]

        def ranked(push: np.ndarray) -> tuple[Reason, ...]:
            return _reasons(schema, names, push, row, rows.inputs, index, reasons)

        turns, total = [], np.zeros(len(row))
        for node, child in zip(paths[leaf], paths[leaf][1:], strict=False):
            is_right, weights = child == tree.children[node, 1], tree.weights[node, 0]
            push = weights * (row - usual[node]) * (1 if is_right else -1)
            value = float(weights @ row + tree.bias[node, 0])
            turns.append(Turn(node, value, "right" if is_right else "left", ranked(push)))
            total += push
        return Placement(
            id=str(rows.ids[index]),
            z1=float(z[0]),
            z2=float(z[1]),
            leaf=int(leaf),
            leaf_rows=nodes[leaf].rows,
            is_outlier=nodes[leaf].is_outlier,
            path=tuple(turns),
            reasons=ranked(total),
        )

    return list(map(placed, range(len(rows)), tree.apply(x), tree.predict(x)))


def _reasons(
    schema: Schema,
    names: tuple[str, ...],
    push: np.ndarray,
    row: np.ndarray,
    inputs: Any,
    index: int,
    most: int,
) -> tuple[Reason, ...]:
    """A table's reasons are whole columns, with their cells as the user wrote them."""
    if schema.kind == "images":
        return ()
    if schema.kind == "table":
        names = tuple(column.name for column in schema.columns)
        push = np.add.reduceat(push, [column.start for column in schema.columns])

    def value(at: int) -> float | str | None:
        if schema.kind != "table":
            return float(row[at])
        cell = inputs[names[at]].iloc[index]
        if pd.isna(cell):
            return None
        return float(cell) if isinstance(cell, float | np.number) else str(cell)

    order = np.argsort(-push, kind="stable")[:most]
    return tuple(Reason(names[at], value(at), float(push[at])) for at in order if push[at] > 0)

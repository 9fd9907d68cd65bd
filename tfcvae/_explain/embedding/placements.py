"""Say what a tree embedding's nodes mean, and why a row lands where it does."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tfcvae._batches import dense
from tfcvae._data import Rows
from tfcvae._explain.embedding.features import FEATURES, Value
from tfcvae._explain.embedding.weights import Weight, Weights, weights_of
from tfcvae._runs.embedding_nodes import strongest
from tfcvae._runs.stored_embedding import StoredEmbedding, as_matrix

REASONS = 5
_OUTLINE_DEPTH, _OUTLINE_TOP = 3, 5


@dataclass(frozen=True, eq=False)
class Node:
    """`weights` are those of a split, or of a leaf's two axes."""

    node: int
    depth: int
    children: tuple[int, ...]
    rows: int
    classes: np.ndarray  # rows of each class
    nonzeros: int
    weights: tuple[Weights, ...]
    typical: tuple[str, ...]  # what sets these rows apart from all rows
    image: np.ndarray | None  # where rows are images, their mean
    is_outlier: bool

    @property
    def name(self) -> str:
        return f"{'node' if self.children else 'leaf'} {self.node}"


@dataclass(frozen=True)
class PlacementReason:
    """`weight` is how far the feature pushed towards the side taken."""

    feature: str
    value: Value
    weight: float


@dataclass(frozen=True)
class Turn:
    """`side` is "right" where `value` is above 0.

    That is the split's weighted sum of the row's features, plus its bias.
    """

    node: int
    value: float
    side: str
    reasons: tuple[PlacementReason, ...]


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
    reasons: tuple[PlacementReason, ...]


def describe_nodes(run: StoredEmbedding) -> list[Node]:
    tree, maps, features = run.tree, run.maps, FEATURES[run.schema.modality](run.schema)
    # A tiny leaf holds a tenth of an even share of the rows, and under 1% of them.
    tiny = max(len(maps.leaf) * min(0.1 / len(tree.leaves), 0.01), 2)

    def described(node: int) -> Node:
        is_leaf = tree.is_leaf(node)
        labels = maps.label[np.isin(maps.leaf, tree.subtree(node))]
        excess = (maps.means[node] - maps.means[0]) / np.where(maps.spread > 0, maps.spread, 1)
        return Node(
            node=node,
            depth=len(tree.path(node)) - 1,
            children=() if is_leaf else tuple(tree.children[node].tolist()),
            rows=len(labels),
            classes=np.bincount(labels[labels >= 0], minlength=len(run.schema.classes)),
            nonzeros=int(np.count_nonzero(tree.weights[node])),
            weights=tuple(weights_of(run, features, node, n) for n in range(1 + is_leaf)),
            typical=features.named(strongest(excess)),
            image=features.image(maps.means[node]),
            is_outlier=is_leaf and len(labels) <= tiny,
        )

    return [described(node) for node in range(len(tree.children))]


def outline(run: StoredEmbedding) -> Iterator[str]:
    """Yield the top of the tree as text: what sends rows to each node, and what they are."""
    nodes = describe_nodes(run)

    def lines(node: Node, why: tuple[Weight, ...]) -> Iterator[str]:
        text = f"{node.name}: {node.rows:,} rows"
        if node.classes.any():
            share = node.classes.max() / node.classes.sum()
            text += f", {share:.0%} {run.schema.classes[node.classes.argmax()]}"
        if why:
            text += f"  [{', '.join(weight.feature for weight in why[:_OUTLINE_TOP])}]"
        if not node.children or node.depth == _OUTLINE_DEPTH:
            yield "  " * node.depth + text
            return
        split = node.weights[0]
        if 0 < split.shown(_OUTLINE_TOP) < split.count and split.fidelity is not None:
            text += f"  (those below give the same side for {split.kept_by(_OUTLINE_TOP):.0%})"
        yield "  " * node.depth + text
        for child, side in zip(node.children, (split.negative, split.positive), strict=True):
            yield from lines(nodes[child], side)

    return lines(nodes[0], ())


def explain_placements(run: StoredEmbedding, rows: Rows, reasons: int = REASONS) -> list[Placement]:
    """Explain each row's path. Images get no reasons, since a picture of weights says more."""
    tree, nodes, x = run.tree, describe_nodes(run), as_matrix(run.schema, rows)
    features = FEATURES[run.schema.modality](run.schema)
    paths = {leaf: tree.path(leaf) for leaf in tree.leaves}

    def placed(index: int, leaf: int, z: np.ndarray) -> Placement:
        row = dense(x[index : index + 1])[0]

        def ranked(push: np.ndarray) -> tuple[PlacementReason, ...]:
            return tuple(
                PlacementReason(*features.reason(at, row, rows, index), float(push[at]))
                for at in strongest(push, reasons)
            )

        turns, pushes = [], []
        for node, child in pairwise(paths[leaf]):
            is_right, weights = child == tree.children[node, 1], tree.weights[node, 0]
            push = features.pushes(weights if is_right else -weights, row, run.maps.means[node])
            value = float(weights @ row + tree.bias[node, 0])
            turns.append(Turn(node, value, "right" if is_right else "left", ranked(push)))
            pushes.append(push)
        return Placement(
            id=str(rows.ids[index]),
            z1=float(z[0]),
            z2=float(z[1]),
            leaf=int(leaf),
            leaf_rows=nodes[leaf].rows,
            is_outlier=nodes[leaf].is_outlier,
            path=tuple(turns),
            reasons=ranked(np.sum(pushes, axis=0)) if turns else (),
        )

    return list(map(placed, range(len(rows)), tree.apply(x), tree.predict(x)))

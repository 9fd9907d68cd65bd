"""What a tree embedding's nodes mean, and why a row lands where it does."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tfcvae._batches import dense
from tfcvae._data import Rows
from tfcvae._explain.embedding_features import FEATURES, Value
from tfcvae._runs.embedding import EmbeddingRun, as_matrix

REASONS = 5
_TOP_FEATURES = 7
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
    image: np.ndarray | None  # where rows are images: a split's weights, or a leaf's mean
    is_outlier: bool

    @property
    def name(self) -> str:
        return f"{'node' if self.children else 'leaf'} {self.node}"


@dataclass(frozen=True)
class Reason:
    """`weight` is how far the feature pushed towards the side taken."""

    feature: str
    value: Value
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
    tree, maps, features = run.tree, run.maps, FEATURES[run.schema.modality](run.schema)
    # A tiny leaf holds a tenth of an even share of the rows, and under 1% of them.
    tiny = max(len(maps.leaf) * min(0.1 / len(tree.leaves), 0.01), 2)

    def described(node: int) -> Node:
        is_leaf = tree.is_leaf(node)
        labels = maps.label[np.isin(maps.leaf, tree.subtree(node))]
        # Weights are comparable only in units of each feature's spread.
        pull = tree.weights[node, 0] * maps.spread * (not is_leaf)
        excess = (maps.means[node] - maps.means[0]) / np.where(maps.spread > 0, maps.spread, 1)
        return Node(
            node=node,
            depth=len(tree.path(node)) - 1,
            children=() if is_leaf else tuple(tree.children[node].tolist()),
            rows=len(labels),
            classes=np.bincount(labels[labels >= 0], minlength=len(run.schema.classes)),
            nonzeros=int(np.count_nonzero(tree.weights[node])),
            left=features.named(_strongest(-pull)),
            right=features.named(_strongest(pull)),
            typical=features.named(_strongest(excess)),
            image=features.image(maps.means[node] if is_leaf else pull),
            is_outlier=is_leaf and len(labels) <= tiny,
        )

    return [described(node) for node in range(len(tree.children))]


def outline(run: EmbeddingRun) -> Iterator[str]:
    """The top of the tree as text: what sends rows to each node, and what they are."""
    nodes = describe_nodes(run)

    def lines(node: Node, why: tuple[str, ...]) -> Iterator[str]:
        text = f"{node.name}: {node.rows:,} rows"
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
    tree, nodes, x = run.tree, describe_nodes(run), as_matrix(run.schema, rows)
    features = FEATURES[run.schema.modality](run.schema)
    paths = {leaf: tree.path(leaf) for leaf in tree.leaves}

    def placed(index: int, leaf: int, z: np.ndarray) -> Placement:
        row = dense(x[index : index + 1])[0]

        def ranked(push: np.ndarray) -> tuple[Reason, ...]:
            return tuple(
                Reason(*features.reason(at, row, rows, index), float(push[at]))
                for at in _strongest(push, reasons)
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


def _strongest(values: np.ndarray, most: int = _TOP_FEATURES) -> np.ndarray:
    """The positions of the largest positive values, largest first."""
    order = np.argsort(-values, kind="stable")[:most]
    return order[values[order] > 0]

"""The colours and geometry that an embedding's page and its figures share."""

from itertools import cycle, islice

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from tfcvae._explain.embedding.placements import Node
from tfcvae._model.trees.oblique import ObliqueTree
from tfcvae._runs.stored_embedding import StoredEmbedding

TITLES = {"free": "Free embedding", "direct": "Direct fit", "tree": "Tree embedding"}
GREY = "#9aa1ac"
_TRACE = 0.18  # how dark the mean image is under a picture of weights
_PALETTE = (
    "#1f77b4 #ff7f0e #2ca02c #d62728 #9467bd #8c564b #e377c2 #39424e #bcbd22 #17becf "
    "#393b79 #e7ba52 #00695c #ad494a #ce6dbd #637939 #6baed6 #fd8d6c #74c476 #7b4173 "
    "#b5cf6b #843c39 #9e9ac8 #bd9e39 #f50087 #0044ff"
)


def palette(run: StoredEmbedding) -> list[str]:
    """List a colour for each class, or without labels each node. Index -1 finds grey."""
    count = len(run.schema.classes) or len(run.tree.children)
    return [*islice(cycle(_PALETTE.split()), count), GREY]


def groups(run: StoredEmbedding, leaf: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Give each row's place in the palette."""
    return label if run.schema.classes else leaf


def node_colour(run: StoredEmbedding, node: Node) -> str:
    if node.classes.any():
        return palette(run)[node.classes.argmax()]
    return GREY if node.children or run.schema.classes else palette(run)[node.node]


def hull(points: np.ndarray) -> np.ndarray:
    try:
        return points[ConvexHull(points).vertices]
    except QhullError:  # fewer than three points, or all on a line
        return points[np.lexsort(points.T)[[0, -1]]]


def columns(tree: ObliqueTree, depth: int | None = None) -> dict[int, float]:
    """Place each node down to `depth` in a drawing, from 0 on the left to 1."""
    place: dict[int, float] = {}
    tips: list[int] = []

    def visit(node: int, level: int) -> float:
        if tree.is_leaf(node) or level == depth:
            tips.append(node)
            place[node] = len(tips) - 0.5
        else:
            place[node] = sum(visit(int(child), level + 1) for child in tree.children[node]) / 2
        return place[node]

    visit(0, 0)
    return {node: at / len(tips) for node, at in place.items()}


def node_picture(node: Node) -> np.ndarray | None:
    """Picture a leaf's mean image or a split's weights, with pixels from 0 to 1."""
    if node.image is None:
        return None
    return weights_picture(node, 0) if node.children else (node.image / 255).clip(0, 1)


def weights_picture(node: Node, output: int) -> np.ndarray | None:
    """Paint positive weights red and negative ones blue, over the node's faint mean image."""
    if (image := node.weights[output].image) is None or node.image is None:
        return None
    weights = image.sum(axis=-1, keepdims=True)
    sizes = np.abs(weights[weights != 0])
    strength = (weights / (np.quantile(sizes, 0.95) if sizes.size else 1)).clip(-1, 1)
    ink = np.where(strength > 0, [0.75, 0.1, 0.1], [0.1, 0.3, 0.75])
    paper = 1 - _TRACE * (node.image.mean(axis=-1, keepdims=True) / 255).clip(0, 1)
    return paper + np.abs(strength) * (ink - paper)

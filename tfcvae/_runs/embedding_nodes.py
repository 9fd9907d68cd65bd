"""What a run keeps of the rows that reach each node: enough to rank and to judge its weights."""

from dataclasses import dataclass

import numpy as np

from tfcvae._batches import dense
from tfcvae._model.trees.oblique import Matrix, ObliqueTree

TOP = 7  # weights of each sign
_NUMBERS_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class NodeStatistics:
    """`fidelity[node, output, k − 1]` is what the `k` strongest weights of each sign do alone.

    For a split it is the share of its rows that they send to the same side. For a leaf's axis it
    is the share of its variance that they explain. Other columns are held at the node's mean.
    """

    means: np.ndarray  # (nodes, features)
    spreads: np.ndarray  # (nodes, features): standard deviations
    fidelity: np.ndarray  # (nodes, 2, TOP)


def strongest(values: np.ndarray, most: int = TOP) -> np.ndarray:
    """The positions of the largest positive values, largest first."""
    order = np.argsort(-values, kind="stable")[:most]
    return order[values[order] > 0]


def node_statistics(tree: ObliqueTree, x: Matrix, leaf: np.ndarray) -> NodeStatistics:
    """`leaf` is where each row of `x` lands, and every leaf has some."""
    means, spreads = _moments(tree, x, leaf)
    fidelity = np.ones((len(tree.children), 2, TOP), np.float32)
    for node in range(len(tree.children)):
        rows = np.flatnonzero(np.isin(leaf, tree.subtree(node)))
        own = x if node == 0 else x[rows]
        for output in range(2 if tree.is_leaf(node) else 1):
            weights = tree.weights[node, output]
            alone = _top_sums(own, weights, means[node], spreads[node])
            if tree.is_leaf(node):
                whole = own @ weights - means[node] @ weights
                missed = np.var(whole[:, None] - alone, axis=0) / (whole.var() or 1)
                fidelity[node, output] = np.maximum(1 - missed, 0)
            else:
                right = np.isin(leaf[rows], tree.subtree(tree.children[node, 1]))
                scores = alone + (means[node] @ weights + tree.bias[node, 0])
                fidelity[node, output] = np.mean((scores > 0) == right[:, None], axis=0)
    return NodeStatistics(means, spreads, fidelity)


def _top_sums(x: Matrix, weights: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """(rows, TOP): what the strongest 1, 2, ... weights of each sign add, against the mean row."""
    sums = np.zeros((x.shape[0], TOP))
    for sign in (-1, 1):
        columns = strongest(sign * weights * spread)
        sums[:, : len(columns)] += (dense(x[:, columns]) - mean[columns]) * weights[columns]
    return sums.cumsum(axis=1)


def _moments(tree: ObliqueTree, x: Matrix, leaf: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts = np.bincount(leaf, minlength=len(tree.children))
    means, variances = np.zeros((2, len(counts), x.shape[1]))
    for node in tree.leaves:
        rows = np.flatnonzero(leaf == node)
        # Sums about one of the rows leave a constant column with no variance at all.
        origin = dense(x[rows[:1]])[0].astype(np.float64)
        for part in np.array_split(rows, 1 + len(rows) * x.shape[1] // _NUMBERS_AT_ONCE):
            moved = dense(x[part]) - origin
            means[node] += moved.sum(axis=0) / len(rows)
            variances[node] += np.einsum("ij,ij->j", moved, moved) / len(rows)
        variances[node] -= means[node] ** 2
        means[node] += origin
    for node in tree.splits[::-1]:
        left, right = tree.children[node]
        counts[node] = counts[left] + counts[right]
        share, gap = counts[right] / counts[node], means[right] - means[left]
        means[node] = means[left] + share * gap
        variances[node] = (1 - share) * (variances[left] + share * gap**2) + share * variances[
            right
        ]
    return means.astype(np.float32), np.sqrt(np.maximum(variances, 0)).astype(np.float32)

"""The baseline: fit a tree to the free embedding, as an ordinary regression."""

import numpy as np

from tfcvae._embedding.penalty import Penalty
from tfcvae._embedding.sparse_fits import fit_lasso, fit_logistic, scores_of
from tfcvae._embedding.tao import TreeStep, step_objective
from tfcvae._embedding.threads import in_parallel
from tfcvae._tree.oblique import ObliqueTree, Rows

_MOST_PASSES = 30
_TOLERANCE = 2e-3
_WRONG_SIDE = 0.3  # what a misrouted row is taken to cost, in squared map radii


def imitate(
    sketch: ObliqueTree, scores: np.ndarray, x: Rows, z: np.ndarray, penalty: Penalty, n_jobs: int
) -> ObliqueTree:
    """A sparse tree over the columns of `x` that routes as `sketch` routes `scores`."""
    nodes = len(sketch.children)
    tree = ObliqueTree(sketch.children, np.zeros((nodes, 2, x.shape[1])), np.zeros((nodes, 2)))
    reach = {0: np.arange(len(z))}

    def fit(node: int) -> None:
        rows = reach[node]
        own = x if node == 0 else x[rows]
        if tree.is_leaf(node):
            start = tree.weights[node], z[rows].mean(axis=0)
            tree.weights[node], tree.bias[node] = fit_lasso(
                own, z[rows], start, penalty=penalty, steps=6
            )
            return
        margin = scores[rows] @ sketch.weights[node, 0] + sketch.bias[node, 0]
        gain = _WRONG_SIDE * np.tanh(margin / 2)
        split = tree.weights[node, :1], np.sign(gain.sum(keepdims=True))
        if gain.min() < 0 < gain.max():
            split = fit_logistic(own, gain, split, penalty=penalty.on_splits, steps=10)
        tree.weights[node, :1], tree.bias[node, :1] = split
        right = scores_of(own, split)[:, 0] > 0
        reach.update(zip(tree.children[node], (rows[~right], rows[right]), strict=True))

    for level in tree.levels():
        in_parallel(fit, [node for node in level if len(reach.get(node, ()))], n_jobs)
    return tree.pruned(x)


def direct_fit(
    tree: ObliqueTree, x: Rows, z: np.ndarray, penalty: Penalty, tree_step: TreeStep
) -> ObliqueTree:
    """Repeat the tree step until it stops gaining."""
    value = step_objective(tree, x, z, penalty)
    for _ in range(_MOST_PASSES):
        tree = tree_step(tree, x, z, penalty).pruned(x)
        last, value = value, step_objective(tree, x, z, penalty)
        if last - value <= _TOLERANCE * value:
            break
    return tree

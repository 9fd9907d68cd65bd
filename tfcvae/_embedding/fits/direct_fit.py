"""Fit a tree to the free embedding as an ordinary regression. This is the baseline."""

import numpy as np

from tfcvae._embedding.fits.sparse_fits import Linear, fit_lasso, fit_logistic
from tfcvae._embedding.penalty import Penalty
from tfcvae._embedding.tao import TreeStep, fit_top_down, step_objective
from tfcvae._model.trees.oblique import Matrix, ObliqueTree

_MOST_PASSES = 30
_TOLERANCE = 2e-3
_WRONG_SIDE = 0.3  # A misrouted row is taken to cost this many squared map radii.


def distil(
    soft: ObliqueTree, scores: np.ndarray, x: Matrix, z: np.ndarray, penalty: Penalty, n_jobs: int
) -> ObliqueTree:
    """Fit a sparse tree over the columns of `x` that routes as the `soft` tree routes `scores`."""
    zeros = np.zeros((len(soft.children), 2, x.shape[1]))

    def fit(node: int, x: Matrix, rows: np.ndarray) -> Linear:
        if soft.is_leaf(node):
            start = zeros[node], z[rows].mean(axis=0)
            return fit_lasso(x, z[rows], start, penalty=penalty, steps=6)
        margin = scores[rows] @ soft.weights[node, 0] + soft.bias[node, 0]
        gain = _WRONG_SIDE * np.tanh(margin / 2)
        split = zeros[node, :1], np.sign(gain.sum(keepdims=True))
        if gain.min() < 0 < gain.max():
            return fit_logistic(x, gain, split, penalty=penalty.on_splits, steps=10)
        return split

    return fit_top_down(ObliqueTree(soft.children, zeros, zeros[..., 0]), x, fit, n_jobs).pruned(x)


def direct_fit(
    tree: ObliqueTree, x: Matrix, z: np.ndarray, penalty: Penalty, tree_step: TreeStep
) -> ObliqueTree:
    """Repeat the tree step until it stops gaining."""
    value = step_objective(tree, x, z, penalty)
    for _ in range(_MOST_PASSES):
        tree = penalty.tidied(tree_step(tree, x, z, penalty), x)
        last, value = value, step_objective(tree, x, z, penalty)
        if last - value <= _TOLERANCE * value:
            break
    return tree

"""Tree alternating optimisation improves a tree of fixed shape, one node at a time.

In the formulas, F is the tree, x holds the rows, and z holds their target places in the map.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np
from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

from tfcvae._embedding.fits.sparse_fits import Linear, fit_lasso, fit_logistic, scores_of
from tfcvae._embedding.penalty import Penalty
from tfcvae._model.trees.oblique import Matrix, ObliqueTree

_blas = cache(ThreadpoolController)  # Finding the libraries takes longer than a small pass.


class TreeStep(Protocol):
    """A step fits the tree to targets. Pass your own as `TreeEmbedding(tree_step=...)`."""

    def __call__(
        self, tree: ObliqueTree, x: Matrix, z: np.ndarray, penalty: Penalty
    ) -> ObliqueTree:
        """Return a tree F whose `‖z − F(x)‖² + penalty(F)` is no higher. Leave `tree` as it is.

        Where `penalty.max_weights` is set, keep within it, and keep the nodes' numbers.
        """


def step_objective(tree: ObliqueTree, x: Matrix, z: np.ndarray, penalty: Penalty) -> float:
    """Return `‖z − F(x)‖² + penalty(F)`, where F is the tree."""
    return float(np.sum((z - tree.predict(x)) ** 2) + penalty.of_tree(tree))


@dataclass(frozen=True, kw_only=True)
class TAO:
    """This makes one pass from the root down. A level's nodes share no rows, so run in parallel."""

    newton_steps: int = 2
    n_jobs: int | None = None

    def __call__(
        self, tree: ObliqueTree, x: Matrix, z: np.ndarray, penalty: Penalty
    ) -> ObliqueTree:
        def improve(node: int, x: Matrix, rows: np.ndarray) -> Linear:
            if not tree.is_leaf(node):
                own = penalty.on_splits.at((node, slice(1)))
                return self._best_split(tree, node, x, z[rows], own)
            old = tree.weights[node], tree.bias[node]
            return fit_lasso(x, z[rows], old, penalty=penalty.at(node), steps=self.newton_steps)

        return fit_top_down(tree, x, improve, self.n_jobs)

    def _best_split(
        self, tree: ObliqueTree, node: int, x: Matrix, z: np.ndarray, penalty: Penalty
    ) -> Linear:
        left, right = (np.sum((z - tree.predict(x, c)) ** 2, axis=1) for c in tree.children[node])
        gain = left - right  # A row saves this much by going right.

        def cost(split: Linear) -> float:
            return penalty(split[0]) - gain[scores_of(x, split)[:, 0] > 0].sum()

        old = tree.weights[node, :1], tree.bias[node, :1]
        no_weights = np.zeros_like(old[0])
        candidates = [old, (no_weights, np.array([1.0])), (no_weights, np.array([-1.0]))]
        if gain.min() < 0 < gain.max():
            # The logistic loss only stands in for the cost, so its answer may be worse.
            candidates.append(fit_logistic(x, gain, old, penalty=penalty, steps=self.newton_steps))
        return min(candidates, key=cost)


def fit_top_down(
    tree: ObliqueTree,
    x: Matrix,
    fit_node: Callable[[int, Matrix, np.ndarray], Linear],
    n_jobs: int | None,
) -> ObliqueTree:
    """Copy `tree`, putting `fit_node(node, x[rows], rows)` at each node that some `rows` reach."""
    tree, reach = tree.copy(), {0: np.arange(x.shape[0])}

    def fit(node: int) -> None:
        rows = reach[node]
        own = x if node == 0 else x[rows]
        weights, bias = fit_node(node, own, rows)
        tree.weights[node, : len(bias)], tree.bias[node, : len(bias)] = weights, bias
        if not tree.is_leaf(node):
            right = scores_of(own, (weights, bias))[:, 0] > 0
            reach.update(zip(tree.children[node], (rows[~right], rows[right]), strict=True))

    workers = effective_n_jobs(n_jobs)
    # The solvers release the GIL. One BLAS thread a node keeps the cores from being oversubscribed.
    with _blas().limit(limits=1), ThreadPoolExecutor(workers) as pool:
        for level in tree.levels():
            nodes = [node for node in level if len(reach.get(node, ()))]
            list(pool.map(fit, nodes) if min(workers, len(nodes)) > 1 else map(fit, nodes))
    return tree

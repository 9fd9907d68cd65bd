"""Tree alternating optimisation: improve a tree of fixed shape, one node at a time."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tfcvae._embedding.penalty import Penalty
from tfcvae._embedding.sparse_fits import Linear, fit_lasso, fit_logistic, scores_of
from tfcvae._embedding.threads import in_parallel
from tfcvae._tree.oblique import ObliqueTree, Rows


class TreeStep(Protocol):
    """Fits the tree to targets. Pass your own as `TreeEmbedding(tree_step=...)`."""

    def __call__(self, tree: ObliqueTree, x: Rows, z: np.ndarray, penalty: Penalty) -> ObliqueTree:
        """Return a tree whose `‖z − F(x)‖² + penalty(F)` is no higher. Leave `tree` as it is."""


def step_objective(tree: ObliqueTree, x: Rows, z: np.ndarray, penalty: Penalty) -> float:
    """`‖z − F(x)‖² + penalty(F)`."""
    return float(np.sum((z - tree.predict(x)) ** 2) + penalty.of_tree(tree))


@dataclass(frozen=True, kw_only=True)
class TAO:
    """One pass from the root down. Nodes of one level share no rows, so they run in parallel."""

    newton_steps: int = 2
    n_jobs: int | None = None

    def __call__(self, tree: ObliqueTree, x: Rows, z: np.ndarray, penalty: Penalty) -> ObliqueTree:
        tree = tree.copy()
        reach = {0: np.arange(len(z))}

        def improve(node: int) -> None:
            rows = reach[node]
            own = x if node == 0 else x[rows]
            if tree.is_leaf(node):
                start = tree.weights[node], tree.bias[node]
                tree.weights[node], tree.bias[node] = fit_lasso(
                    own, z[rows], start, penalty=penalty, steps=self.newton_steps
                )
            else:
                split = self._best_split(tree, node, own, z[rows], penalty.on_splits)
                tree.weights[node, :1], tree.bias[node, :1] = split
                right = scores_of(own, split)[:, 0] > 0
                reach.update(zip(tree.children[node], (rows[~right], rows[right]), strict=True))

        for level in tree.levels():
            in_parallel(improve, [n for n in level if len(reach.get(n, ()))], self.n_jobs)
        return tree

    def _best_split(
        self, tree: ObliqueTree, node: int, x: Rows, z: np.ndarray, penalty: Penalty
    ) -> Linear:
        left, right = (np.sum((z - tree.predict(x, c)) ** 2, axis=1) for c in tree.children[node])
        gain = left - right  # what a row saves by going right

        def cost(split: Linear) -> float:
            return penalty(split[0]) - gain[scores_of(x, split)[:, 0] > 0].sum()

        old = tree.weights[node, :1], tree.bias[node, :1]
        no_weights = np.zeros_like(old[0])
        candidates = [old, (no_weights, np.array([1.0])), (no_weights, np.array([-1.0]))]
        if gain.min() < 0 < gain.max():
            # The logistic loss only stands in for the cost, so its answer may be worse.
            candidates.append(fit_logistic(x, gain, old, penalty=penalty, steps=self.newton_steps))
        return min(candidates, key=cost)

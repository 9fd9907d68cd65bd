"""The penalty is what a tree pays for its weights."""

from dataclasses import dataclass, replace

import numpy as np

from tfcvae._model.trees.oblique import Matrix, ObliqueTree

# A split's weights are on the logistic scale, several times the size of a leaf's.
_SPLIT_RIDGE = 0.03
# A bound does most of the penalties' work, and leaves them these shares of their strength.
_BOUNDED_L1, _BOUNDED_RIDGE = 0.1, 0.3


@dataclass(frozen=True, eq=False)
class Penalty:
    """The penalty is `l1·‖w‖₁ + ridge·‖w − VᵀVw‖²`, summed over weight vectors `w`.

    The rows of `V` are the principal axes in which neighbours were found. The map depends on a row
    through them alone, so weight outside their span can only memorise the training rows.

    With `max_weights`, no vector may have more non-zero weights than that. So sparse a vector lies
    far outside the axes however good it is, so the ridge is on its change from `anchor` instead.
    """

    l1: float
    ridge: float
    # This is V, whose shape is (components, features) and whose rows are orthonormal.
    axes: np.ndarray
    max_weights: int | None = None
    # This has the shape of the weights: a tree's, or after `at` a node's.
    anchor: np.ndarray | None = None

    def __call__(self, weights: np.ndarray) -> float:
        moved = self._moved(weights)
        outside = np.sum(moved**2) - np.sum((moved @ self.axes.T) ** 2)
        return float(self.l1 * np.abs(weights).sum() + self.ridge * outside)

    @property
    def on_splits(self) -> "Penalty":
        return replace(self, ridge=_SPLIT_RIDGE * self.ridge) if self.anchor is None else self

    def bounded(self, max_weights: int, start: ObliqueTree) -> "Penalty":
        """Return the penalty for trees that set out from `start`, which is within the bound."""
        l1, ridge = _BOUNDED_L1 * self.l1, _BOUNDED_RIDGE * self.ridge
        return Penalty(l1, ridge, self.axes, max_weights, start.weights)

    def at(self, index: int | slice | np.ndarray | tuple[int, slice]) -> "Penalty":
        """Return the penalty on `weights[index]`."""
        return self if self.anchor is None else replace(self, anchor=self.anchor[index])

    def of_tree(self, tree: ObliqueTree) -> float:
        groups = (self, tree.leaves), (self.on_splits, tree.splits)
        return sum(penalty.at(nodes)(tree.weights[nodes]) for penalty, nodes in groups)

    def times(self, factor: float) -> "Penalty":
        return replace(self, l1=factor * self.l1, ridge=factor * self.ridge)

    def tidied(self, tree: ObliqueTree, x: Matrix) -> ObliqueTree:
        """Prune dead branches, unless an anchor needs the nodes to keep their numbers."""
        return tree.pruned(x) if self.anchor is None else tree

    def on_columns(self, columns: np.ndarray) -> "Penalty":
        """Return the penalty on a node's weights in `columns`, which need no bound."""
        anchor = None if self.anchor is None else self.anchor[:, columns]
        return Penalty(self.l1, self.ridge, self.axes[:, columns], anchor=anchor)

    def _moved(self, weights: np.ndarray) -> np.ndarray:
        return weights if self.anchor is None else weights - self.anchor

    def ridge_gradient(self, weights: np.ndarray) -> np.ndarray:
        return self.ridge_hessian_times(self._moved(weights))

    def ridge_hessian_times(self, change: np.ndarray) -> np.ndarray:
        return 2 * self.ridge * (change - change @ self.axes.T @ self.axes)

    def ridge_hessian(self, columns: np.ndarray) -> np.ndarray:
        axes = self.axes[:, columns]
        return 2 * self.ridge * (np.eye(columns.size) - axes.T @ axes)

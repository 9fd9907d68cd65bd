"""What a tree pays for its weights."""

from dataclasses import dataclass, replace

import numpy as np

from tfcvae._tree.oblique import ObliqueTree

# A split's weights are on the logistic scale, several times the size of a leaf's.
_SPLIT_RIDGE = 0.03


@dataclass(frozen=True, eq=False)
class Penalty:
    """`l1·‖w‖₁ + ridge·‖w − VᵀVw‖²`, summed over weight vectors `w`.

    The rows of `V` are the principal axes in which neighbours were found. The map depends on a row
    through them alone, so weight outside their span can only memorise the training rows.
    """

    l1: float
    ridge: float
    axes: np.ndarray  # V: (components, features), orthonormal

    def __call__(self, weights: np.ndarray) -> float:
        outside = np.sum(weights**2) - np.sum((weights @ self.axes.T) ** 2)
        return float(self.l1 * np.abs(weights).sum() + self.ridge * outside)

    @property
    def on_splits(self) -> "Penalty":
        return replace(self, ridge=_SPLIT_RIDGE * self.ridge)

    def of_tree(self, tree: ObliqueTree) -> float:
        return self(tree.weights[tree.leaves]) + self.on_splits(tree.weights[tree.splits])

    def times(self, factor: float) -> "Penalty":
        return replace(self, l1=factor * self.l1, ridge=factor * self.ridge)

    def ridge_gradient(self, weights: np.ndarray) -> np.ndarray:
        return 2 * self.ridge * (weights - weights @ self.axes.T @ self.axes)

    def ridge_hessian(self, columns: np.ndarray) -> np.ndarray:
        axes = self.axes[:, columns]
        return 2 * self.ridge * (np.eye(columns.size) - axes.T @ axes)

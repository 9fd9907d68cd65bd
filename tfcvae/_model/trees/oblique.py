"""A sparse oblique tree with linear leaves is held as three flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

Matrix: TypeAlias = np.ndarray | sparse.csr_matrix  # (rows, features), of floats
_SCORES_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class ObliqueTree:
    """Node 0 is the root, and a node's children come after it.

    A split sends `x` right where `weights[node, 0] @ x + bias[node, 0] > 0`, and its other rows
    are zero. A leaf places `x` at `weights[node] @ x + bias[node]`.
    """

    children: np.ndarray  # (nodes, 2): left and right, or -1 in a leaf
    weights: np.ndarray  # (nodes, outputs, features)
    bias: np.ndarray  # (nodes, outputs)

    @property
    def leaves(self) -> np.ndarray:
        return np.flatnonzero(self.children[:, 0] < 0)

    @property
    def splits(self) -> np.ndarray:
        return np.flatnonzero(self.children[:, 0] >= 0)

    @property
    def depth(self) -> int:
        return len(list(self.levels())) - 1

    @property
    def nonzeros(self) -> int:
        return int(np.count_nonzero(self.weights))

    @property
    def split_weights(self) -> int:
        """Return the largest number of non-zero weights that any split has."""
        return int(np.count_nonzero(self.weights[self.splits, 0], axis=1).max(initial=0))

    def is_leaf(self, node: int) -> bool:
        return bool(self.children[node, 0] < 0)

    def levels(self, root: int = 0) -> Iterator[np.ndarray]:
        """Yield the nodes of each depth, from `root` down, left to right."""
        level = np.array([root])
        while level.size:
            yield level
            below = self.children[level].ravel()
            level = below[below >= 0]

    def subtree(self, root: int) -> np.ndarray:
        """Return `root` and every node under it, parents first."""
        return np.concatenate(list(self.levels(root)))

    def path(self, node: int) -> list[int]:
        """Return the nodes from the root to `node`."""
        parent = np.flatnonzero((self.children == node).any(axis=1))
        return [*self.path(int(parent[0])), int(node)] if parent.size else [int(node)]

    def apply(self, x: Matrix, root: int = 0) -> np.ndarray:
        """Return the leaf that each row reaches from `root`."""
        nodes = self.subtree(root)
        splits = nodes[self.children[nodes, 0] >= 0]
        reached = np.full(x.shape[0], root)
        if not splits.size:
            return reached
        column = np.zeros(len(self.children), int)
        column[splits] = np.arange(splits.size)
        # Leaves lead to themselves, so that all rows can take the same number of steps.
        onward = np.where(self.children < 0, np.arange(len(column))[:, None], self.children)
        weights = np.ascontiguousarray(self.weights[splits, 0].T, x.dtype)
        threshold = -self.bias[splits, 0].astype(x.dtype)
        steps = len(list(self.levels(root))) - 1
        # One product with every split is quicker than gathering each node's rows.
        size = _SCORES_AT_ONCE // splits.size
        for start in range(0, x.shape[0], size):
            batch = slice(start, start + size)
            right = ((x if size >= x.shape[0] else x[batch]) @ weights > threshold).view(np.uint8)
            rows = np.arange(len(right))
            for _ in range(steps):
                reached[batch] = onward[reached[batch], right[rows, column[reached[batch]]]]
        return reached

    def predict(self, x: Matrix, root: int = 0) -> np.ndarray:
        """Return where the leaves under `root` place each row."""
        return self.place(x, self.apply(x, root))

    def place(self, x: Matrix, reached: np.ndarray) -> np.ndarray:
        """Return where each row is placed by the leaf that it has `reached`."""
        z = self.bias[reached]
        order = np.argsort(reached, kind="stable")
        leaves, starts = np.unique(reached[order], return_index=True)
        for leaf, rows in zip(leaves, np.split(order, starts[1:]), strict=False):
            own = x if len(leaves) == 1 else x[rows]
            z[rows] += own @ self.weights[leaf].T.astype(x.dtype)
        return z

    def copy(self) -> "ObliqueTree":
        return ObliqueTree(self.children.copy(), self.weights.copy(), self.bias.copy())

    def pruned(self, x: Matrix) -> "ObliqueTree":
        """Return a tree that maps `x` alike, without the branches that none of its rows reaches."""
        live = np.bincount(self.apply(x), minlength=len(self.children)) > 0
        stand_in = np.arange(len(self.children))
        for node in self.splits[::-1]:
            alive = [child for child in self.children[node] if live[child]]
            live[node] = bool(alive)
            if len(alive) == 1:
                stand_in[node] = stand_in[alive[0]]
        children = np.where(self.children < 0, -1, stand_in[self.children])
        kept = ObliqueTree(children, self.weights, self.bias).subtree(stand_in[0])
        number = np.full(len(children) + 1, -1)  # The extra entry maps -1 to itself.
        number[kept] = np.arange(kept.size)
        return ObliqueTree(number[children[kept]], self.weights[kept], self.bias[kept])

    def __repr__(self) -> str:
        return (
            f"ObliqueTree(leaves={len(self.leaves)}, depth={self.depth}, nonzeros={self.nonzeros})"
        )

"""Initialise the tree by gradient descent on a soft one.

A hard tree grown greedily spends its leaves badly, and alternating optimisation can't move it far.
A soft tree sends every row down every path with some probability, so all splits and leaves settle
together. It sees only the principal scores, which makes it quick and hard to overfit.
"""

import numpy as np
from sklearn.cluster import KMeans

from tfcvae._model.trees.oblique import ObliqueTree

_BATCH = 256
_MOST_STEPS = 3000
_SPLIT_RATE, _LEAF_RATE = 0.02, 0.003
_SHARPENING = 3.0  # The splits' slope grows by this factor from start to end.
_TEMPERATURES = 0.7, 0.3  # Near 0, the loss is that expected of a hard tree.
_WIDTH = 0.2  # Errors beyond this share of the map's radius count less and less.
_JITTER = 0.45  # A row's added noise is this share of the distance between neighbours.


def fit_soft_tree(
    scores: np.ndarray, z: np.ndarray, *, depth: int, spacing: float, seed: int
) -> ObliqueTree:
    """Fit a complete tree, in heap order, that maps `scores` near `z`, which has radius 1."""
    rng = np.random.default_rng(seed)
    scale = scores.std()
    u = np.column_stack([scores / scale, np.ones(len(z))]).astype(np.float32)
    splits, leaves = _two_means_start(u, z, depth, seed)
    steps = int(np.clip(len(z) // 2, 50, _MOST_STEPS))
    move_splits, move_leaves = Adam(splits), Adam(leaves)
    for step in range(steps):
        done = step / steps
        rows = rng.integers(len(z), size=_BATCH)
        batch = u[rows]
        noise = rng.standard_normal((_BATCH, scores.shape[1]), np.float32)
        batch[:, :-1] += float(_JITTER * spacing / scale) * noise
        temperature = _TEMPERATURES[0] ** (1 - done) * _TEMPERATURES[1] ** done
        _, by_split, by_leaf = mixture_loss(
            splits * _SHARPENING**done, leaves, batch, z[rows].astype(np.float32), temperature
        )
        move_splits(by_split, _SPLIT_RATE * (1 - done))
        move_leaves(by_leaf, _LEAF_RATE * (1 - done))

    inner = len(splits)
    children = np.full((2 * inner + 1, 2), -1)
    children[:inner] = 2 * np.arange(inner)[:, None] + [1, 2]
    maps = np.zeros((len(children), *leaves.shape[1:]))
    maps[:inner, 0], maps[inner:] = _SHARPENING * splits, leaves
    return ObliqueTree(children, maps[..., :-1] / scale, maps[..., -1])


def mixture_loss(
    splits: np.ndarray, leaves: np.ndarray, u: np.ndarray, z: np.ndarray, temperature: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the loss of `mixture_gradients`, and its gradients by the weights.

    `splits` is (leaves − 1, inputs), `leaves` is (leaves, 2, inputs) and `u` is (rows, inputs).
    """
    error = (leaves.reshape(-1, u.shape[1]) @ u.T).reshape(len(leaves), 2, -1) - z.T
    loss, by_score, by_place = mixture_gradients(
        splits @ u.T, error, temperature=temperature, width=_WIDTH
    )
    return loss, by_score @ u, (by_place.reshape(-1, len(u)) @ u).reshape(leaves.shape)


def mixture_gradients(
    scores: np.ndarray, error: np.ndarray, *, temperature: float, width: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the soft tree's loss, and its gradients by both arrays.

    The loss is `−Σ_rows log Σ_leaves P(leaf)·(width² + error²)^−T / T`. P(leaf) is the probability
    that the row reaches the leaf, error is the distance from the leaf's place for the row to its
    target, and T is the temperature.

    The splits' `scores` are (leaves − 1, rows), and the leaves' `error` is (leaves, 2, rows).
    """
    depth, rows = len(error).bit_length() - 1, error.shape[2]
    right = 0.5 + 0.4999 * np.tanh(scores / 2)  # This sigmoid never reaches 0 or 1.
    reach = np.ones((1, rows), error.dtype)
    for level in range(depth):
        turn = reach * right[2**level - 1 : 2 ** (level + 1) - 1]
        reach = np.stack([reach - turn, turn], axis=1).reshape(-1, rows)
    cost = width**2 + np.sum(error**2, axis=1)
    # The floor avoids denormal numbers, which are slow.
    share = reach * np.exp(-temperature * np.log(cost)) + 1e-20
    total = share.sum(axis=0)
    share /= total

    by_error = (2 * share / cost)[:, None] * error
    by_score = np.empty_like(right)
    for level in reversed(range(depth)):
        nodes = slice(2**level - 1, 2 ** (level + 1) - 1)
        went_right, share = share[1::2], share[::2] + share[1::2]
        by_score[nodes] = (share * right[nodes] - went_right) / temperature
    return -np.log(total).sum() / temperature, by_score, by_error


def _two_means_start(
    u: np.ndarray, z: np.ndarray, depth: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Halve the map again and again, and imitate each cut by least squares. Leaves are constant."""
    splits = np.zeros((2**depth - 1, u.shape[1]), np.float32)
    reach = [np.arange(len(z))]
    for node, weights in enumerate(splits):
        rows = reach[node]
        side = 2.0 * KMeans(2, random_state=seed).fit_predict(z[rows]) - 1
        gram = (u[rows].T @ u[rows]).astype(np.float64) + 10 * np.eye(u.shape[1])
        weights[:] = 2 * np.linalg.solve(gram, side @ u[rows])
        right = u[rows] @ weights > 0
        reach += [half if len(half) > 1 else rows for half in (rows[~right], rows[right])]
    leaves = np.zeros((2**depth, 2, u.shape[1]), np.float32)
    leaves[..., -1] = [z[rows].mean(axis=0) for rows in reach[len(splits) :]]
    return splits, leaves


class Adam:
    """This optimiser moves one array in place."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.mean, self.square = np.zeros_like(values), np.zeros_like(values)
        self.steps = 0

    def __call__(self, gradient: np.ndarray, rate: float | np.ndarray) -> None:
        self.steps += 1
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.01 * (gradient**2 + 1e-12 - self.square)
        self.values -= rate * self.mean / (np.sqrt(self.square / (1 - 0.99**self.steps)) + 1e-4)

"""Bring every split and leaf axis under a bound on its weights, by pruning while training.

Cutting a dense tree's small weights, or raising its L1 penalty, costs much of its accuracy. Here
the routing is soft, so that as weights go, the others and the other nodes take over their work.
"""

import numpy as np
from scipy import sparse

from tfcvae._embedding.copies import Copies
from tfcvae._embedding.fits.soft_tree import Adam, mixture_gradients
from tfcvae._model.trees.oblique import Matrix, ObliqueTree

_FEWEST_STEPS, _MOST_STEPS = 200, 8000
_WARM_UP = 50  # The rate rises over this many steps.
_PRUNING = 0.05, 0.6  # Pruning starts and ends at these shares of the steps.
_PRUNE_EVERY = 20  # This counts steps.
_SPLIT_RATE, _LEAF_RATE = 0.15, 0.008
_BIAS_RATE = 0.2  # This is a share of the weights' rate.
_SOFTENING = 0.2  # The splits start with this share of the dense tree's slope.
_SHARPENING = 2.0  # Their slope grows by this factor from start to end.
_TEMPERATURE, _WIDTH = 1.0, 0.39
_MOST_COLUMNS = 4096


def candidates(tree: ObliqueTree, spread: np.ndarray, most: int) -> np.ndarray:
    """Return the columns that may get a weight: in wide rows, those that `tree` leans on most."""
    use = spread * np.sqrt(np.einsum("nof,nof->f", tree.weights, tree.weights))
    best = np.argsort(-use, kind="stable")[: max(_MOST_COLUMNS, 2 * most)]
    return np.sort(best[use[best] > 0])


def steps_for(rows: int) -> int:
    return int(np.clip(rows // 2, _FEWEST_STEPS, _MOST_STEPS))


def thin(tree: ObliqueTree, copies: Copies, *, most: int, steps: int) -> ObliqueTree:
    """Fit a tree that places the `copies` well, with at most `most` weights a split or leaf axis.

    `tree` is complete and in heap order. Both trees take rows less their mean.
    """
    inner, columns = len(tree.splits), tree.weights.shape[2]
    mean = copies.mean.astype(np.float32)
    weights, bias = (
        np.concatenate([_SOFTENING * array[:inner, 0], *array[inner:]], dtype=np.float32)
        for array in (tree.weights, tree.bias)
    )
    is_split = np.arange(len(bias)) < inner
    rates = np.where(is_split, _SPLIT_RATE, _LEAF_RATE).astype(np.float32)
    move_weights, move_bias, kept = Adam(weights), Adam(bias), np.ones(weights.shape, bool)
    for step, (u, z) in zip(range(steps), copies.batches, strict=False):
        done = step / steps
        scores = _times(weights, u) + (bias - weights @ mean)[:, None]
        _, by_score, by_place = mixture_gradients(
            scores[:inner] * _SHARPENING**done,
            scores[inner:].reshape(-1, 2, len(z)) - z.T,
            temperature=_TEMPERATURE,
            width=_WIDTH,
        )
        gradient = np.vstack([by_score, by_place.reshape(-1, len(z))])
        total = gradient.sum(axis=1)
        rate = rates * min((step + 1) / _WARM_UP, 1, 2 * (1 - done))
        move_weights(gradient @ u - np.outer(total, mean), rate[:, None])
        move_bias(total, _BIAS_RATE * rate)
        if step % _PRUNE_EVERY == 0 and kept[0].sum() > (room := allowance(done, columns, most)):
            # This estimates how much the loss would rise without a weight, if the squared gradient
            # is its curvature.
            worth = np.where(kept, weights**2 * move_weights.square, -1)
            np.put_along_axis(kept, np.argpartition(-worth, room)[:, room:], False, axis=1)
        weights *= kept

    thinned = tree.copy()
    for array, values in (thinned.weights, weights), (thinned.bias, bias):
        array[:inner, 0] = _SHARPENING * values[:inner]
        array[inner:] = values[inner:].reshape(array[inner:].shape)
    return thinned


def allowance(done: float, columns: int, most: int) -> int:
    """Return how many weights a vector may keep.

    The cubic cuts fast at first, and gently at last.
    """
    first, last = _PRUNING
    left = np.clip((last - done) / (last - first), 0, 1)
    return int(most + (columns - most) * left**3)


def _times(weights: np.ndarray, u: Matrix) -> np.ndarray:
    return np.ascontiguousarray((u @ weights.T).T) if sparse.issparse(u) else weights @ u.T

"""Turn a posterior over codes into probabilities, in NumPy.

The Keras model and the served graph compute the same in TensorFlow.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import log_ndtr, softmax

from tfcvae._model.trees.axis import Tree
from tfcvae._model.trees.calibration import DEEP_TAIL, LEAST_MASS, NO_LEAF, calibrated_logits
from tfcvae._model.trees.cutoff import Cutoff

_FARTHEST_OFFSET = 12.0  # Beyond it, the probabilities have met their floor.


@dataclass(frozen=True, eq=False)
class Head:
    """A head is the tree with its calibration.

    `mean` and `scale` are the Gaussian posteriors' means and standard deviations,
    (rows, latent_dim).
    """

    tree: Tree
    calibration: tuple[float, float]  # sharpness and power

    def leaf_log_mass(self, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Return `log P(leaf)`, the log of the posterior's mass in each box, (rows, leaves)."""
        dim, lower, upper, box_sides = self._sides
        mean, scale = mean[:, dim].astype(float), scale[:, dim]
        return interval_log_mass((lower - mean) / scale, (upper - mean) / scale) @ box_sides

    @cached_property
    def _sides(self) -> tuple[np.ndarray, ...]:
        """Return the tree's sides, but only those that bound some leaf's box."""
        used = self.tree.box_sides.any(axis=1)
        return *(each[used] for each in self.tree.sides), self.tree.box_sides[used].astype(float)

    def log_integral(self, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Return the log of the paper's `P(y)`, each class's uncalibrated mass, (rows, classes)."""
        return self._in_classes(self.leaf_log_mass(mean, scale))

    def _in_classes(self, in_leaves: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(np.exp(in_leaves) @ self.tree.value[self.tree.leaves], LEAST_MASS))

    def probabilities(self, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Return float32 (rows, classes). Before any cut-off, the mean's leaf has the largest."""
        logits = calibrated_logits(self.log_integral(mean, scale), *self.calibration)
        values = softmax(logits, axis=1).astype(np.float32)
        labels = self._uncut.predict(mean)
        if self.tree.cutoff and self.tree.cutoff.swaps:
            values = np.where((values.argmax(axis=1) == labels)[:, None], values, values[:, ::-1])
        return with_leaf_ahead(values, labels)

    @cached_property
    def _uncut(self) -> Tree:
        return replace(self.tree, cutoff=None) if self.tree.cutoff else self.tree

    def leaves(self, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Return each row's leaf as a node id. A cut-off picks the nearest leaf of its class."""
        tree, cutoff = self.tree, self.tree.cutoff
        if cutoff is None:
            return tree.apply(mean)
        is_positive = cutoff.is_passed(self.probabilities(mean, scale))
        is_open = is_positive[:, None] == (tree.label[tree.leaves] == cutoff.positive)
        return tree.leaves[np.where(is_open, tree.wrong_turns(mean), np.inf).argmin(axis=1)]

    def labels(self, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return self.tree.label[self.leaves(mean, scale)]

    def threshold_for(self, node: int, mean: np.ndarray, scale: np.ndarray) -> float:
        """Return the threshold of `node`'s parent as one row met it, after any cut-off."""
        tree, split = self.tree, self.tree.parent[node]
        threshold, dim = float(tree.threshold[split]), tree.dim[split]
        if tree.cutoff is None:
            return threshold
        threshold += tree.cutoff.offset * float(scale[dim]) * (split == 0)
        # In a cart tree, the splits that stand in a row's way yield just enough to let it pass.
        if node == tree.left[split]:
            return float(max(threshold, mean[dim]))
        return float(min(threshold, np.nextafter(float(mean[dim]), -np.inf)))

    def cut(self, positive: int, probability: float, usual_scale: np.ndarray) -> Self:
        """Return the head with a cut-off in place of any other.

        `usual_scale` is a typical posterior's standard deviation, (latent_dim,).
        """
        from scipy.optimize import brentq  # `predict` shouldn't wait for this import.

        tree, cutoff = self.tree, Cutoff(positive, probability, swaps=False)

        def excess(offset: float) -> float:
            mean = np.full((1, len(usual_scale)), float(tree.threshold[0]) + offset)
            odds = self.log_odds(mean, np.ones_like(mean), positive)
            return float(odds[0] - cutoff.log_odds(positive))

        if tree.root_parts_classes:
            ends = -_FARTHEST_OFFSET, _FARTHEST_OFFSET
            if excess(ends[0]) * excess(ends[1]) < 0:
                offset = round(brentq(excess, *ends, xtol=1e-14), 13)
            else:
                offset = min(ends, key=lambda end: abs(excess(end)))
            cutoff = replace(cutoff, offset=offset, scale=float(usual_scale[tree.dim[0]]))
        return replace(self, tree=replace(tree, cutoff=cutoff))

    def logits(self, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Return the calibrated logits, continued into the tails where probabilities level off.

        Without that, nothing would seem to matter to a very confident prediction.
        """
        in_leaves = self.leaf_log_mass(mean, scale)
        in_classes = self._in_classes(in_leaves)
        likeliest_leaf = np.full_like(in_classes, NO_LEAF)
        for label, masses in zip(self.tree.label[self.tree.leaves], in_leaves.T, strict=True):
            np.maximum(likeliest_leaf[:, label], masses, out=likeliest_leaf[:, label])
        tail = np.minimum(likeliest_leaf, DEEP_TAIL)
        logs = np.where(in_classes > DEEP_TAIL, in_classes, tail)
        return calibrated_logits(logs, *self.calibration)

    def log_odds(self, mean: np.ndarray, scale: np.ndarray, labels: np.ndarray | int) -> np.ndarray:
        """Return the log odds of each row's label against all other classes, (rows,)."""
        logits, rows = self.logits(mean, scale), np.arange(len(mean))
        own = logits[rows, labels]
        logits[rows, labels] = -np.inf
        return own - np.logaddexp.reduce(logits, axis=1)


def with_leaf_ahead(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Where a class is likelier than the leaf's in `labels`, give both the mean of the two.

    A third class that lies above that mean joins it, and so on. This is the least change that makes
    the leaf's class the likeliest, and the shared value is the largest of those running means.
    """
    rows, others = np.arange(len(labels)), probabilities.copy()
    own = probabilities[rows, labels]
    others[rows, labels] = 0
    behind = np.flatnonzero(others.max(axis=1) > own)
    totals = own[behind, None] + np.sort(others[behind])[:, ::-1].cumsum(axis=1)
    own[behind] = (totals / np.arange(2, others.shape[1] + 2)).max(axis=1)
    # The others stay strictly below it, so that `argmax` can't break a tie the other way.
    others = np.minimum(others, own[:, None] * np.float32(1 - 1e-6))
    others[rows, labels] = own
    return others


def interval_log_mass(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Return `log(Φ(upper) − Φ(lower))`, where Φ is the standard normal distribution function.

    Φ loses its precision in the upper tail, so an interval there is mirrored.
    """
    mirrored = lower > -upper
    near = log_ndtr(np.where(mirrored, -lower, upper))
    far = log_ndtr(np.where(mirrored, -upper, lower))
    return near + np.log(-np.expm1(np.minimum(far - near, -1e-7)))

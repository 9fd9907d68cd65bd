"""From a posterior to probabilities, in NumPy. The Keras model and the served graph are twins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, softmax

from tfcvae._tree.axis import Tree
from tfcvae._tree.calibration import DEEP_TAIL, LEAST_MASS, NO_LEAF, calibrated_logits


@dataclass(frozen=True, eq=False)
class Head:
    """The tree and its calibration. `mean` and `scale` are (rows, latent_dim) throughout."""

    tree: Tree
    calibration: tuple[float, float]  # sharpness and power

    def leaf_log_mass(self, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """(rows, leaves): `log P(leaf)`, the posterior's mass in each leaf's box."""
        dim, lower, upper, box_sides = self._sides
        mean, scale = mean[:, dim].astype(float), scale[:, dim]
        return interval_log_mass((lower - mean) / scale, (upper - mean) / scale) @ box_sides

    @cached_property
    def _sides(self) -> tuple[np.ndarray, ...]:
        """Only the sides that bound some leaf's box."""
        used = self.tree.box_sides.any(axis=1)
        return *(each[used] for each in self.tree.sides), self.tree.box_sides[used].astype(float)

    def log_integral(self, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """(rows, classes): the log of the paper's `P(y)`."""
        return self._in_classes(self.leaf_log_mass(mean, scale))

    def _in_classes(self, in_leaves: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(np.exp(in_leaves) @ self.tree.value[self.tree.leaves], LEAST_MASS))

    def probabilities(self, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """float32 (rows, classes). The largest is that of the leaf that the mean reaches."""
        logits = calibrated_logits(self.log_integral(mean, scale), *self.calibration)
        values = softmax(logits, axis=1).astype(np.float32)
        rows, at_leaf, at_top = np.arange(len(mean)), self.tree.predict(mean), values.argmax(axis=1)
        top = values[rows, at_top]
        values[rows, at_top] = values[rows, at_leaf]
        # The others stay strictly below the top, so that `argmax` can't break a tie the other way.
        values = np.minimum(values, top[:, None] * np.float32(1 - 1e-6))
        values[rows, at_leaf] = top
        return values

    def logits(self, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """The calibrated logits, continued into the tails where the probabilities level off.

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
        """(rows,): of each row's label against all other classes."""
        logits, rows = self.logits(mean, scale), np.arange(len(mean))
        own = logits[rows, labels]
        logits[rows, labels] = -np.inf
        return own - np.logaddexp.reduce(logits, axis=1)


def interval_log_mass(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """`log(Φ(upper) − Φ(lower))`. Φ loses everything in the upper tail, so that is mirrored."""
    mirrored = lower > -upper
    near = log_ndtr(np.where(mirrored, -lower, upper))
    far = log_ndtr(np.where(mirrored, -upper, lower))
    return near + np.log(-np.expm1(np.minimum(far - near, -1e-7)))

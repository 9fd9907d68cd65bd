"""Redraw real images with the decoder's second stage, a flow that is conditioned on a node.

At a time t, an image x with noise ε is `(1 − t)·x + t·ε`. The flow gives the velocity `ε − x`, so a
step against it takes noise away. To redraw an image is to step up to some time under its own node,
and then back down under another.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import expit, logit

from tfcvae._model.trees.axis import Tree

if TYPE_CHECKING:
    from tfcvae._model.litert_graph import LiteRTGraph

# Training draws each time's log odds from a Gaussian with this standard deviation.
TIME_SPREAD = 1.4
_FIRST_TIME, _LAST_TIME, _STEPS = 0.06, 0.985, 8
# Each unit of push may add this share of the velocity's length. More would draw garbage.
_LENGTH_A_PUSH = 1 / 16
# A step up looks this far ahead. At 1 the steps down retrace it, and what is erased leaves a ghost.
_LOOK_AHEAD = 0.5
TIMES_OF_THE_LOSS = (0.2, 0.6)
_ROWS_A_CALL = 8  # Small batches stay in a processor's cache.


@dataclass(frozen=True)
class Attempt:
    """This says how far an image is changed."""

    reach: float  # the time up to which it is dissolved in noise
    push: float  # how far the target is exaggerated against its rivals; 1 is not at all
    is_fresh: bool = False  # whether new noise replaces the image's own, which keeps its detail


def node_shares(tree: Tree) -> np.ndarray:
    """Return each node as the flow takes it: its classes, in equal shares, (nodes, classes)."""
    holds = tree.below @ np.eye(tree.num_classes)[tree.label[tree.leaves]] > 0
    return (holds / holds.sum(axis=1, keepdims=True)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Redrawer:
    """Images are 8-bit, (rows, height, width, channels). Nodes are rows of `node_shares`."""

    content: np.ndarray  # the bytes of a LiteRT graph, from a noisy image, its time and its node
    mean: np.ndarray  # The flow's images have lost this one, and are in multiples of `unit`.
    unit: np.ndarray
    usual_losses: np.ndarray  # (classes, 2, times): the least and the most of real images' `losses`

    def redrawn(
        self,
        images: np.ndarray,
        own: np.ndarray,
        target: np.ndarray,
        parent: np.ndarray,
        attempt: Attempt,
        strength: np.ndarray | float = 1.0,
    ) -> np.ndarray:
        """Redraw images of their `own` nodes as `target`, pushed away from its ancestor `parent`.

        A `strength` between 0 and 1 goes only a part of the way, for the frames of a traversal.
        """
        x, times = self._standard(images), _times(attempt.reach)
        share = np.float32(np.broadcast_to(strength, len(x))).reshape(-1, 1, 1, 1)
        is_partial = bool((share < 1).any())
        noisy = self._dissolved(x, times, own) if is_partial or not attempt.is_fresh else x
        if attempt.is_fresh:
            kept, angle = (1 - times[-1]) * x, share * np.float32(np.pi / 2)
            fresh = times[-1] * _noise_for(images, attempt)
            noisy = kept + np.cos(angle) * (noisy - kept) + np.sin(angle) * fresh
        for now, earlier in pairwise(times[::-1]):
            velocity = self._pushed(noisy, now, target, parent, attempt.push)
            if is_partial:
                velocity += (1 - share) * (self._velocity(noisy, now, own) - velocity)
            noisy += (earlier - now) * velocity
        last = times[0]
        if attempt.is_fresh:  # The last of the new noise goes, whereas an image's own grain stays.
            noisy -= share * last * (noisy + (1 - last) * self._velocity(noisy, last, target))
        return self._pixels(noisy / (1 - last))

    def _dissolved(self, x: np.ndarray, times: list[float], nodes: np.ndarray) -> np.ndarray:
        """Find noisy images from which the steps down lead back to about `x`."""
        noisy, velocity = (1 - times[0]) * x, np.zeros_like(x)
        for now, later in pairwise(times):
            velocity = self._velocity(noisy + _LOOK_AHEAD * (later - now) * velocity, later, nodes)
            noisy += (later - now) * velocity
        return noisy

    def samples(self, nodes: np.ndarray, seed: int = 0) -> np.ndarray:
        """Draw new images from noise alone."""
        noisy = np.random.default_rng(seed).standard_normal((len(nodes), *self.mean.shape), "f")
        root = np.full_like(nodes, 1 / nodes.shape[1])
        for now, earlier in pairwise([*_times(_LAST_TIME, 2 * _STEPS)[::-1], 0.0]):
            noisy += (earlier - now) * self._pushed(noisy, now, nodes, root, 2)
        return self._pixels(noisy)

    def losses(self, images: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the log of the flow's loss on each image, at a few times, (rows, times)."""
        x, nodes = self._standard(images), np.eye(len(self.usual_losses), dtype="f")[labels]
        noise = np.random.default_rng(0).standard_normal(self.mean.shape, "f")
        errors = (
            self._velocity((1 - t) * x + t * noise, t, nodes) - (noise - x)
            for t in TIMES_OF_THE_LOSS
        )
        return np.log(np.stack([np.square(each).mean(axis=(1, 2, 3)) for each in errors], axis=1))

    def looks_real(self, images: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Say whether the flow finds each image about as hard as real ones of its class.

        Speckle and garbage are harder, and a blur is easier.
        """
        losses, (least, most) = (
            self.losses(images, labels),
            self.usual_losses[labels].swapaxes(0, 1),
        )
        return ((least <= losses) & (losses <= most)).all(axis=1)

    def _pushed(
        self, noisy: np.ndarray, t: float, target: np.ndarray, parent: np.ndarray, push: float
    ) -> np.ndarray:
        velocity = self._velocity(noisy, t, target)
        away = (push - 1) * (velocity - self._velocity(noisy, t, parent))
        longest = _LENGTH_A_PUSH * push * _lengths(velocity)
        return velocity + away * np.minimum(1, longest / _lengths(away))

    def _velocity(self, noisy: np.ndarray, t: float, nodes: np.ndarray) -> np.ndarray:
        given = np.hstack([noisy.reshape(len(noisy), -1), np.full((len(noisy), 1), t, "f"), nodes])
        pieces = np.split(given, range(_ROWS_A_CALL, len(given), _ROWS_A_CALL))
        return np.concatenate([*map(self._graph, pieces)]).reshape(noisy.shape)

    def _standard(self, images: np.ndarray) -> np.ndarray:
        return (images.reshape(-1, *self.mean.shape) / np.float32(255) - self.mean) / self.unit

    def _pixels(self, x: np.ndarray) -> np.ndarray:
        return np.round(255 * (x * self.unit + self.mean).clip(0, 1)).astype(np.uint8)

    @cached_property
    def _graph(self) -> "LiteRTGraph":
        from tfcvae._model.litert_graph import LiteRTGraph

        return LiteRTGraph(self.content)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"flow_{each.name}": getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self | None:
        names = [f"flow_{each.name}" for each in fields(cls)]
        return cls(*(arrays[name] for name in names)) if names[0] in arrays else None


def _times(reach: float, steps: int = _STEPS) -> list[float]:
    """Space times evenly in their log odds, as training does."""
    return expit(np.linspace(logit(_FIRST_TIME), logit(reach), steps + 1)).tolist()


def _noise_for(images: np.ndarray, attempt: Attempt) -> np.ndarray:
    """Seed each image's noise by its pixels, so that it doesn't depend on the other rows."""
    way = round(1000 * attempt.reach + attempt.push)
    randoms = (np.random.default_rng([zlib.crc32(image.tobytes()), way]) for image in images)
    return np.stack([random.standard_normal(images.shape[1:], "f") for random in randoms])


def _lengths(images: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(images).sum(axis=(1, 2, 3), keepdims=True)) + 1e-12

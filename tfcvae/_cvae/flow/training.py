"""Train the flow on a fitted model's images, in a way that can be stopped and resumed."""

import math
from collections.abc import Callable, Mapping

import keras
import numpy as np

from tfcvae._batches import RowArray, dense
from tfcvae._cvae.flow.model import Flow
from tfcvae._cvae.flow.unet import stride_for
from tfcvae._cvae.model.core import BaseCVAE
from tfcvae._errors import InputError, TrainingError
from tfcvae._keras.devices import has_gpu
from tfcvae._keras.state import stored
from tfcvae._model.redrawing import Redrawer, node_shares
from tfcvae._model.trees.hierarchy import has_a_leaf_a_class

_LEARNING_RATE, _WARM_UP_SHARE = 4e-3, 0.03
_CELLS_A_BATCH = 2**13  # of the network's first level
_STEPS_A_CHECKPOINT = 100
_ROWS_OF_THE_SPECTRUM, _ROWS_OF_THE_LOSSES = 512, 64
_WIDENING, _LEAST_MARGIN = 0.25, 0.1


def check_drawable(model: BaseCVAE) -> None:
    shape = model.row_shape or ()
    if len(shape) < 2 or shape[2:] not in ((), (1,), (3,)) or model.likelihood.support != (0, 1):
        raise InputError(f"Only grey or colour images can be redrawn. These have shape {shape}.")
    if not has_a_leaf_a_class(model.tree):
        raise InputError("Redrawing needs a tree with one leaf a class, as the default one has.")


class FlowTraining:
    """Each step's batch and noise follow from the seed and the step's number alone."""

    def __init__(self, model: BaseCVAE, x: RowArray, labels: np.ndarray, steps: int) -> None:
        """`labels` has -1 for a row with none, which trains the root."""
        self.steps, self._tree, self._x, self._labels = steps, model.tree, x, labels
        self._flips, self._turns, tree, seed = model.flip, model.turn, model.tree, model.seed
        self._scaled = model.scaled
        self._shape = (x.shape[1], x.shape[2], math.prod(x.shape[3:]))
        self.flow = Flow(self._shape, tree.num_classes, seed)
        some = np.random.default_rng(seed).permutation(len(labels))[:_ROWS_OF_THE_SPECTRUM]
        self.flow.spectrum.adapt(self._images(np.sort(some)))
        warm_up = math.ceil(_WARM_UP_SHARE * steps)
        rate = keras.optimizers.schedules.CosineDecay(
            _LEARNING_RATE / 10,
            steps - warm_up + 1,
            0.02,
            warmup_target=_LEARNING_RATE,
            warmup_steps=warm_up,
        )
        optimizer = keras.optimizers.Muon(
            rate, weight_decay=None, adam_weight_decay=None, momentum=0.9
        )
        self.flow.compile(optimizer, jit_compile=has_gpu())
        optimizer.build(self.flow.trainable_variables)

    @property
    def done(self) -> int:
        return int(self.flow.optimizer.iterations.numpy())

    def run(
        self,
        *,
        on_progress: Callable[[int], None] = lambda done: None,
        on_checkpoint: Callable[["FlowTraining"], None] = lambda training: None,
    ) -> Flow:
        """Take the remaining steps, and return the flow without its optimizer."""
        for step in range(self.done, self.steps):
            loss = self.flow.train_on_batch(*self._batch(step))
            if not np.isfinite(loss):
                raise TrainingError(
                    f"The drawing stage's loss stopped being finite at step {step}."
                )
            on_progress(step + 1)
            if (step + 1) % _STEPS_A_CHECKPOINT == 0 or step + 1 == self.steps:
                on_checkpoint(self)
        flow = Flow.from_config(self.flow.get_config())
        flow.set_weights(self.flow.get_weights())
        flow.usual_losses.assign(self._usual_losses(flow.redrawer()))
        return flow

    def _usual_losses(self, redrawer: Redrawer) -> np.ndarray:
        """Return the range of each class's losses, widened, since it comes from a few images."""
        bounds = np.full_like(redrawer.usual_losses, np.inf) * np.array([[-1], [1]], np.float32)
        order = np.random.default_rng(0).permutation(len(self._labels))
        for label in np.unique(self._labels[self._labels >= 0]):
            rows = np.sort(order[self._labels[order] == label][:_ROWS_OF_THE_LOSSES])
            losses = redrawer.losses(255 * self._images(rows), np.full(len(rows), label))
            margin = np.maximum(_WIDENING * np.ptp(losses, axis=0), _LEAST_MARGIN)
            bounds[label] = losses.min(axis=0) - margin, losses.max(axis=0) + margin
        return bounds

    def _images(self, rows: np.ndarray) -> np.ndarray:
        return self._scaled(dense(self._x[rows])).numpy().reshape(-1, *self._shape).copy()

    def _batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Draw images, each with its leaf half of the time, or else one of the leaf's ancestors."""
        random, tree = np.random.default_rng([self.flow.seed, step]), self._tree
        cells = math.prod(self._shape[:2]) / stride_for(self._shape) ** 2
        size = int(np.clip(_CELLS_A_BATCH / cells, 16, 48))
        # A rare class is drawn more often than its share, or the flow would never learn it.
        weights = 1 / np.sqrt(np.bincount(self._labels + 1)[self._labels + 1])
        rows = random.choice(len(weights), size, p=weights / weights.sum())
        images, nodes = self._images(rows), np.zeros(size, int)
        for image, way in zip(images, random.integers(8, size=size), strict=True):
            mirrored = image[:, ::-1] if self._flips and way >= 4 else image
            image[:] = np.rot90(mirrored, way * self._turns).copy()
        for at, label in enumerate(self._labels[rows]):
            for leaf in tree.leaves[tree.label[tree.leaves] == label][:1]:
                nodes[at] = leaf if random.random() < 0.5 else random.choice(tree.path(leaf)[:-1])
        return images, node_shares(tree)[nodes]

    @property
    def _variables(self) -> list[keras.Variable]:
        return [*self.flow.weights, *self.flow.optimizer.variables]

    def snapshot(self) -> dict[str, np.ndarray]:
        arrays = {f"variable_{i}": variable.numpy() for i, variable in enumerate(self._variables)}
        return {**arrays, "steps": np.array(self.steps)}

    def restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        """Go on from a snapshot, unless it is of a training with another length."""
        for i, variable in enumerate(self._variables if snapshot["steps"] == self.steps else ()):
            variable.assign(stored(snapshot, f"variable_{i}", variable.shape))

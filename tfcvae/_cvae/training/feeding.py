"""Turn whatever `fit` is given into checked batches for Keras, and a sample for the refit."""

import itertools
import math
import types
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tfcvae._batches import RowArray, chunks, dense
from tfcvae._cvae.model.inputs import (
    InputSpec,
    Rows,
    as_rows,
    checked_labels,
    checked_weights,
    integer_labels,
    is_array,
)
from tfcvae._cvae.training.sample import Sample, Sampler
from tfcvae._cvae.unlabelled.pseudo_labels import PseudoLabeller
from tfcvae._errors import InputError, notice

# The sample of a long stream is drawn from its start, which is this many times the sample's size.
_STREAM_FACTOR = 20
_NUMBERS_A_CALL = 2**21
# Nothing is learned from these batches, so they are as large as is quick.
INFERENCE_BATCH_SIZE = 256

Batch: TypeAlias = tuple[tf.Tensor, ...]  # x, y, and perhaps weights
Batches: TypeAlias = Iterable[object]  # a `tf.data.Dataset`, a `PyDataset` or a generator


@dataclass(frozen=True)
class Arrays:
    """These are rows that have passed the model's checks."""

    x: RowArray
    y: np.ndarray  # as given, for the user's own metrics
    labels: np.ndarray
    weights: np.ndarray

    @classmethod
    def checked(
        cls, x: Rows, y: ArrayLike | None, weights: ArrayLike | None, spec: InputSpec
    ) -> Self:
        x = as_rows(x)
        labels = checked_labels(y, x.shape[0], spec.num_classes)
        weights = checked_weights(weights, x.shape[0])
        for batch in chunks(x):
            spec.check(batch)
        y = np.asarray(y)
        return cls(x, y.astype(np.float32) if y.shape[1:] > (1,) else labels, labels, weights)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.x[rows], self.y[rows], self.labels[rows], self.weights[rows])

    def weighted(self, class_weights: np.ndarray) -> Self:
        return replace(self, weights=self.weights * class_weights[self.labels])

    def split(self, fraction: float) -> tuple[Self, Self]:
        """Hold out the last rows, as Keras does, or each class's last if the labels are sorted."""
        rows = len(self.labels)
        is_held = np.arange(rows) >= math.floor(rows * (1 - fraction))
        if is_held.all() or not is_held.any():
            raise InputError(f"validation_split={fraction} leaves one side of {rows} rows empty.")
        members = [np.flatnonzero(self.labels == label) for label in np.unique(self.labels)]
        if any(is_held[each].mean() > min(2 * fraction + 0.1, 0.99) for each in members):
            notice("The last rows are mostly of a few classes, so each class gives its last ones.")
            for each in members:
                is_held[each] = np.arange(len(each)) >= max(1, round(len(each) * (1 - fraction)))
        return self.take(np.flatnonzero(~is_held)), self.take(np.flatnonzero(is_held))

    def as_batch(self) -> Batch:
        return tuple(map(tf.constant, (dense(self.x[:]), self.y, self.weights)))

    def in_order(self, batch_size: int | None) -> tf.data.Dataset:
        rows, batch_size = np.arange(len(self.labels)), batch_size or INFERENCE_BATCH_SIZE
        if len(rows) <= batch_size:  # One batch starts each epoch far sooner than a generator.
            whole = tf.data.Dataset.from_tensor_slices(self.as_batch())
            return _fed(whole.batch(len(rows)), 1)
        batches = np.split(rows, rows[batch_size::batch_size])
        return _fed(self._gathered(lambda: batches, (None,), None), len(batches))

    def for_training(
        self,
        batch_size: int,
        seed: Callable[[], int | list[int]] | None,
        labeller: PseudoLabeller | None = None,
    ) -> tf.data.Dataset:
        """Return training batches, shuffled by `seed()` at each pass if it is given.

        The first rows fill up the last batch, since a second shape would cost a second compilation.
        """
        rows = len(self.labels)
        size = min(batch_size, rows)
        steps = math.ceil(rows / size)
        pool = labeller.pool if labeller and seed else np.arange(rows)
        # A call into Python costs as much as a small layer, so each brings several batches.
        a_call = int(np.clip(_NUMBERS_A_CALL // (size * math.prod(self.x.shape[1:])), 1, 64))

        def bundles() -> list[np.ndarray]:
            order = np.random.default_rng(seed()).permutation(pool) if seed else pool
            return np.split(np.resize(order, (steps, size)), range(a_call, steps, a_call))

        return _fed(self._gathered(bundles, (None, size), labeller).unbatch(), steps)

    def _gathered(
        self,
        indices: Callable[[], list[np.ndarray]],
        shape: tuple[int | None, ...],
        labeller: PseudoLabeller | None,
    ) -> tf.data.Dataset:
        """Yield the rows at each of `indices()`, which are arrays of `shape`."""

        def gather(rows: np.ndarray) -> tuple[np.ndarray | dict[str, np.ndarray], ...]:
            x = dense(self.x[rows.ravel()]).reshape(*rows.shape, *self.x.shape[1:])
            y, weights = self.y[rows], self.weights[rows]
            if labeller:
                return x, {"given": y, "pseudo": labeller.pseudo_labels[rows]}, weights
            return x, y, weights

        specs = tf.nest.map_structure(
            lambda array: tf.TensorSpec((*shape, *array.shape[1:]), array.dtype),
            gather(np.arange(1)),
        )
        return tf.data.Dataset.from_generator(
            lambda: map(gather, indices()), output_signature=specs
        )


def _fed(batches: tf.data.Dataset, count: int) -> tf.data.Dataset:
    # An iterator can't close until its autotuning thread wakes, which may double an epoch.
    options = tf.data.Options()
    options.autotune.enabled = False
    counted = batches.apply(tf.data.experimental.assert_cardinality(count))
    return counted.prefetch(2).with_options(options)


def read_batches(stream: Batches) -> Iterator[tuple[np.ndarray, tf.Tensor, tf.Tensor]]:
    """Yield `(x, y, weights)` for each batch. The last two may be None."""
    if isinstance(stream, keras.utils.PyDataset):
        stream = map(stream.__getitem__, itertools.islice(itertools.count(), stream.num_batches))
    for batch in stream:
        x, y, weights = keras.utils.unpack_x_y_sample_weight(batch)
        if not is_array(x) or np.shape(y)[:1] not in ((), np.shape(x)[:1]):
            raise InputError("Each element must be a batch (x, y) or (x, y, weights) of arrays.")
        if y is not None and np.ndim(y) == 0:
            raise InputError("The data set yields single rows. Call .batch(size) on it.")
        yield dense(as_rows(x)), y, weights


def sample_stream(
    stream: Batches, steps: int | None, spec: InputSpec, class_weights: np.ndarray, sampler: Sampler
) -> tuple[Batches, Sample]:
    """Check and sample one bounded pass. Return the stream, still at its start, and the sample."""
    source = stream
    if isinstance(stream, types.GeneratorType):
        # A generator can be read only once, so what the sample reads is kept for training.
        source, replay = itertools.tee(stream)
        stream = (batch for batch in replay)
    factor = _STREAM_FACTOR if source is stream else 1

    def batches() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        rows, unseen = 0, set(range(spec.num_classes))
        for step, (x, y, weights) in enumerate(read_batches(source), start=1):
            spec.check(x)
            labels = checked_labels(y, len(x), spec.num_classes)
            yield x, labels, checked_weights(weights, len(x)) * class_weights[labels]
            rows, unseen = rows + len(x), unseen - set(labels.tolist())
            is_an_epoch = steps is not None and step >= steps
            is_long = rows >= factor * sampler.limit
            if (is_long and (is_an_epoch or not unseen)) or (is_an_epoch and not unseen):
                return
        if not rows:
            raise InputError("The data set is empty.")

    if steps is None and is_endless(stream):
        raise InputError("The data set repeats forever: pass steps_per_epoch or validation_steps.")
    return stream, sampler.of_batches(batches())


def is_endless(stream: Batches) -> bool:
    if isinstance(stream, tf.data.Dataset):
        return bool(stream.cardinality() == tf.data.INFINITE_CARDINALITY)
    return isinstance(stream, keras.utils.PyDataset) and stream.num_batches is None


def with_class_weights(dataset: tf.data.Dataset, class_weights: np.ndarray) -> tf.data.Dataset:
    """Apply class weights. Unlike Keras, this knows the label -1 and keeps any sample weights."""

    def weigh(x: tf.Tensor, y: tf.Tensor, weights: tf.Tensor = 1.0) -> Batch:
        labels = integer_labels(y, len(class_weights) - 1) % len(class_weights)
        weights = tf.reshape(tf.cast(weights, tf.float32), [-1])
        return x, y, weights * tf.gather(class_weights, labels)

    return dataset.map(weigh)


def check_first_batch(stream: Batches, spec: InputSpec) -> None:
    """Check a stream's first batch, but not a generator's, since looking would use it up."""
    if not isinstance(stream, types.GeneratorType):
        for x, _, _ in itertools.islice(read_batches(stream), 1):
            spec.check(x)

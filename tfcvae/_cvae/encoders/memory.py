"""Remember a frozen encoder's features during `fit`, so that it sees each row only once."""

import contextlib
import math
from collections.abc import Callable, Iterator

import tensorflow as tf

_MOST_NUMBERS = 2**27  # These take 512 MB. Further rows are encoded each time.


class FeatureMemory:
    """Rows are known by a hash of their values, so any data set works, and in any order.

    It is no layer, so that neither Keras nor SavedModel tracks and saves what it holds.
    """

    def __init__(self) -> None:
        self._table: tf.lookup.experimental.MutableHashTable | None = None
        self._shape: tuple[int, ...] = ()
        self._is_consulted = False

    def open(self, shape: tuple[int, ...]) -> None:
        """Start remembering. `shape` is that of one row's features."""
        unknown = tf.fill([math.prod(shape)], math.nan)
        self._table = tf.lookup.experimental.MutableHashTable(
            tf.int64, tf.float32, unknown, experimental_is_anonymous=True
        )
        self._shape = shape

    def close(self) -> None:
        self._table = None

    @contextlib.contextmanager
    def consulted(self) -> Iterator[None]:
        """Only code in this context uses the memory. Exports and gradients need the encoder."""
        self._is_consulted = True
        try:
            yield
        finally:
            self._is_consulted = False

    def __call__(self, encode: Callable[[tf.Tensor], tf.Tensor], x: tf.Tensor) -> tf.Tensor:
        table = self._table
        if table is None or not self._is_consulted:
            return encode(x)
        size = math.prod(self._shape)
        keys = tf.bitcast(tf.fingerprint(x), tf.int64)
        known = tf.reshape(table.lookup(keys), [-1, size])
        missing = tf.where(tf.math.is_nan(known[:, 0]))

        def completed() -> tf.Tensor:
            new = tf.reshape(tf.cast(encode(tf.gather_nd(x, missing)), tf.float32), [-1, size])
            room = tf.maximum(_MOST_NUMBERS // size - table.size(), 0)
            table.insert(tf.gather_nd(keys, missing)[:room], new[:room])
            return tf.tensor_scatter_nd_update(known, missing, new)

        features = tf.cond(tf.size(missing) > 0, completed, lambda: known)
        return tf.stop_gradient(tf.reshape(features, [-1, *self._shape]))

"""Keep graphs of a model's tensor functions, which are far quicker to call than eager code."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import tensorflow as tf

_T = TypeVar("_T")


class Graphs:
    """This traces each method once, for any number of rows.

    It is no dict, so that neither Keras nor SavedModel tracks and saves what it holds.
    """

    def __init__(self) -> None:
        self._traced: dict[
            tuple[str | tf.TensorSpec, ...], tf.types.experimental.ConcreteFunction
        ] = {}

    def __call__(self, method: Callable[..., _T], *batches: np.ndarray | tf.Tensor) -> _T:
        specs = [tf.TensorSpec((None, *each.shape[1:]), each.dtype) for each in batches]
        key = (method.__name__, *specs)
        if key not in self._traced:
            function = tf.function(lambda *inputs: method(*inputs), specs, autograph=False)
            self._traced[key] = function.get_concrete_function()
        return self._traced[key](*map(tf.convert_to_tensor, batches))

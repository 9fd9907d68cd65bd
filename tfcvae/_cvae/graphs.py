"""Graphs of a model's tensor functions, which are far quicker to call again than eager code."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


class Graphs:
    """Traces each method once, for any number of rows.

    It is no dict, so that neither Keras nor SavedModel tracks and saves what it holds.
    """

    def __init__(self) -> None:
        self._traced: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, method: Callable[..., Any], *batches: Any) -> Any:
        specs = [tf.TensorSpec((None, *each.shape[1:]), each.dtype) for each in batches]
        key = (method.__name__, *specs)
        if key not in self._traced:
            function = tf.function(lambda *inputs: method(*inputs), specs, autograph=False)
            self._traced[key] = function.get_concrete_function()
        return self._traced[key](*map(tf.convert_to_tensor, batches))

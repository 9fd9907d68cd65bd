"""What a modality adds to the served graph, before the model and after it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import keras
import tensorflow as tf

Tensors = dict[str, tf.Tensor]
# How a signature's raw inputs become the model's tensor, and what those inputs are.
Entrance = tuple[Callable[..., tf.Tensor], list[tf.TensorSpec]]


@dataclass(frozen=True)
class Serving:
    entrances: dict[str, Entrance]  # by signature
    resources: Sequence[tf.lookup.StaticHashTable | keras.Layer] = ()  # that those use
    # What `decode` gives, from the decoder's expected input.
    decode: Callable[[tf.Tensor], Tensors] = lambda expected: {"features": expected}

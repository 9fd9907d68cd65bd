"""What a modality adds to the served graph, before the model and after it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import keras
import tensorflow as tf

from tfcvae._predictor.protocol import Predictor
from tfcvae._tree.axis import Tree

if TYPE_CHECKING:
    from tfcvae._cvae.model.core import BaseCVAE

Tensors = dict[str, tf.Tensor]
# The model's tensor, alone or with others that only the answer's further outputs need.
Entered: TypeAlias = tf.Tensor | tuple[tf.Tensor, Tensors]
# How a signature's raw inputs become that, and what those inputs are.
Entrance = tuple[Callable[..., Entered], list[tf.TensorSpec]]


@dataclass(frozen=True, kw_only=True)
class Answer:
    """What a signature has worked out for a batch, from which further outputs follow."""

    model: "BaseCVAE"
    predictor: Predictor | None  # the same model in NumPy, with its cards, where it is a run's
    tree: Tree
    inputs: tuple[tf.Tensor, ...]  # as the client sent them
    x: tf.Tensor  # the model's tensor, scaled
    extras: Tensors  # from the entrance
    position: tf.Tensor  # (batch,): of the leaf among `tree.leaves`, after any cut-off
    labels: tf.Tensor  # (batch,): its class
    probabilities: tf.Tensor


# Each output needs a leading batch dimension, and finite values.
Outputs = Callable[[Answer], Tensors]


@dataclass(frozen=True)
class Serving:
    entrances: dict[str, Entrance]  # by signature
    resources: Sequence[tf.lookup.StaticHashTable | keras.Layer] = ()  # that those use
    # What `decode` gives, from the decoder's expected input.
    decode: Callable[[tf.Tensor], Tensors] = lambda expected: {"features": expected}
    outputs: Sequence[Outputs] = ()  # that every entrance's answer gains

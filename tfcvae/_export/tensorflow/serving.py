"""What a modality adds to the served graph, before the model and after it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import keras
import tensorflow as tf

from tfcvae._export.tensorflow.cards import ServedCards
from tfcvae._model.trees.axis import Tree

if TYPE_CHECKING:
    from tfcvae._cvae.model.core import BaseCVAE

Tensors = dict[str, tf.Tensor]
# An entrance gives the model's tensor, alone or with extras that only further outputs need.
Entered: TypeAlias = tf.Tensor | tuple[tf.Tensor, Tensors]
# An entrance is the function that prepares a signature's raw inputs, and the specs of those.
Entrance = tuple[Callable[..., Entered], list[tf.TensorSpec]]


def flattened(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, [-1, math.prod(x.shape[1:])])


@dataclass(frozen=True, kw_only=True)
class Answer:
    """What a signature has worked out for a batch, from which further outputs follow."""

    model: "BaseCVAE | None"  # A tree of cards has none.
    cards: ServedCards | None
    tree: Tree
    inputs: tuple[tf.Tensor, ...]  # as the client sent them
    x: tf.Tensor  # the model's tensor, scaled
    extras: Tensors  # from the entrance
    position: tf.Tensor  # (batch,): of the leaf among `tree.leaves`, after any cut-off
    labels: tf.Tensor  # (batch,): its class
    probabilities: tf.Tensor
    totals: tf.Tensor | None = None  # (batch, cards), of a model that has cards

    @cached_property
    def flat(self) -> tf.Tensor:
        return flattened(self.x)

    @cached_property
    def factors(self) -> tf.Tensor:
        """(batch, cards): each card's factor, 1, −1 or 0, in the reasons for a row's class."""
        assert self.cards is not None
        return self.cards.toward(self.totals, self.labels)


# Each output needs a leading batch dimension, and finite values.
Outputs = Callable[[Answer], Tensors]


@dataclass(frozen=True)
class Serving:
    entrances: Mapping[str, Entrance]  # by signature
    resources: Sequence[tf.lookup.StaticHashTable | keras.Layer] = ()  # that the entrances use
    # This turns the decoder's expected input into the outputs of the signature `decode`.
    decode: Callable[[tf.Tensor], Tensors] = lambda expected: {"features": expected}
    # Given scorecards, this returns the outputs of their reasons, and any layers that those use.
    reasons: Callable[[ServedCards], tuple[Outputs, Sequence[keras.Layer]]] | None = None

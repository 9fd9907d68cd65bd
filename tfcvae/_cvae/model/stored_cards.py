"""A C+VAE of format 2 holds cards, which give the first dimensions of its code.

Keras stores a layer's variables under the name of its class, so both names must stay.
"""

import tensorflow as tf

from tfcvae._export.tensorflow.card_layer import CardLayer, Tables, split_odds


class ScorecardLayer(CardLayer):
    """This layer has a card for each split, and maps flat rows to each split's log odds."""

    @property
    def splits(self) -> int:
        return self.bases.shape[0]

    def call(self, flat: tf.Tensor) -> tf.Tensor:
        return self.totals(flat)


class WordCardLayer(CardLayer):
    """This layer has a card for each class, and maps flat rows to each split's log odds."""

    @property
    def splits(self) -> int:
        return self.class_sides.shape[0]

    def call(self, flat: tf.Tensor) -> tf.Tensor:
        return split_odds(self.totals(flat), self.class_sides.value)


def stored_layer(tables: Tables) -> CardLayer:
    return WordCardLayer(tables) if "class_sides" in tables else ScorecardLayer(tables)

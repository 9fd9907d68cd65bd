"""All that the layers above the model see of it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tfcvae._batches import RowArray, chunks, flat_chunks
from tfcvae._predictor.head import Head
from tfcvae._scorecard.cards import Cards
from tfcvae._scorecard.scorecards import Scorecards
from tfcvae._scorecard.words import WordCards
from tfcvae._tree.mixture import Mixture

_CODES_A_BATCH = 256


@dataclass(frozen=True)
class Decisions:
    """What a model makes of some rows."""

    mean: np.ndarray  # (rows, latent_dim), as is `scale`
    scale: np.ndarray
    probabilities: np.ndarray  # (rows, classes)
    leaves: np.ndarray  # (rows,): node ids
    labels: np.ndarray  # (rows,): the leaves' classes. After a cut-off, not always the likeliest.

    @property
    def confidence(self) -> np.ndarray:
        """(rows,): the probability of each row's predicted class."""
        return self.probabilities[np.arange(len(self.labels)), self.labels]


class Gradients(Protocol):
    """What only the Keras model can give. Rows are flat and scaled."""

    def of_log_odds(self, x: RowArray, labels: np.ndarray | int) -> np.ndarray:
        """The gradient of each row's log odds of its label, with respect to the row."""

    def nearest_codes(
        self,
        x: np.ndarray,
        detail: np.ndarray,
        centres: np.ndarray,
        spreads: np.ndarray,
        box: np.ndarray,
    ) -> np.ndarray:
        """For each image, the offset from its centre that decodes nearest to it, within `box`."""


class Predictor(Protocol):
    """From a tensor to codes, decisions and reconstructions.

    Rows go in as arrays of any shape, sparse matrices or 8-bit pixels, and come out flat. An
    implementation gives the first seven members, and inherits the rest.
    """

    head: Head
    mixture: Mixture  # the prior over codes
    row_shape: tuple[int, ...]
    cards: Cards | None  # which give the first dimensions of the code

    @property
    def gradients(self) -> Gradients:
        """Asking for these starts TensorFlow."""

    def encode_batch(self, flat: np.ndarray) -> np.ndarray:
        """(rows, 2 · latent_dim): each posterior's mean, and then its scale."""

    def decode_batch(self, codes: np.ndarray) -> np.ndarray:
        """(rows, features): the expected input."""

    @property
    def scorecards(self) -> Scorecards | None:
        """`cards`, where they add up columns."""
        return self.cards if isinstance(self.cards, Scorecards) else None

    @property
    def word_cards(self) -> WordCards | None:
        return self.cards if isinstance(self.cards, WordCards) else None

    def encode(self, x: RowArray) -> tuple[np.ndarray, np.ndarray]:
        mean, scale = np.hsplit(np.concatenate([*map(self.encode_batch, flat_chunks(x))]), 2)
        return mean, scale

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return np.concatenate([*map(self.decode_batch, chunks(codes, _CODES_A_BATCH))])

    def decide(self, x: RowArray) -> Decisions:
        mean, scale = self.encode(x)
        probabilities, leaves = self.head.probabilities(mean, scale), self.head.leaves(mean, scale)
        return Decisions(mean, scale, probabilities, leaves, self.head.tree.label[leaves])

    def log_odds(self, x: RowArray, labels: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's log odds of its label, and the class that the tree gives it."""
        mean, scale = self.encode(x)
        return self.head.log_odds(mean, scale, labels), self.head.labels(mean, scale)

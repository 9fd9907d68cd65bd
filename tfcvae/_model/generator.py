"""The second of the two models, the C+VAE, as the layers above it see it."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from scipy.special import log_expit, log_ndtr, ndtri_exp

from tfcvae._batches import RowArray, chunks, flat_chunks
from tfcvae._errors import InputError
from tfcvae._model.evidence import MapReader
from tfcvae._model.head import Head
from tfcvae._model.predictor import Decisions, Predictor
from tfcvae._model.redrawing import Redrawer
from tfcvae._model.trees.axis import Tree
from tfcvae._model.trees.mixture import Mixture

_CODES_A_BATCH = 256
# Larger log odds don't reach the code. Probabilities have met their floor by then.
MOST_LOG_ODDS = 80.0


class NoNetworkError(InputError, AttributeError):
    """It is an `AttributeError` too, so that `hasattr` finds no network where there is none."""

    @classmethod
    def lacking(cls, wanted: str, remedy: str = "") -> Self:
        return cls(
            f"This model's splits are fitted without a network, so it has no {wanted}. Train with "
            f'--splits network, or in Python splits="network", to get one.{remedy}'
        )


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


class Generator(Predictor):
    """A predictor that also encodes, decodes and has gradients. Decoded rows are flat.

    In a stored model of format 2, `cards` may give the first dimensions of the code.
    """

    head: Head
    mixture: Mixture  # the prior over codes
    maps: MapReader | None = None  # where evidence maps give the tested dimensions
    redrawer: Redrawer | None = None  # where the decoder has a second stage

    @property
    def tree(self) -> Tree:  # type: ignore[override]
        return self.head.tree

    @property
    @abstractmethod
    def gradients(self) -> Gradients:
        """Asking for these starts TensorFlow."""

    @abstractmethod
    def encode_batch(self, flat: np.ndarray) -> np.ndarray:
        """(rows, 2 · latent_dim): each posterior's mean, and then its scale."""

    @abstractmethod
    def decode_batch(self, codes: np.ndarray) -> np.ndarray:
        """(rows, features): the expected input."""

    def encode(self, x: RowArray) -> tuple[np.ndarray, np.ndarray]:
        mean, scale = np.hsplit(np.concatenate([*map(self.encode_batch, flat_chunks(x))]), 2)
        return mean, scale

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return np.concatenate([*map(self.decode_batch, chunks(codes, _CODES_A_BATCH))])

    def decide(self, x: RowArray) -> "CodeDecisions":
        return CodeDecisions(self.head, *self.encode(x))


def generator_of(predictor: Predictor, wanted: str) -> Generator:
    """The predictor itself, or else an error which says that it has no such thing as `wanted`."""
    if not isinstance(predictor, Generator):
        raise NoNetworkError.lacking(wanted)
    return predictor


@dataclass(frozen=True, eq=False)
class CodeDecisions(Decisions):
    """`values` and `scale` are the posterior's mean and scale, (rows, latent_dim)."""

    head: Head
    values: np.ndarray
    scale: np.ndarray

    @property
    def tree(self) -> Tree:  # type: ignore[override]
        return self.head.tree

    @cached_property
    def leaves(self) -> np.ndarray:
        return self.head.leaves(self.values, self.scale)

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.head.probabilities(self.values, self.scale)

    @cached_property
    def logits(self) -> np.ndarray:
        return self.head.logits(self.values, self.scale)

    def threshold_for(self, row: int, node: int) -> float:
        return self.head.threshold_for(node, self.values[row], self.scale[row])

    def spread_of(self, row: int, dim: int) -> float:
        return float(self.scale[row, dim])

    def points_of(self, row: int, dim: int) -> float:
        """The inverse of `probit_of_odds`."""
        mean = float(self.values[row, dim])
        return float(log_ndtr(mean) - log_ndtr(-mean))


def probit_of_odds(log_odds: np.ndarray) -> np.ndarray:
    """How a card's log odds `s` enter the code in format 2, as the mean `Φ⁻¹(sigmoid(s))`.

    Φ is the Gaussian's CDF, so a unit Gaussian with that mean has `sigmoid(s)` of its mass above 0.
    """
    lower = -np.minimum(np.abs(log_odds), MOST_LOG_ODDS)
    return np.sign(log_odds) * np.abs(ndtri_exp(log_expit(lower)))

"""The two signs that a C+VAE gives. They hold nothing, since the model itself has learned them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from tfcvae._data import Schema
from tfcvae._model.generator import generator_of
from tfcvae._novelty.signs.base import ABOVE_ZERO, Sign, Subjects

# A blank image, or a text with no known word, is easy to rebuild but tells nothing.
BLANK_ERROR = 1e6


@dataclass(frozen=True, eq=False)
class ReconstructionError(Sign):
    """The log of how far a row lies from the decoder's version of it."""

    name = "reconstruction_error"

    def measure(self, subjects: Subjects) -> np.ndarray:
        schema, generator = subjects.schema, generator_of(subjects.predictor, "decoder")
        errors = []
        for rows, given in subjects.batches():
            error = _error(schema, given, generator.decode(subjects.decided.values[rows]))
            is_blank = np.ptp(given, axis=1) == 0 if schema.can_be_blank else 0
            errors.append(error + BLANK_ERROR * is_blank)
        return np.log(np.concatenate(errors, dtype=float) + ABOVE_ZERO)


@dataclass(frozen=True, eq=False)
class CodeDistance(Sign):
    """The log of the squared distance from a row's code to the nearest mean of the prior."""

    name = "code_distance"
    weight = 0.5  # The encoder squeezes strange inputs in among ordinary ones.

    def measure(self, subjects: Subjects) -> np.ndarray:
        means = generator_of(subjects.predictor, "code").mixture.means.astype(float)
        codes = subjects.decided.values
        nearest = means[(np.square(means).sum(axis=1) - 2 * codes @ means.T).argmin(axis=1)]
        return np.log(np.square(codes - nearest).sum(axis=1) + ABOVE_ZERO)


NETWORK_SIGNS = (ReconstructionError(), CodeDistance())


def _error(schema: Schema, given: np.ndarray, rebuilt: np.ndarray) -> np.ndarray:
    """The Bernoulli divergence of pixels, or else the squared error of what the decoder models."""
    if schema.likelihood == "bernoulli":
        given, rebuilt = given.clip(0, 1), rebuilt.clip(1e-6, 1 - 1e-6)
        return (rel_entr(given, rebuilt) + rel_entr(1 - given, 1 - rebuilt)).sum(axis=1)
    modelled = np.concatenate([np.arange(block.start, block.stop) for block in schema.blocks])
    return np.square(given[:, modelled] - rebuilt[:, modelled]).sum(axis=1)

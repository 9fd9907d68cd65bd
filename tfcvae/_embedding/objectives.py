"""An objective says what makes a map good. These are t-SNE's and the elastic embedding's.

In the formulas, z_n is row n's place in the map, p_nm is the affinity of rows n and m, and E is the
objective.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from openTSNE.tsne import gradient_descent
from scipy import optimize, sparse
from scipy.special import xlogy

from tfcvae._embedding.repulsion import Kernel, pair_sum

Energy = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Affinities:
    """These say how strongly each pair of rows attract.

    `matrix` is sparse, symmetric, and sums to 1.
    """

    def __init__(self, matrix: sparse.csr_matrix) -> None:
        self.matrix = matrix
        self._upper = sparse.triu(matrix, 1, format="csr")

    @cached_property
    def entropy(self) -> float:
        return float(-xlogy(self.matrix.data, self.matrix.data).sum())

    def weighted_sum(self, z: np.ndarray, kernel: Kernel) -> tuple[float, np.ndarray]:
        """Return `Σ p_nm·kernel(‖z_n − z_m‖²)` over all pairs of rows, and its gradient."""
        value = 0.0
        points = z[:, 0] + 1j * z[:, 1]  # As complex numbers, both coordinates come in one gather.
        with_ones = np.column_stack([z, np.ones(len(z))])
        slopes = np.empty(self._upper.nnz)
        p, columns, starts = self._upper.data, self._upper.indices, self._upper.indptr
        for first in range(0, len(z), 512):  # These pairs are few enough to stay in the cache.
            bounds = starts[first : first + 513]
            pairs = slice(bounds[0], bounds[-1])
            gap = points.take(columns[pairs])
            gap -= np.repeat(points[first : first + 512], np.diff(bounds))
            values, slope = kernel(gap.real**2 + gap.imag**2)
            value += 2 * float(np.einsum("i,i", p[pairs], values))
            slopes[pairs] = p[pairs] * slope
        pull = sparse.csr_matrix((slopes, columns, starts), shape=self._upper.shape)
        sums = pull @ with_ones + pull.T @ with_ones
        return value, 4 * (sums[:, 2:] * z - sums[:, :2])


class EmbeddingObjective(ABC):
    """Subclass this and write `evaluate` to embed with an objective of your own."""

    @abstractmethod
    def evaluate(self, affinities: Affinities, z: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the objective `E(z)` and its gradient. `z` holds the places, as (rows, 2)."""

    def free_embedding(self, affinities: Affinities, start: np.ndarray) -> np.ndarray:
        """Minimise `E` from `start`, the rows' first two principal components at unit scale."""
        return minimise(lambda z: self.evaluate(affinities, z), start, iterations=2000)


@dataclass(frozen=True, kw_only=True)
class TSNEObjective(EmbeddingObjective):
    """This is `KL(p ‖ q)`, the divergence between the rows' affinities p and the map's q.

    q is a Student-t kernel of the distances in the map, scaled to sum to 1 over all pairs.

    `exaggeration` multiplies the attraction. Above 1 it draws clusters tighter.
    """

    exaggeration: float = 1.0

    def evaluate(self, affinities: Affinities, z: np.ndarray) -> tuple[float, np.ndarray]:
        attraction, pull = affinities.weighted_sum(z, _log_distance)
        total, push = pair_sum(z, _student, spacing=0.5)
        value = self.exaggeration * attraction + np.log(total) - affinities.entropy
        return value, self.exaggeration * pull + push / total

    def free_embedding(self, affinities: Affinities, start: np.ndarray) -> np.ndarray:
        """Follow openTSNE's optimiser and schedule. Further steps would only inflate the map."""
        descend, z = gradient_descent(), 1e-4 * start
        for steps, exaggeration in (250, 12.0), (500, self.exaggeration):
            phase = partial(replace(self, exaggeration=exaggeration)._for_opentsne, affinities)
            rate = len(z) / exaggeration
            _, z = descend(z, affinities.matrix, steps, phase, learning_rate=rate, momentum=0.8)
        return z

    def _for_opentsne(
        self, affinities: Affinities, z: np.ndarray, *_: object, **__: object
    ) -> tuple[float, np.ndarray]:
        value, gradient = self.evaluate(affinities, z)
        return value, gradient / 4  # openTSNE's rates assume this factor.


@dataclass(frozen=True, kw_only=True)
class ElasticObjective(EmbeddingObjective):
    """This is `Σ p_nm‖z_n − z_m‖² + repulsion · mean exp(−‖z_n − z_m‖²)`, over pairs n ≠ m.

    z_n is row n's place in the map, and p_nm is the affinity of rows n and m.
    """

    repulsion: float = 100.0

    def evaluate(self, affinities: Affinities, z: np.ndarray) -> tuple[float, np.ndarray]:
        attraction, pull = affinities.weighted_sum(z, _squared_distance)
        total, push = pair_sum(z, _gaussian, spacing=0.25)
        weight = self.repulsion / (len(z) * (len(z) - 1))
        return attraction + weight * total, pull + weight * push


OBJECTIVES: dict[str, type[EmbeddingObjective]] = {
    "tsne": TSNEObjective,
    "elastic": ElasticObjective,
}


def minimise(energy: Energy, start: np.ndarray, *, iterations: int) -> np.ndarray:
    """Run L-BFGS, until a step gains less than one part in 10⁷ or the iterations run out."""

    def flat(z: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = energy(z.reshape(start.shape))
        return value * len(start), gradient.ravel() * len(start)

    options = {"maxiter": iterations, "ftol": 1e-7, "gtol": 0}
    found = optimize.minimize(flat, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape)


def _student(squared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    value = 1 / (1 + squared)
    return value, -(value**2)


def _log_distance(squared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shifted = 1 + squared
    return np.log(shifted), 1 / shifted


def _gaussian(squared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    value = np.exp(-squared)
    return value, -value


def _squared_distance(squared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return squared, np.ones_like(squared)

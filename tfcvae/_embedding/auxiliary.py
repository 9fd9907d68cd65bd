"""Optimise map and tree together, by auxiliary coordinates and an augmented Lagrangian.

X holds the rows, F is the tree, and E is the embedding's objective (`energy`). The auxiliary
coordinates z are places in the map. The weight μ (`mu`) pulls z and F(X) together, and `beta` holds
the Lagrange multipliers of the constraint z = F(X).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tfcvae._embedding.objectives import Energy, minimise
from tfcvae._embedding.penalty import Penalty
from tfcvae._embedding.tao import TreeStep
from tfcvae._model.trees.oblique import Matrix, ObliqueTree

_FIRST_MU = 0.3  # This is a share of E's curvature between the free embedding and the direct fit.
_MU_GROWTH = 2.0  # μ grows by this factor from the first round to the last.
_Z_ITERATIONS = 10


@dataclass(frozen=True)
class Round:
    """A round is a point on the learning curve. Round 0 is the direct fit."""

    round: int
    mu: float
    objective: float  # This is E(F(X)).
    penalised: float  # This is E(F(X)) + penalty(F), which is what is minimised.
    leaves: int
    nonzeros: int


def optimise_jointly(
    energy: Energy,
    free: np.ndarray,
    tree: ObliqueTree,
    x: Matrix,
    *,
    penalty: Penalty,
    tree_step: TreeStep,
    rounds: int,
) -> Iterator[tuple[Round, ObliqueTree]]:
    """Yield the direct fit `tree`, then the tree after each round."""
    z, mapped, beta = free, tree.predict(x), np.zeros_like(free)
    # Measuring μ in the objective's own curvature suits any objective and any number of rows.
    gap = energy(mapped)[0] - energy(free)[0]
    first_mu = _FIRST_MU * max(gap, 0) / (np.sum((mapped - free) ** 2) + 1e-12)
    # The first tree step thus has the direct fit's penalty.
    penalty = penalty.times(first_mu)

    def scored(number: int, mu: float) -> tuple[Round, ObliqueTree]:
        value = float(energy(mapped)[0])
        total = value + penalty.of_tree(tree)
        live = tree.pruned(x)
        return Round(number, float(mu), value, total, len(live.leaves), live.nonzeros), live

    yield scored(0, 0.0)
    if first_mu == 0:
        return
    for number, mu in enumerate(first_mu * np.geomspace(1, _MU_GROWTH, rounds), start=1):
        z = z_step(energy, z, mapped + beta / (2 * mu), mu)
        tree = penalty.tidied(tree_step(tree, x, z - beta / (2 * mu), penalty.times(1 / mu)), x)
        mapped = tree.predict(x)
        beta -= 2 * mu * (z - mapped)
        yield scored(number, mu)


def z_step(energy: Energy, z: np.ndarray, anchor: np.ndarray, mu: float) -> np.ndarray:
    """Lower `E(z) + μ‖z − anchor‖²`."""

    def augmented(z: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = energy(z)
        return value + mu * np.sum((z - anchor) ** 2), gradient + 2 * mu * (z - anchor)

    return minimise(augmented, z, iterations=_Z_ITERATIONS)

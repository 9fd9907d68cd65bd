"""Present a split's weights, or those of a leaf's axis, as a person reads them."""

from dataclasses import dataclass

import numpy as np

from tfcvae._explain.embedding.features import EmbeddingFeatures
from tfcvae._runs.embedding_nodes import TOP, strongest
from tfcvae._runs.stored_embedding import StoredEmbedding

_MOST_LISTED = 250


@dataclass(frozen=True)
class Weight:
    """`pull` is its size times its column's spread, as a share of the largest."""

    feature: str
    size: float
    pull: float


@dataclass(frozen=True, eq=False)
class Weights:
    """`negative` and `positive` are the strongest of each sign. Pixels have an `image` instead."""

    count: int
    bias: float
    negative: tuple[Weight, ...]
    positive: tuple[Weight, ...]
    every: tuple[Weight, ...]  # strongest first; empty where they are too many to read
    image: np.ndarray | None
    fidelity: np.ndarray | None  # see `NodeStatistics`; runs of format 1 have none

    def shown(self, top: int = TOP) -> int:
        return len(self.negative[:top]) + len(self.positive[:top])

    def kept_by(self, top: int = TOP) -> float | None:
        """Return the fidelity of the `top` weights of each sign."""
        return None if self.fidelity is None else float(self.fidelity[top - 1])


def weights_of(
    run: StoredEmbedding, features: EmbeddingFeatures, node: int, output: int
) -> Weights:
    maps, sizes = run.maps, run.tree.weights[node, output]
    # Weights are comparable only in units of each feature's spread.
    pull = sizes * (maps.spread if maps.spreads is None else maps.spreads[node])
    largest, used = np.abs(pull).max() or 1, np.flatnonzero(sizes)

    def listed(positions: np.ndarray) -> tuple[Weight, ...]:
        return tuple(
            Weight(name, float(sizes[at]), float(abs(pull[at]) / largest))
            for name, at in zip(features.named(positions), positions, strict=False)
        )

    return Weights(
        count=len(used),
        bias=float(run.tree.bias[node, output]),
        negative=listed(strongest(-pull)),
        positive=listed(strongest(pull)),
        every=listed(used[np.argsort(-np.abs(pull[used]))]) if len(used) <= _MOST_LISTED else (),
        image=features.image(pull),
        fidelity=None if maps.fidelity is None else maps.fidelity[node, output],
    )

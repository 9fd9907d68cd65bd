"""Compute the population stability index (PSI) of two sets of counts, and what chance can give."""

from dataclasses import dataclass

import numpy as np

STABLE, WATCH, SHIFTED = "stable", "watch", "shifted"
_WATCH_FROM, _SHIFTED_FROM = 0.1, 0.25
_DRAWS, _SURE = 5_000, 0.9995


@dataclass(frozen=True)
class Stability:
    """Two samples of these sizes from one population exceed `by_chance` once in 2,000 times."""

    psi: float
    by_chance: float

    @property
    def verdict(self) -> str:
        if self.psi < _WATCH_FROM or self.psi <= self.by_chance:
            return STABLE
        return WATCH if self.psi < _SHIFTED_FROM else SHIFTED

    @property
    def can_tell(self) -> bool:
        """Say whether the rows were enough to show a shift that the thresholds would call one."""
        return self.verdict != STABLE or self.by_chance < _SHIFTED_FROM


def psi(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return `Σ (q − p) · ln(q / p)` over the bins, which lie along the last axis.

    p and q are the bins' old and new shares. Half a row added to each bin keeps the sum finite.
    """
    p, q = ((counts + 0.5) / (counts + 0.5).sum(axis=-1, keepdims=True) for counts in (old, new))
    return ((q - p) * np.log(q / p)).sum(axis=-1)


def stability(old: np.ndarray, new: np.ndarray) -> Stability:
    """Return the index, and measure chance by dealing all rows to the two sides at random."""
    old, new = old[old + new > 0], new[old + new > 0]
    dealt = np.random.default_rng(0).multivariate_hypergeometric(old + new, new.sum(), _DRAWS)
    by_chance = np.quantile(psi(old + new - dealt, dealt), _SURE, method="higher")
    return Stability(float(psi(old, new)), float(by_chance))

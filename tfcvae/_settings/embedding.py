"""The tree embedding's options and their defaults."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from tfcvae._errors import InputError

OBJECTIVE_NAMES = ("tsne", "elastic")
METRICS = ("auto", "euclidean", "cosine")
DEEPEST = 10


@dataclass(frozen=True, kw_only=True)
class EmbeddingSettings:
    """`TreeEmbedding` describes each of these."""

    objective: str = "tsne"
    max_depth: int = 6
    alpha: float = 0.15
    ridge: float = 3.0
    perplexity: float = 15.0
    metric: str = "auto"
    principal_axes: int | None = None
    rounds: int = 12

    def __post_init__(self) -> None:
        _check("max_depth", self.max_depth, Integral, 0, DEEPEST)
        _check("alpha", self.alpha, Real, 0)
        _check("ridge", self.ridge, Real, 0)
        _check("perplexity", self.perplexity, Real, 1)
        _check("rounds", self.rounds, Integral, 0)
        if self.principal_axes is not None:
            _check("principal_axes", self.principal_axes, Integral, 2)
        for name, known in ("objective", OBJECTIVE_NAMES), ("metric", METRICS):
            if (value := getattr(self, name)) not in known:
                raise InputError(f"{name} is {value!r}. Choose one of {', '.join(known)}.")


def _check(name: str, value: float, kind: type, least: float, most: float = math.inf) -> None:
    if not (isinstance(value, kind) and math.isfinite(value) and least <= value <= most):
        number = "a whole number" if kind is Integral else "a number"
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} is {value!r}. Give {number} {span}.")

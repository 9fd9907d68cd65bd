"""The tree embedding's options and their defaults. Each is also a flag of `tfcvae embed`."""

from dataclasses import dataclass, field
from typing import TypeVar

from tfcvae._errors import InputError
from tfcvae._settings.checks import check_choice, check_count, check_number

OBJECTIVE_NAMES = ("tsne", "elastic")
METRICS = ("auto", "euclidean", "cosine")
DEEPEST = 10
_T = TypeVar("_T")


def _option(default: _T, help: str, **parsing: str | type | tuple[str, ...]) -> _T:
    return field(default=default, metadata={"help": help, **parsing})


@dataclass(frozen=True, kw_only=True)
class EmbeddingSettings:
    """The arguments of `TreeEmbedding`."""

    objective: str = _option("tsne", "what the map minimises", choices=OBJECTIVE_NAMES)
    max_depth: int = _option(6, "the tree has at most 2^N leaves", type=int)
    alpha: float = _option(0.1, "the L1 penalty; more gives a simpler tree", type=float)
    ridge: float = _option(12.0, "the penalty that makes the map hold for new rows", type=float)
    perplexity: float = _option(15.0, "about how many neighbours each row has", type=float)
    metric: str = _option("auto", "how rows are compared", choices=METRICS)
    principal_axes: int | None = _option(None, "find neighbours along this many axes", type=int)
    rounds: int = _option(8, "rounds of joint optimisation", type=int)

    def __post_init__(self) -> None:
        check_choice("objective", self.objective, OBJECTIVE_NAMES)
        check_choice("metric", self.metric, METRICS)
        check_count("max_depth", self.max_depth, least=0)
        if self.max_depth > DEEPEST:
            raise InputError(f"max_depth must be at most {DEEPEST}; got {self.max_depth}.")
        check_number("alpha", self.alpha)
        check_number("ridge", self.ridge)
        check_number("perplexity", self.perplexity, least=1)
        check_count("rounds", self.rounds, least=0)
        if self.principal_axes is not None:
            check_count("principal_axes", self.principal_axes, least=2)


@dataclass(frozen=True, kw_only=True)
class InputSettings:
    """How `tfcvae embed` turns a source into a matrix."""

    max_words: int = _option(2000, "the commonest words to keep, stop words included", type=int)
    standardise: bool = _option(False, "scale an array's columns alike", action="store_true")
    seed: int = _option(0, "the seed of the split and of the fit", type=int)

    def __post_init__(self) -> None:
        check_count("max_words", self.max_words)
        check_number("seed", self.seed, below=2**32)

"""These are the tree embedding's options and defaults. Each is also a flag of `tfcvae embed`."""

from dataclasses import asdict, dataclass
from functools import partial

from tfcvae._errors import InputError
from tfcvae._settings.checks import check_count, check_number, check_whole
from tfcvae._settings.fields import OptionGroup, check_values, choice, option

OBJECTIVE_NAMES = ("tsne", "elastic")
METRICS = ("auto", "euclidean", "cosine")
DEEPEST = 10


@dataclass(frozen=True, kw_only=True)
class EmbeddingSettings(OptionGroup):
    """These are the arguments of `TreeEmbedding`."""

    objective: str = choice(OBJECTIVE_NAMES, "what the map minimises")
    max_depth: int = option(6, "the tree has at most 2^N leaves", check_whole)
    max_weights: int | None = option(
        None, "the most weights that a split, or an axis of a leaf, may have", check_count
    )
    alpha: float = option(0.1, "the L1 penalty; more gives a simpler tree", check_number)
    ridge: float = option(12.0, "the penalty that makes the map hold for new rows", check_number)
    perplexity: float = option(
        15.0, "about how many neighbours each row has", partial(check_number, least=1)
    )
    metric: str = choice(METRICS, "how rows are compared")
    principal_axes: int | None = option(
        None, "find neighbours along this many axes", partial(check_count, least=2)
    )
    rounds: int = option(8, "rounds of joint optimisation", check_whole)

    def __post_init__(self) -> None:
        check_values(EmbeddingSettings, asdict(self))
        if self.max_depth > DEEPEST:
            raise InputError(f"max_depth must be at most {DEEPEST}; got {self.max_depth}.")


@dataclass(frozen=True, kw_only=True)
class InputSettings(OptionGroup):
    """These say how `tfcvae embed` turns a source into a matrix."""

    max_words: int = option(2000, "the commonest words to keep, other than stop words", check_count)
    standardise: bool = option(False, "scale an array's columns alike")
    seed: int = option(
        0, "the seed of the split and of the fit", partial(check_number, below=2**32)
    )

    def __post_init__(self) -> None:
        check_values(InputSettings, asdict(self))

"""A term is kept if the log evidence that it adds exceeds the prior log odds against it."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from tfcvae._scorecard.columns.newton import FittedTerm

# These are the lowest thresholds. A wide or noisy table raises them.
COLUMN_THRESHOLD, TWIN_THRESHOLD, PAIR_THRESHOLD = 0.5, 3.0, 3.0
_EXPECTED_TERMS = 12
_TELLING = 3.0  # A column tells something if its log evidence alone is above this.
_STRONG_PAIR = 0.1  # A pair is strong if its prior variances τ sum to about this.


@dataclass(frozen=True)
class Thresholds:
    column: float
    pair: float
    twins: Collection[int]

    def of(self, fitted: FittedTerm) -> float:
        if fitted.block.sides:
            # Strong pairs are rare, and in a small table a chance pair looks strong and costs most.
            return self.pair + 2 * math.log1p(fitted.tau.sum() / _STRONG_PAIR)
        return (
            max(self.column, TWIN_THRESHOLD)
            if fitted.block.columns[0] in self.twins
            else self.column
        )


def choose_thresholds(
    evidence: Collection[float], most_paired: int, twins: Collection[int]
) -> Thresholds:
    """Choose the thresholds from the evidence that each column has alone.

    Where most columns are noise, a weak one probably is too.
    """
    telling = sum(alone > _TELLING for alone in evidence)
    against = max(math.log((len(evidence) - telling + 1) / (telling + 1)), 0)
    pairs = math.comb(min(len(evidence), most_paired), 2)
    return Thresholds(
        max(COLUMN_THRESHOLD + against, _crowding(len(evidence))),
        max(PAIR_THRESHOLD, _crowding(pairs)),
        twins,
    )


def _crowding(rivals: int) -> float:
    """The more terms there are to choose from, the more of them look good by chance."""
    return math.log(max(rivals / _EXPECTED_TERMS, 1))

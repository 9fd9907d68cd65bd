"""A term is kept if the log evidence that it adds exceeds the prior log odds against it."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from tfcvae._scorecard.columns.evidence import TELLING
from tfcvae._scorecard.columns.newton import FittedTerm, Model
from tfcvae._scorecard.columns.twins import Likeness

# These are the lowest thresholds. A wide or noisy table raises them.
COLUMN_THRESHOLD, TWIN_THRESHOLD, PAIR_THRESHOLD = 0.5, 3.0, 1.0
_EXPECTED_TERMS = 12
_STRONG_PAIR = 0.1  # A pair is strong if its prior variances τ sum to about this.
# A pair's threshold falls from the higher to the lowest as the columns explain this many nats.
_WARY_PAIR_THRESHOLD, _EXPLAINED = 3.0, (100.0, 600.0)
# However many rows show it, a pair that gains fewer nats than this a row isn't worth reading.
_SLIGHTEST_PAIR = 1e-4
_LEADER_THRESHOLD = -15.0


@dataclass(frozen=True)
class Thresholds:
    column: float
    pair: float
    likeness: Likeness

    def of_terms(self, model: Model) -> dict[int, float]:
        """Return the threshold of each term but the base."""
        inside = {each.block.columns[0] for each in model.terms if len(each.block.columns) == 1}
        leading = {leader for own, leader in self.likeness.leaders.items() if own in inside}
        return {term: self._of(each, leading) for term, each in enumerate(model.terms) if term}

    def _of(self, fitted: FittedTerm, leading: Collection[int]) -> float:
        if fitted.block.sides:
            # Strong pairs are rare, and in a small table a chance pair looks strong and costs most.
            return self.pair + 2 * math.log1p(fitted.tau.sum() / _STRONG_PAIR)
        (column,) = fitted.block.columns
        if fitted.is_pooled:
            return -math.inf
        if column in leading:  # It doesn't give way to a column that followed it in.
            return _LEADER_THRESHOLD
        return max(self.column, TWIN_THRESHOLD) if column in self.likeness.twins else self.column


def choose_thresholds(
    evidence: Collection[float], most_paired: int, likeness: Likeness, explained: float, rows: int
) -> Thresholds:
    """Choose the thresholds from each column's `evidence` alone, and the nats that all explain.

    Where most columns are noise, a weak one probably is too. Where the rows show little, so is a
    weak pair.
    """
    telling = sum(alone > TELLING for alone in evidence)
    against = max(math.log((len(evidence) - telling + 1) / (telling + 1)), 0)
    pairs = math.comb(min(len(evidence), most_paired), 2)
    wary = float(np.interp(explained, _EXPLAINED, (_WARY_PAIR_THRESHOLD, PAIR_THRESHOLD)))
    return Thresholds(
        max(COLUMN_THRESHOLD + against, _crowding(len(evidence))),
        max(wary, _crowding(pairs), _SLIGHTEST_PAIR * min(rows, 4 * explained)),
        likeness,
    )


def _crowding(rivals: int) -> float:
    """The more terms there are to choose from, the more of them look good by chance."""
    return math.log(max(rivals / _EXPECTED_TERMS, 1))

"""Find the columns that give a label away."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfcvae._data.names import quoted
from tfcvae._data.rows import Rows, column_type, strata

_RARE, _LEAK_ROWS, _LEAK_STRENGTH = 5, 1_000, 0.95
# Where chance would change the label fewer times than this, agreement proves nothing.
_LEAST_CHANGES = 10


@dataclass(frozen=True)
class Leak:
    """`strength` is the share of the label's Gini impurity that `column` alone removes."""

    column: str
    strength: float

    def __str__(self) -> str:
        return (
            f"The column {quoted(self.column)} by itself all but gives the label. If it "
            "copies the label, or is known only afterwards, the scores will not hold on new rows: "
            "leave it out with --drop."
        )


def find_leaks(rows: Rows) -> list[Leak]:
    """Find in a sample of rows the columns that all but give the label, strongest first."""
    if not isinstance(rows.inputs, pd.DataFrame) or rows.labels is None:
        return []
    classes = strata(rows.labels)
    chosen = _even_sample(classes)
    if len(chosen) < _LEAST_CHANGES:
        return []
    classes, found = classes[chosen], []
    for name, values in rows.inputs.iloc[chosen].items():
        if (type_ := column_type(values)) != "text":
            ranks = pd.factorize(values, sort=type_ != "category")[0]
            found.append(Leak(str(name), _strength(ranks, classes, ordered=type_ != "category")))
    leaks = [leak for leak in found if leak.strength >= _LEAK_STRENGTH]
    return sorted(leaks, key=lambda leak: -leak.strength)


def _even_sample(classes: np.ndarray) -> np.ndarray:
    """Sample labelled rows in random order, thinning the common classes so that rare ones count."""
    random = np.random.default_rng(0)
    order = random.permutation(np.flatnonzero(classes >= 0))
    rank = pd.Series(classes[order]).groupby(classes[order]).cumcount().to_numpy()
    kept = order[rank < max(_RARE, _LEAK_ROWS // max(1, classes.max(initial=0) + 1))]
    return random.permutation(kept)  # A common class's rows all came early, and a rare one's late.


def _strength(ranks: np.ndarray, classes: np.ndarray, *, ordered: bool) -> float:
    """Measure how much less often than by chance the label changes between rows of like value."""
    order = np.argsort(ranks, kind="stable")
    changes, tied = np.diff(classes[order]) != 0, np.diff(ranks[order]) == 0
    shares = np.bincount(classes) / len(classes)
    chance = 1 - shares @ shares
    # Each test is (the changes seen, the changes by chance).
    tests = [(changes[tied].sum(), chance * tied.sum())] if tied.mean() >= 0.5 else []
    if ordered:
        borders = len(shares) - 1  # Even a perfect order changes the label this often.
        tests.append((changes.sum() - borders, chance * len(changes) - borders))
    strengths = (1 - seen / expected for seen, expected in tests if expected >= _LEAST_CHANGES)
    return float(max(strengths, default=0))

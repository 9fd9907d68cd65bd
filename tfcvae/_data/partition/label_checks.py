"""Find labels that give no useful model: measurements, and labels that a column gives away."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfcvae._data.names import listed, quoted
from tfcvae._data.rows import Data, Rows, column_type
from tfcvae._errors import InputError, printable

_AMOUNT = re.compile(
    r"[+-]?[$€£¥]?(?P<whole>\d*)(?P<rest>([.,]\d+)*([eE][+-]?\d+)?)( ?[%$€£¥]| [^\d\s]{1,4})?"
)
_FEW_CLASSES, _MANY_CLASSES, _RARE = 20, 50, 5
_LEAK_ROWS, _LEAK_STRENGTH = 1_000, 0.95
# Where chance would change the label fewer times than this, agreement proves nothing.
_LEAST_CHANGES = 10


def refuse_measurements(data: Data) -> None:
    """Refuse a table's label of many numbers, unless they look like codes or are said to be."""
    label, labels = data.options.label, data.train.labels
    if label is None or labels is None or not data.header or label in data.options.categorical:
        return
    counts = Counter(name for name in labels if name is not None)
    amounts = [match for match in map(_AMOUNT.fullmatch, counts) if match]
    if len(amounts) <= max(_FEW_CLASSES, 0.9 * len(counts)):
        return
    if any(amount["rest"] for amount in amounts):
        measured = len(counts) > _MANY_CLASSES or min(counts.values()) < _RARE
    else:
        # Numbered classes leave no gaps, and seldom have a single row.
        numbers = [float(amount["whole"] or 0) for amount in amounts]
        lone = sum(count == 1 for count in counts.values())
        measured = max(numbers) - min(numbers) >= len(counts) and 4 * lone >= len(counts)
    if measured:
        raise InputError(
            f"{printable(data.name)}: Column {quoted(label)} holds {len(counts):,} different "
            f"numbers ({listed(counts, most=3)}), which look like measurements, and tfcvae "
            "predicts classes. Group them into classes, or choose another --label. If they are "
            "the codes of classes, also name the column in --categorical."
        )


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
    classes = pd.factorize(rows.labels)[0]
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
    order = np.random.default_rng(0).permutation(np.flatnonzero(classes >= 0))
    rank = pd.Series(classes[order]).groupby(classes[order]).cumcount().to_numpy()
    return order[rank < max(_RARE, _LEAK_ROWS // max(1, classes.max(initial=0) + 1))]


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

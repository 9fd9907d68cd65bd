"""Notice numbers and dates far from those of training, as after a change of unit or of column."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from tfcvae._data.names import counted, listed, quoted
from tfcvae._data.schema.columns import Column, DateColumn, NumberColumn
from tfcvae._errors import notice

_MOST_TOLD = 8
_FEW, _SMALLER, _TINY = 10, 10, 20


class RangeWatch:
    """A watch counts such cells over any number of batches, then gives a notice for each column."""

    def __init__(self, columns: Iterable[Column]) -> None:
        self._columns = [column for column in columns if isinstance(column, NumberColumn)]
        self._counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(5, int))
        self._ends: dict[str, tuple[float, float]] = defaultdict(lambda: (np.inf, -np.inf))

    def see(self, inputs: pd.DataFrame) -> None:
        for column in self._columns:
            values = column.measurements(inputs[column.name])
            if len(values := values[~np.isnan(values)]):
                self._counts[column.name] += _counts(column, values)
                low, high = self._ends[column.name]
                self._ends[column.name] = min(low, values.min()), max(high, values.max())

    def tell(self) -> None:
        found = {c.name: remark for c in self._columns if (remark := self._remark(c))}
        for name, remark in list(found.items())[:_MOST_TOLD]:
            notice(f"Column {quoted(name)} {remark}.")
        if more := list(found)[_MOST_TOLD:]:
            notice(f"Also far from their training values: {listed(more)}.")
        if found:
            notice("Check those units and columns. `tfcvae drift` shows how the score has moved.")

    def _remark(self, column: NumberColumn) -> str:
        rows, outside, far, shrunk, tiny = self._counts[column.name].tolist()
        if not rows:
            return ""
        # A few rows near 0, or just past an end, are to be expected.
        count = max(far, shrunk * (shrunk >= rows / 100), outside * (outside >= _FEW + rows / 5))
        now, then = (
            " to ".join(dict.fromkeys(_spelled(column, end) for end in ends))
            for ends in (self._ends[column.name], (column.min, column.max))
        )
        if count:
            how = "far outside" if count in (far, shrunk) else "outside"
            return (
                f"is {how} its training range, {then}, in {count:,} of {counted(rows, 'row')} "
                f"(here {now})"
            )
        if rows >= _FEW and tiny >= 0.7 * rows:
            return (
                f"is far smaller than in training, where its median was "
                f"{column.spell(column.median)} (here {now})"
            )
        return ""


def _counts(column: NumberColumn, values: np.ndarray) -> np.ndarray:
    """Return five counts of rows.

    They are all rows, those outside the training range, those beyond it by more than its width,
    those that are either so far out or under a tenth of its minimum, and those under a twentieth of
    the median.
    """
    low, high = column.min, column.max
    beyond = np.maximum(low - values, values - high)
    # The slack allows for float32's rounding.
    slack = 1e-6 * max(abs(low), abs(high)) * (not column.origin)
    far = beyond > max(high - low, slack)
    shrunk = tiny = np.zeros(len(values), bool)
    if not isinstance(column, DateColumn):
        # A share from 0 to 1 has no floor to speak of.
        shrunk = (values < low / _SMALLER) & (low > 0) & (column.integer or low > high / 100)
        shrunk &= (values > 0) | (low >= _SMALLER)
        tiny = (values != 0) & (np.abs(values) < abs(column.median) / _TINY)
    return np.array([len(values), *map(np.sum, (beyond > slack, far, shrunk | far, tiny))])


def _spelled(column: NumberColumn, value: float) -> str:
    if not isinstance(column, DateColumn) and column.integer and value != round(value):
        return f"{value:.6g}"
    return column.spell(value)

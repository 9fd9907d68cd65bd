"""An amount and its interval in SQL, from the totals `s0` of its card and `s1` of its spread.

All are NULL for a row whose `is_read` is 0.
"""

from collections.abc import Iterator

import numpy as np

from tfcvae._export.formula import AmountRule
from tfcvae._export.sql.syntax import Expressions, case, number
from tfcvae._losses.links import LARGEST_LOG

ANSWERS = {"prediction": "prediction", "low": "low", "high": "high", "unmatched": "unmatched"}


def header_of(rule: AmountRule) -> str:
    total = "the log of the amount" if rule.multiplies else "the amount"
    per = ", for one unit of exposure" * (rule.exposure is not None)
    return (
        f'The total s0 is {total}{per}.\nThe total s1 widens the 90% interval from "low" to "high".'
    )


def predict_amount(rule: AmountRule) -> Iterator[tuple[str, Expressions]]:
    """Yield each step's name and columns. The last has `prediction`, `low` and `high`."""
    amount = "CASE WHEN s0 < 0 THEN 0e0 ELSE s0 END" if rule.intervals.has_floor else "s0"
    amount = _exp("s0") if rule.multiplies else amount
    amount += "" if rule.exposure is None else f" * x{rule.exposure}"
    yield (
        "amounts",
        [f"CASE WHEN is_read = 1 THEN {amount} END AS prediction", f"{_exp('s1')} AS unit"],
    )
    unit, intervals = "unit * prediction" if rule.multiplies else "unit", rule.intervals
    ends = (
        f"prediction + {unit} * {_interpolated(intervals.knots, reach)} AS {name}"
        for name, reach in (("low", intervals.below), ("high", intervals.above))
    )
    yield "intervals", ["prediction", *ends]
    if intervals.has_floor:
        yield "floored", ["prediction", "CASE WHEN low < 0 THEN 0e0 ELSE low END AS low", "high"]


def _exp(total: str) -> str:
    top, bottom = number(LARGEST_LOG), number(-LARGEST_LOG)
    held = f"CASE WHEN {total} > {top} THEN {top} WHEN {total} < {bottom} THEN {bottom}"
    return f"EXP({held} ELSE {total} END)"


def _interpolated(knots: np.ndarray, values: np.ndarray) -> str:
    lines = [f"WHEN prediction <= {number(knots[0])} THEN {number(values[0])}"]
    for low, high, start, stop in zip(knots, knots[1:], values, values[1:], strict=False):
        rise = f"(prediction - {number(low)}) * {number((stop - start) / (high - low))}"
        lines.append(f"WHEN prediction <= {number(high)} THEN {number(start)} + {rise}")
    return case(*lines, f"ELSE {number(values[-1])}")

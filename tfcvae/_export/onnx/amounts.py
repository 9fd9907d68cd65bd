"""An amount and its interval in ONNX, from the float64 `totals` of its card and of its spread."""

import numpy as np

from tfcvae._export.formula import AmountRule
from tfcvae._export.onnx.graph import GraphBuilder
from tfcvae._losses.links import LARGEST_LOG

OUTPUTS = ("prediction", "low", "high")
_ZERO = np.float64(0)


def predict_amount(
    graph: GraphBuilder, rule: AmountRule, totals: str, exposure: str | None
) -> None:
    """Add the outputs. A missing or negative exposure makes each of them NaN."""
    total, spread = (graph("Gather", totals, np.int64(card), axis=1) for card in (0, 1))
    amount, unit = total, graph("Exp", spread)
    if rule.multiplies:
        amount = graph(
            "Exp", graph("Clip", total, np.float64(-LARGEST_LOG), np.float64(LARGEST_LOG))
        )
    elif rule.intervals.has_floor:
        amount = _floored(graph, total)
    if exposure is not None:
        known = graph("Where", graph("Less", exposure, _ZERO), np.float64("nan"), exposure)
        amount = graph("Mul", amount, known)
    unit = graph("Mul", unit, amount) if rule.multiplies else unit
    low, high = (
        graph(
            "Add",
            amount,
            graph("Mul", unit, _interpolated(graph, amount, rule.intervals.knots, reach)),
        )
        for reach in (rule.intervals.below, rule.intervals.above)
    )
    if rule.intervals.has_floor:
        low = _floored(graph, low)
    for name, value in zip(OUTPUTS, (amount, low, high), strict=True):
        graph("Identity", value, name=name)


def _floored(graph: GraphBuilder, values: str) -> str:
    """Raise values below 0 to it, and keep any NaN."""
    return graph("Where", graph("Less", values, _ZERO), _ZERO, values)


def _interpolated(graph: GraphBuilder, at: str, knots: np.ndarray, values: np.ndarray) -> str:
    """The twin of `np.interp`, as a sum of ramps. The last is flat, so that there is always one."""
    risen = graph("Div", graph("Sub", graph.upright(at), knots), np.append(np.diff(knots), 1))
    steps = graph("Mul", graph("Clip", risen, _ZERO, np.float64(1)), np.append(np.diff(values), 0))
    return graph("Add", graph("ReduceSum", steps, np.array([1]), keepdims=0), values[0])

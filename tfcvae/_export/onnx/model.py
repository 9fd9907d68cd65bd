"""A formula as an ONNX model, from raw columns to `prediction` and `probabilities`."""

import json
from collections.abc import Sequence

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from tfcvae._export.formula import Edge, Formula, Input, Lookup, Sum
from tfcvae._export.onnx import dates as onnx_dates
from tfcvae._export.onnx.graph import Graph
from tfcvae._version import __version__

_OPSET, _ML_OPSET = 15, 2
_OUTPUTS = ("prediction", "probabilities")
_ARRAY = "features"

# An entry of an edge for each row, and its share: None where that is all of it.
Corner = tuple[str, str | None]


def as_onnx(formula: Formula) -> bytes:
    names = input_names(formula)
    prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in names))
    graph = Graph(prefix)
    cells = {at: _cells(graph, formula, at, names) for at in formula.used}
    rows = graph("Slice", graph("Shape", names[0]), np.array([0]), np.array([1]))
    sums = (_log_odds(graph, each, formula.inputs, cells, rows) for each in formula.sums)
    _decide(graph, formula, graph("Concat", *map(graph.upright, sums), axis=1))
    outputs = [
        helper.make_tensor_value_info(_OUTPUTS[0], TensorProto.STRING, ["rows"]),
        helper.make_tensor_value_info(
            _OUTPUTS[1], TensorProto.FLOAT, ["rows", len(formula.classes)]
        ),
    ]
    has_dates = any(formula.inputs[at].type == "date" for at in cells)
    opsets = [
        helper.make_opsetid("", onnx_dates.OPSET if has_dates else _OPSET),
        helper.make_opsetid("ai.onnx.ml", _ML_OPSET),
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "tfcvae", _inputs(formula, names), outputs, graph.constants),
        opset_imports=opsets,
        ir_version=helper.find_min_ir_version_for(opsets),
        producer_name="tfcvae",
        producer_version=__version__,
    )
    helper.set_model_props(model, {"classes": json.dumps(formula.classes)})
    return bytes(model.SerializeToString())


def input_names(formula: Formula) -> list[str]:
    """The columns' own. One that an output has taken gains underscores."""
    if formula.is_array:
        return [_ARRAY]
    names = [each.name for each in formula.inputs]
    for at, name in enumerate(names):
        if name in _OUTPUTS:
            while name in names:
                name += "_"
            names[at] = name
    return names


def _inputs(formula: Formula, names: list[str]) -> list[ValueInfoProto]:
    describe = helper.make_tensor_value_info
    if formula.is_array:
        return [describe(_ARRAY, TensorProto.FLOAT, ["rows", len(formula.inputs)])]
    return [
        describe(
            name, TensorProto.DOUBLE if each.type == "number" else TensorProto.STRING, ["rows"]
        )
        for name, each in zip(names, formula.inputs, strict=True)
    ]


def _cells(graph: Graph, formula: Formula, at: int, names: list[str]) -> str:
    """A category's slot, or −1. A number less its origin as float32, as the model reads it."""
    if formula.is_array:
        return graph("Gather", _ARRAY, np.int64(at), axis=1)
    given, cells = formula.inputs[at], names[at]
    if given.type == "category":
        known = given.slot_of
        # Whole codes are often stored as floats or decimals.
        codes = [name for name in known if name.removeprefix("-").isdecimal()]
        known = {code + tail: known[code] for code in codes for tail in (".0", ".00")} | known
        # No operator trims a string, and many files have a space after each comma.
        slots = {
            before + spelling + after: slot
            for before, after in ((" ", ""), ("", " "), ("", ""))
            for spelling, slot in known.items()
        }
        return graph(
            "LabelEncoder",
            cells,
            keys_strings=list(slots),
            values_int64s=list(slots.values()),
            default_int64=-1,
        )
    numbers = onnx_dates.days(graph, cells) if given.type == "date" else cells
    return graph.cast(graph("Sub", numbers, np.float64(given.origin)), np.float32)


def _log_odds(
    graph: Graph, split: Sum, inputs: Sequence[Input], cells: dict[int, str], rows: str
) -> str:
    base = graph("Expand", np.float32(split.base), rows)
    return graph("Sum", base, *(_points(graph, each, inputs, cells) for each in split.lookups))


def _points(graph: Graph, lookup: Lookup, inputs: Sequence[Input], cells: dict[int, str]) -> str:
    """The entries around each row, weighted by their shares."""
    found = (_corners(graph, e, inputs[e.column], cells[e.column]) for e in lookup.edges)
    corners = [(entry, [share]) for entry, share in next(found)]
    for across in found:
        starts = [graph("Mul", entry, np.int64(lookup.points.shape[1])) for entry, _ in corners]
        corners = [
            (graph("Add", start, entry), [*shares, share])
            for start, (_, shares) in zip(starts, corners, strict=True)
            for entry, share in across
        ]
    table, parts = graph.constant(lookup.points.astype(np.float32).ravel()), []
    for entry, shares in corners:
        parts.append(graph("Gather", table, entry))
        for share in filter(None, shares):
            parts[-1] = graph("Mul", parts[-1], share)
    return graph("Sum", *parts)


def _corners(graph: Graph, edge: Edge, given: Input, cells: str) -> list[Corner]:
    if not len(edge.knots):
        entries = np.full(len(given.slots) + 1, len(edge.groups))  # −1 finds the last
        for entry, slots in enumerate(edge.groups):
            entries[list(slots)] = entry
        return [(graph("Gather", entries, cells), None)]
    knots, is_missing = (edge.knots - given.origin).astype(np.float32), graph("IsNaN", cells)
    x = graph("Clip", graph("Where", is_missing, knots[0], cells), knots[0], knots[-1])
    passed = graph.cast(graph("GreaterOrEqual", graph.upright(x), knots), np.int32)
    count = graph.cast(graph("ReduceSum", passed, np.array([1]), keepdims=0), np.int64)
    below = graph("Sub", count, np.int64(1))
    # At the last knot, and for a missing cell, the next entry's share is 0.
    widths = graph("Gather", np.append(np.diff(knots), np.float32(1)), below)
    share = graph("Div", graph("Sub", x, graph("Gather", knots, below)), widths)
    lower = graph("Where", is_missing, np.int64(len(knots)), below)
    return [(lower, graph("Sub", np.float32(1), share)), (count, share)]


def _decide(graph: Graph, formula: Formula, log_odds: str) -> None:
    """The twin of `Head`, for pure leaves. `log_odds` is (rows, sums)."""
    turns = np.vstack([formula.sides < 0, formula.sides > 0]).astype(np.float32)
    needed = np.array([each.needed for each in formula.sums], np.float32)
    goes_right = graph("Greater", log_odds, needed)
    strays = (graph.cast(each, np.float32) for each in (goes_right, graph("Not", goes_right)))
    missed = graph("MatMul", graph("Concat", *strays, axis=1), turns)
    label = graph("ArgMin", missed, axis=1, keepdims=0)
    graph("Gather", np.array(formula.classes, object), label, name=_OUTPUTS[0])

    surprise = graph("Softplus", graph("Concat", log_odds, graph("Neg", log_odds), axis=1))
    values = graph("Exp", graph("MatMul", surprise, -turns))
    if len(formula.classes) > 2:
        values = _with_leaf_ahead(graph, values, label, len(formula.classes))
    graph("Identity", values, name=_OUTPUTS[1])


def _with_leaf_ahead(graph: Graph, values: str, label: str, classes: int) -> str:
    """The leaf's class shares one mean with each class that is likelier than that mean."""
    is_own = graph("Equal", graph.upright(label), np.arange(classes))
    own = graph("ReduceSum", graph("Where", is_own, values, np.float32(0)), np.array([1]))
    others = graph("Where", is_own, np.float32(0), values)
    ranked = graph("TopK", others, np.array([classes - 1]))
    totals = graph("Add", own, graph("CumSum", ranked, np.int64(1)))
    means = graph("Div", totals, np.arange(2, classes + 1, dtype=np.float32))
    shared = graph("Max", own, graph("TopK", means, np.array([1])))
    behind = graph("Min", values, graph("Mul", shared, np.float32(1 - 1e-6)))
    return graph("Where", is_own, shared, behind)

"""A formula as an ONNX model, from raw columns to `prediction` and `probabilities`.

An amount has `low` and `high` in place of the probabilities. Whole points also give a `score`.
"""

import json
from collections.abc import Callable

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from tfcvae._export.formula import Edge, Formula, Input, Lookup, Sum
from tfcvae._export.onnx import amounts
from tfcvae._export.onnx import dates as onnx_dates
from tfcvae._export.onnx.decision import decide_by_class, decide_by_split
from tfcvae._export.onnx.graph import GraphBuilder
from tfcvae._version import __version__

# Opset 20 is the first with operators on strings.
_OPSET, _STRING_OPSET, _ML_OPSET = 15, 20, 2
_OUTPUTS = ("prediction", "probabilities")
_ARRAY, _SCORE = "features", "score"

# A corner is each row's entry of an edge, and the share of it that counts. None means all of it.
Corner = tuple[str, str | None]


def as_onnx(formula: Formula) -> bytes:
    names = input_names(formula)
    prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in names))
    # An amount's points may all but cancel, so they are added in float64.
    graph = GraphBuilder(prefix, np.float64 if formula.amount else np.float32)
    cells = {at: _cells(graph, formula, at, names) for at in formula.used if at != formula.exposure}
    rows = graph("Slice", graph("Shape", names[0]), np.array([0]), np.array([1]))
    corners = _shared_corners(graph, formula, cells)
    sums = (graph.upright(_total(graph, each, corners, rows)) for each in formula.sums)
    totals = graph("Concat", *sums, axis=1, name=f"{prefix}totals")
    outputs = _outputs(graph, formula, totals, names)
    has_strings = any(formula.inputs[at].type != "number" for at in cells)
    opsets = [
        helper.make_opsetid("", _STRING_OPSET if has_strings else _OPSET),
        helper.make_opsetid("ai.onnx.ml", _ML_OPSET),
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "tfcvae", _inputs(formula, names), outputs, graph.constants),
        opset_imports=opsets,
        ir_version=helper.find_min_ir_version_for(opsets),
        producer_name="tfcvae",
        producer_version=__version__,
    )
    helper.set_model_props(model, {"classes": json.dumps(formula.classes), "totals": totals})
    return bytes(model.SerializeToString())


def _outputs(
    graph: GraphBuilder, formula: Formula, totals: str, names: list[str]
) -> list[ValueInfoProto]:
    describe = helper.make_tensor_value_info
    if rule := formula.amount:
        amounts.predict_amount(graph, rule, totals, None if rule.exposure is None else names[-1])
        return [describe(name, TensorProto.DOUBLE, ["rows"]) for name in amounts.OUTPUTS]
    decide = decide_by_class if formula.is_by_class else decide_by_split
    label, probabilities = decide(graph, formula, totals)
    graph("Gather", np.array(formula.classes, object), label, name=_OUTPUTS[0])
    graph("Identity", probabilities, name=_OUTPUTS[1])
    outputs = [
        describe(_OUTPUTS[0], TensorProto.STRING, ["rows"]),
        describe(_OUTPUTS[1], TensorProto.FLOAT, ["rows", len(formula.classes)]),
    ]
    if scale := formula.scale:
        points = graph(
            "Mul", graph("Gather", totals, np.int64(0), axis=1), np.float32(scale.factor)
        )
        score = graph("Round", graph("Add", points, np.float32(scale.offset)))
        graph("Identity", graph.cast(score, np.int64), name=_SCORE)
        outputs.append(describe(_SCORE, TensorProto.INT64, ["rows"]))
    return outputs


def input_names(formula: Formula) -> list[str]:
    """An input has its column's name, with underscores added where an output has that name."""
    names = [each.name for each in formula.inputs]
    if formula.is_array:
        names = [_ARRAY, *names[len(names) - (formula.exposure is not None) :]]
    outputs = amounts.OUTPUTS if formula.amount else (*_OUTPUTS, *[_SCORE] * bool(formula.scale))
    for at, name in enumerate(names):
        if name in outputs:
            while name in names:
                name += "_"
            names[at] = name
    return names


def _inputs(formula: Formula, names: list[str]) -> list[ValueInfoProto]:
    describe = helper.make_tensor_value_info
    if formula.is_array:
        exposure = [describe(name, TensorProto.DOUBLE, ["rows"]) for name in names[1:]]
        width = len(formula.inputs) - len(exposure)
        return [describe(_ARRAY, TensorProto.FLOAT, ["rows", width]), *exposure]
    return [
        describe(
            name, TensorProto.DOUBLE if each.type == "number" else TensorProto.STRING, ["rows"]
        )
        for name, each in zip(names, formula.inputs, strict=True)
    ]


def _cells(graph: GraphBuilder, formula: Formula, at: int, names: list[str]) -> str:
    """A category becomes its slot, or −1. A number loses its origin and becomes float32."""
    if formula.is_array:
        return graph("Gather", _ARRAY, np.int64(at), axis=1)
    given, cells = formula.inputs[at], names[at]
    if given.type == "category":
        known = given.slot_of
        # Whole codes are often stored as floats or decimals.
        codes = [name for name in known if name.removeprefix("-").isdecimal()]
        known = {code + tail: known[code] for code in codes for tail in (".0", ".00")} | known
        return graph(
            "LabelEncoder",
            _trimmed(graph, cells),
            keys_strings=list(known),
            values_int64s=list(known.values()),
            default_int64=-1,
        )
    numbers = onnx_dates.days(graph, cells) if given.type == "date" else cells
    return graph.cast(graph("Sub", numbers, np.float64(given.origin)), np.float32)


def _trimmed(graph: GraphBuilder, cells: str) -> str:
    """Remove outer spaces, as a split into one piece does.

    Cells that are all empty would give no piece at all, so one more cell joins them meanwhile.
    """
    pieces = graph(
        "StringSplit", graph("Concat", cells, np.array(["x"], object), axis=0), maxsplit=0
    )
    return graph(
        "Slice", graph("Gather", pieces, np.int64(0), axis=1), np.array([0]), np.array([-1])
    )


def _shared_corners(
    graph: GraphBuilder, formula: Formula, cells: dict[int, str]
) -> Callable[[Edge], list[Corner]]:
    """The classes' cards have many edges in common, and the graph searches each only once."""
    found: dict[object, list[Corner]] = {}

    def corners(edge: Edge) -> list[Corner]:
        if (key := (edge.column, edge.knots.tobytes(), edge.groups)) not in found:
            found[key] = _corners(graph, edge, formula.inputs[edge.column], cells[edge.column])
        return found[key]

    return corners


def _total(
    graph: GraphBuilder, card: Sum, corners_of: Callable[[Edge], list[Corner]], rows: str
) -> str:
    base = graph("Expand", graph.points(card.base), rows)
    return graph("Sum", base, *(_points(graph, each, corners_of) for each in card.lookups))


def _points(graph: GraphBuilder, lookup: Lookup, corners_of: Callable[[Edge], list[Corner]]) -> str:
    """A row's points are those of the entries around it, weighted by their shares."""
    found = map(corners_of, lookup.edges)
    corners = [(entry, [share]) for entry, share in next(found)]
    for across in found:
        starts = [graph("Mul", entry, np.int64(lookup.points.shape[1])) for entry, _ in corners]
        corners = [
            (graph("Add", start, entry), [*shares, share])
            for start, (_, shares) in zip(starts, corners, strict=True)
            for entry, share in across
        ]
    table, parts = graph.constant(lookup.points.astype(graph.points).ravel()), []
    for entry, shares in corners:
        parts.append(graph("Gather", table, entry))
        for share in filter(None, shares):
            parts[-1] = graph("Mul", parts[-1], share)
    return graph("Sum", *parts)


def _corners(graph: GraphBuilder, edge: Edge, given: Input, cells: str) -> list[Corner]:
    if not len(edge.knots):
        entries = np.full(len(given.slots) + 1, len(edge.groups))  # The slot −1 finds the last.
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
    share = graph.cast(share, graph.points)
    lower = graph("Where", is_missing, np.int64(len(knots) + len(edge.codes)), below)
    for entry, code in enumerate(edge.codes, len(knots)):
        is_code = graph("Equal", cells, np.float32(code - given.origin))
        lower = graph("Where", is_code, np.int64(entry), lower)
        share = graph("Where", is_code, graph.points(0), share)
    if edge.is_stepped:
        return [(lower, None)]
    return [(lower, graph("Sub", graph.points(1), share)), (count, share)]

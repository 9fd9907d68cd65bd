"""A card's points in SQL, as CASE expressions over the columns `x` that hold the read cells."""

from collections.abc import Iterable, Sequence

import numpy as np

from tfcvae._errors import printable
from tfcvae._export.formula import Edge, Formula, Input, Lookup, Sum
from tfcvae._export.sql.categories import slot_codes
from tfcvae._export.sql.syntax import in_brackets, number

_NEGLIGIBLE_POINTS = 2e-6


def rounded_inputs(formula: Formula) -> set[int]:
    """The numbers whose curves are so steep that the model's rounding to float32 shows.

    It shows at any step or code. An amount's points may all but cancel, so it may show there too.
    """
    found, negligible = set(), 0 if formula.amount else _NEGLIGIBLE_POINTS
    for lookup in (lookup for each in formula.sums for lookup in each.lookups):
        for axis, edge in enumerate(lookup.edges):
            if len(edge.knots) and (edge.codes or edge.is_stepped):
                found.add(edge.column)
            elif len(edge.knots) > 1:
                knots = edge.knots - formula.inputs[edge.column].origin
                ulp = np.spacing(np.abs(knots).astype(np.float32))
                rises = np.abs(np.diff(np.moveaxis(lookup.points, axis, -1)[..., :-1]))
                moved = rises * np.maximum(ulp[1:], ulp[:-1]) / np.diff(knots)
                if moved.max() > negligible:
                    found.add(edge.column)
    return found


def lookup_points(lookup: Lookup, formula: Formula, rounded: set[int]) -> str:
    """The expression of a term's points, which are whole where the card has a scale."""
    points = formula.scale.whole(lookup.points) if formula.scale else lookup.points
    return _points(lookup.edges, points, formula.inputs, rounded, "\n      ")


def card_total(card: Sum, formula: Formula, rounded: set[int]) -> str:
    """The expression that adds up a card's base and its terms' points."""

    def term(lookup: Lookup) -> str:
        points = lookup_points(lookup, formula, rounded)
        return f"\n    -- {printable(lookup.name)}\n    + {points}"

    terms = in_brackets([*map(term, card.lookups)], " + (0{})")
    if formula.scale:
        return f"CAST({formula.scale.score(card.base)}{terms} AS INTEGER)"
    # Without the cast, PostgreSQL would add up the points of categories as slow, exact decimals.
    return f"CAST({number(card.base, 12)} AS DOUBLE PRECISION){terms}"


def _points(
    edges: Sequence[Edge], points: np.ndarray, inputs: Sequence[Input], rounded: set[int], gap: str
) -> str:
    """A pair is a curve along its first column, whose heights are curves along its second."""
    if not edges or not points.any():
        return str(points.flat[0]) if points.dtype.kind == "i" else number(points.flat[0], 12)
    edge, x, given = edges[0], f"x{edges[0].column}", inputs[edges[0].column]

    def height(values: np.ndarray) -> str:
        return _points(edges[1:], values, inputs, rounded, " ")

    if not len(edge.knots):
        lines = [
            f"WHEN {x} IN ({', '.join(map(str, slot_codes(given, slots)))}) THEN {height(values)}"
            + (f" -- {_listed(given.labels[slot] for slot in slots)}" if "\n" in gap else "")
            for slots, values in zip(edge.groups, points, strict=False)
        ]
        return gap.join(["CASE", *lines, "ELSE 0e0 END"])
    # PostgreSQL raises an error where a product underflows. To float32 these knots are 0 anyway.
    knots = np.where(np.abs(edge.knots) < 1e-50, 0, edge.knots)
    codes = np.array(edge.codes)
    if edge.column in rounded:
        knots, codes = (
            (at - given.origin).astype(np.float32).astype(float) for at in (knots, codes)
        )
    lines = [f"WHEN {x} IS NULL THEN {height(points[-1])}"]
    for code, values in zip(codes, points[len(knots) :], strict=False):
        lines.append(f"WHEN {x} = {number(code)} THEN {height(values)}")
    last = f"ELSE {height(points[len(knots) - 1])} END"
    if edge.is_stepped:
        steps = zip(knots[1:], points, strict=False)
        lines += (f"WHEN {x} < {number(cut)} THEN {height(values)}" for cut, values in steps)
        return gap.join(["CASE", *lines, last])
    lines.append(f"WHEN {x} <= {number(knots[0])} THEN {height(points[0])}")
    for low, high, start, stop in zip(knots, knots[1:], points, points[1:], strict=False):
        rise = f"({x} - {number(low)}) * {height((stop - start) / (high - low))}"
        lines.append(f"WHEN {x} <= {number(high)} THEN {height(start)} + {rise}")
    return gap.join(["CASE", *lines, last])


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(printable, names))

"""A formula as one query over a table `input`: CASE expressions, and no joins.

Users' text stands only in quoted names, quoted strings and one-line comments.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tfcvae._data.names import quoted
from tfcvae._errors import InputError, printable
from tfcvae._exports.formula import Edge, Formula, Input, Lookup, Sum

MOST_COLUMNS = 1_600  # of a query's step. PostgreSQL takes no more, and SQLite 2,000.
_NEGLIGIBLE_POINTS = 2e-6
_TERMS_A_BRACKET = 100  # Databases limit the depth of an expression.
_HEADER = """\
-- A tfcvae model. It reads the table or view "input", whose numbers are numeric, whose
-- categories and ISO dates are text, and whose missing cells are NULL.
-- Each s is a split's points: the log odds of its right side.
-- MATERIALIZED only saves time. Delete it where a database doesn't know it."""

Step = tuple[str, list[str]]  # its name, and the columns that it adds


def as_sql(formula: Formula, keep: Sequence[str] = ()) -> str:
    """The query gives the columns `keep`, then `prediction` and each `p_CLASS`."""
    answers = ["prediction", *(f"p_{name}" for name in formula.classes)]
    if taken := [name for name in keep if name.lower() in map(str.lower, answers)]:
        raise InputError(f"--keep names {quoted(taken[0])}, which is a column of the answer.")
    rounded = _rounded_inputs(formula)
    cells = [f"input.{_name(name)} AS kept{at}" for at, name in enumerate(keep)]
    cells += (_cell(at, formula.inputs[at], at in rounded) for at in formula.used)
    steps = [
        *_dates({at: at in rounded for at in formula.used if formula.inputs[at].kind == "date"}),
        ("rounded", [_as_float32(at, formula.inputs[at].origin) for at in sorted(rounded)]),
        ("points", [_sum(each, formula.inputs, rounded) for each in formula.sums]),
        *_decision(formula),
    ]
    if (width := len(cells) + sum(len(columns) for _, columns in steps)) > MOST_COLUMNS:
        raise InputError(
            f"This model's query would need {width:,} columns, and databases take about "
            f"{MOST_COLUMNS:,}. Use --format onnx."
        )
    parts, source = [_step("cells", cells or ["1 AS one"], "input")], "cells"
    for name, columns in steps:
        if columns:
            parts.append(_step(name, ["*", *columns], source))
            source = name
    kept = (f"kept{at} AS {_name(name)}" for at, name in enumerate(keep))
    given = (f"{v} AS {_name(name)}" for v, name in zip(_answers(formula), answers, strict=True))
    steps_in_all, last = ",\n".join(parts), _select([*kept, *given], source)
    return f"{_HEADER}\nWITH {steps_in_all}\n{last}\n"


def _step(name: str, columns: list[str], source: str) -> str:
    return f"{name} AS MATERIALIZED (\n{_select(columns, source)}\n)"


def _select(columns: list[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"


def _name(name: str) -> str:
    return _in_quotes(name, '"')


def _text(text: str) -> str:
    return _in_quotes(text, "'")


def _in_quotes(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL can't spell {quoted(text)}, which holds a NUL. Use --format onnx.")
    return mark + text.replace(mark, 2 * mark) + mark


def _number(value: float, digits: int | None = None) -> str:
    """With an exponent, or DuckDB would read a decimal of fixed size."""
    text = f"{value + 0.0:.{digits}g}" if digits else repr(float(value)).removesuffix(".0")
    text += "e0" * ("e" not in text)
    return f"({text})" if text.startswith("-") else text


def _cell(at: int, given: Input, is_rounded: bool) -> str:
    cell = f"input.{_name(given.name)}"  # Alone, SQLite would take a wrong name for a string.
    if given.kind == "number":
        return f"CAST({cell} AS DOUBLE PRECISION) AS {'exact' if is_rounded else 'x'}{at}"
    text = f"TRIM(CAST({cell} AS TEXT))"
    if given.kind == "date":
        return f"NULLIF({text}, '') AS date{at}"
    lines = (
        " ".join(f"WHEN {_text(spelling)} THEN {slot}" for spelling in spellings)
        for slot, spellings in enumerate(given.slots)
    )
    return "\n    ".join([f"CASE COALESCE({text}, '')", *lines, f"ELSE -1 END AS x{at}"])


def _dates(is_rounded: dict[int, bool]) -> Iterator[Step]:
    """Days since 1970, by arithmetic, since no two databases share their date functions."""
    fields, days = [], []
    for at, is_so in is_rounded.items():
        date, year, month = f"date{at}", f"year{at}", f"month{at}"

        def part(start: object, size: int = 2, date: str = date) -> str:
            return f"CAST('0' || SUBSTR({date}, {start}, {size}) AS INTEGER)"

        # Years that start in March put the leap day last.
        fields.append(f"{part(1, 4)} - CASE WHEN {part(6)} <= 2 THEN 1 ELSE 0 END AS {year}")
        fields.append(f"({part(6)} + 9) % 12 AS {month}")
        leap_days = f"{_whole(year, 4)} - {_whole(year, 100)} + {_whole(year, 400)}"
        whole = f"365 * {year} + {leap_days} + {_whole(f'(153 * {month} + 2)', 5)} + {part(9)}"
        hours, minutes = part(f"LENGTH({date}) - 4"), part(f"LENGTH({date}) - 1")
        zones = (
            f"  WHEN {date} LIKE '%:__%{sign}__:__' THEN {sign}(3600 * {hours} + 60 * {minutes})"
            for sign in "+-"
        )
        seconds = [
            f"3600 * {part(12)} + 60 * {part(15)}",
            f"+ CASE WHEN SUBSTR({date}, 17, 1) = ':' THEN {part(18)} ELSE 0 END",
            *("- CASE", *zones, "  ELSE 0 END"),
        ]
        clock, name = "\n      ".join(seconds), "exact" if is_so else "x"
        days.append(f"{whole} - 719469\n    + ({clock}) / 86400e0 AS {name}{at}")
    yield "calendar", fields
    yield "days", days


def _whole(value: str, divisor: int) -> str:
    """Some databases' `/` rounds down, and others' doesn't."""
    return f"({value} - {value} % {divisor}) / {divisor}"


def _rounded_inputs(formula: Formula) -> set[int]:
    """The numbers whose curves are so steep that the model's rounding to float32 shows."""
    found = set()
    for lookup in (lookup for each in formula.sums for lookup in each.lookups):
        for axis, edge in enumerate(lookup.edges):
            if len(edge.knots) > 1:
                knots = edge.knots - formula.inputs[edge.column].origin
                ulp = np.spacing(np.abs(knots).astype(np.float32))
                rises = np.abs(np.diff(np.moveaxis(lookup.points, axis, -1)[..., :-1]))
                moved = rises * np.maximum(ulp[1:], ulp[:-1]) / np.diff(knots)
                if moved.max() > _NEGLIGIBLE_POINTS:
                    found.add(edge.column)
    return found


def _as_float32(at: int, origin: float) -> str:
    """Veltkamp's splitting keeps 24 bits, in a database with no such type too."""
    value = f"(exact{at} - {_number(origin)})" if origin else f"exact{at}"
    return f"{value} * 536870913e0 - ({value} * 536870913e0 - {value}) AS x{at}"


def _sum(split: Sum, inputs: Sequence[Input], rounded: set[int]) -> str:
    def term(lookup: Lookup) -> str:
        points = _points(lookup.edges, lookup.points, inputs, rounded, "\n      ")
        return f"\n    -- {printable(lookup.name)}\n    + {points}"

    terms, size = [*map(term, split.lookups)], _TERMS_A_BRACKET
    if len(terms) > size:
        terms = [f" + (0{''.join(terms[at : at + size])})" for at in range(0, len(terms), size)]
    return f"{_number(split.base, 12)}{''.join(terms)}\n  AS s{split.node}"


def _points(
    edges: Sequence[Edge], points: np.ndarray, inputs: Sequence[Input], rounded: set[int], gap: str
) -> str:
    """A pair is a curve along its first column, whose heights are curves along its second."""
    if not edges or not points.any():
        return _number(points.flat[0], 12)
    edge, x, given = edges[0], f"x{edges[0].column}", inputs[edges[0].column]

    def height(values: np.ndarray) -> str:
        return _points(edges[1:], values, inputs, rounded, " ")

    if not len(edge.knots):
        lines = [
            f"WHEN {x} IN ({', '.join(map(str, slots))}) THEN {height(values)}"
            + (f" -- {_listed(given.labels[slot] for slot in slots)}" if "\n" in gap else "")
            for slots, values in zip(edge.groups, points, strict=False)
        ]
        return gap.join(["CASE", *lines, "ELSE 0e0 END"])
    knots = edge.knots
    if edge.column in rounded:
        knots = (knots - given.origin).astype(np.float32).astype(float)
    lines = [f"WHEN {x} IS NULL THEN {height(points[-1])}"]
    lines.append(f"WHEN {x} <= {_number(knots[0])} THEN {height(points[0])}")
    for low, high, start, stop in zip(knots, knots[1:], points, points[1:], strict=False):
        rise = f"({x} - {_number(low)}) * {height((stop - start) / (high - low))}"
        lines.append(f"WHEN {x} <= {_number(high)} THEN {height(start)} + {rise}")
    return gap.join(["CASE", *lines, f"ELSE {height(points[-2])} END"])


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(printable, names))


def _decision(formula: Formula) -> Iterator[Step]:
    """`label` is the class of the row's leaf, and each `q` the product along a class's path."""
    paths = [
        [(each, side) for each, side in zip(formula.sums, sides, strict=True) if side]
        for sides in formula.sides.T
    ]
    tests, products = [], []
    for label, path in enumerate(paths):
        turns = (f"s{s.node} {'>' if side > 0 else '<='} {_number(s.needed)}" for s, side in path)
        tests.append(f"WHEN {' AND '.join(turns)} THEN {label}")
        shares = (f" / (1 + EXP({'-' * int(side > 0)}s{each.node}))" for each, side in path)
        products.append(f"1e0{''.join(shares)} AS q{label}")
    yield "leaves", ["\n    ".join(["CASE", *tests, "END AS label"]), *products]
    if len(paths) > 2:
        labels = range(len(paths))
        beats = (
            f"WHEN {' AND '.join(f'q{own} >= q{other}' for other in labels[own + 1 :])} THEN {own}"
            for own in labels[:-1]
        )
        yield "ranked", ["\n    ".join(["CASE", *beats, f"ELSE {labels[-1]} END AS likeliest"])]
        chosen = " ".join(f"WHEN {label} THEN q{label}" for label in labels)
        yield "chosen", [f"CASE {by} {chosen} END AS q_{by}" for by in ("label", "likeliest")]


def _answers(formula: Formula) -> Iterator[str]:
    """As in `Head`, a leaf's class trades probabilities with a likelier one, but for a cut-off."""
    names = (f"WHEN {label} THEN {_text(name)}" for label, name in enumerate(formula.classes))
    yield f"CASE label {' '.join(names)} END"
    for label in range(len(formula.classes)):
        traded = f"CASE {label} WHEN label THEN q_likeliest WHEN likeliest THEN q_label"
        yield f"{traded} ELSE q{label} END" if len(formula.classes) > 2 else f"q{label}"

"""A two-class card's reasons in SQL. They must equal the served ones.

Each `c` is a column's points for the right side, and each `w` a reason's weight for the label.
SQL can't sort a row's columns, so a reason's place is the number of those that weigh more.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tfcvae._errors import InputError
from tfcvae._export.formula import Formula
from tfcvae._export.sql.points import lookup_points
from tfcvae._export.sql.syntax import Expressions, case, in_brackets, number, string
from tfcvae._model.cards.base import FAVOURS

_MOST_COLUMNS = 200  # The query grows with the square of their number.


@dataclass(frozen=True, eq=False)
class SqlReasons:
    """`texts` and `leaders` are as `Schema.reason_texts` gives them."""

    count: int
    texts: np.ndarray
    leaders: np.ndarray

    @property
    def names(self) -> list[str]:
        return [f"reason_{rank}" for rank in range(1, self.count + 1)]


def column_points(formula: Formula, rounded: set[int]) -> Expressions:
    """Give each `c`. A pair's points are shared equally between its columns."""
    if formula.amount or len(formula.classes) != 2:
        raise InputError(
            "SQL gives reasons only for two classes. Use `predict --reasons`, or the SavedModel."
        )
    if len(formula.used) > _MOST_COLUMNS:
        raise InputError(
            f"SQL gives reasons for at most {_MOST_COLUMNS} columns, and this card has "
            f"{len(formula.used):,}. Train with --max-terms, or use `predict --reasons`."
        )
    terms: dict[int, list[str]] = {at: [] for at in formula.used}
    for lookup in formula.sums[0].lookups:
        points = lookup_points(lookup, formula, rounded) + " / 2e0" * (len(lookup.edges) - 1)
        for edge in lookup.edges:
            terms[edge.column].append(f"\n    + {points}")
    return [f"CAST(0 AS DOUBLE PRECISION){''.join(own)} AS c{at}" for at, own in terms.items()]


def reason_steps(
    formula: Formula, reasons: SqlReasons, passed: Sequence[str]
) -> Iterator[tuple[str, Expressions]]:
    """Yield the steps from `label` and each `c` to the reasons. They pass on what is `passed`."""
    leaders = np.unique(reasons.leaders[:, formula.used]).tolist()
    # Whole points are compared as they are, so that their ties are exact.
    factor = formula.scale.factor if formula.scale else 1.0
    signs, least = formula.sides[0] * np.sign(factor), number(FAVOURS * abs(factor))

    def weight(leader: int, label: int) -> str:
        own = [f"c{at}" for at in formula.used if reasons.leaders[label, at] == leader]
        return f"WHEN {label} THEN {'-' * int(signs[label] < 0)}({' + '.join(own) or 0})"

    weights = (f"CASE label {weight(at, 0)} {weight(at, 1)} END AS w{at}" for at in leaders)
    yield "weights", [*passed, *weights]

    def place(own: int) -> str:
        tests = (f"w{at} {'>=' if at < own else '>'} w{own}" for at in leaders if at != own)
        ahead = in_brackets([f" + CASE WHEN {t} THEN 1 ELSE 0 END" for t in tests], " + (0{})")
        return f"CASE WHEN w{own} > {least} THEN 1{ahead} END AS place{own}"

    yield "places", [*passed, *map(place, leaders)]

    def text(at: int) -> str:
        first, second = map(string, reasons.texts[:, at])
        return first if first == second else f"CASE label WHEN 0 THEN {first} ELSE {second} END"

    def reason(rank: int) -> str:
        lines = [f"WHEN place{at} = {rank} THEN {text(at)}" for at in leaders]
        return case(*lines) if lines else "CAST(NULL AS TEXT)"

    named = (f"{reason(rank)} AS {name}" for rank, name in enumerate(reasons.names, 1))
    yield "reasons", [*passed, *named]

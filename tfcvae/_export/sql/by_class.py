"""The class and the probabilities in SQL, where each class has a card.

Each `s` is a class's total, and `top` is the largest of them. `label` is its class, and each `p` is
a class's probability, which is the softmax of the totals. Both are NULL where `is_read` is 0.
"""

from collections.abc import Iterator

from tfcvae._export.formula import Formula
from tfcvae._export.sql.syntax import LEAST_LOG, Expressions, case, in_brackets


def decide_by_class(formula: Formula) -> Iterator[tuple[str, Expressions]]:
    """Yield each step's name and columns. The last step has `label` and each `p`."""
    labels = range(len(formula.classes))
    totals = [f"s{k}" for k in labels]
    # The databases share no function for a row's largest column, so the totals meet in pairs.
    leaders, count = totals, 0
    while len(leaders) > 1:
        larger = [_larger(*leaders[at : at + 2]) for at in range(0, len(leaders), 2)]
        leaders, count = [f"top{at}" for at in range(len(larger))], count + 1
        found = (f"{value} AS {leader}" for value, leader in zip(larger, leaders, strict=True))
        yield f"largest{count}", ["is_read", *totals, *found]
    wins = (f"WHEN s{k} = top0 THEN {k}" for k in formula.leaf_labels)
    label = case("WHEN is_read = 0 THEN NULL", *wins)
    odds = (
        f"CASE WHEN is_read = 0 THEN NULL WHEN s{k} - top0 < {LEAST_LOG} THEN 0e0"
        f" ELSE EXP(s{k} - top0) END AS odds{k}"
        for k in labels
    )
    yield "leaves", [f"{label} AS label", *odds]
    whole = in_brackets([f" + odds{k}" for k in labels], " + (0{})")
    yield "summed", ["label", *(f"odds{k}" for k in labels), f"0{whole} AS whole"]
    yield "probabilities", ["label", *(f"odds{k} / whole AS p{k}" for k in labels)]


def _larger(first: str, second: str | None = None) -> str:
    return f"CASE WHEN {second} > {first} THEN {second} ELSE {first} END" if second else first

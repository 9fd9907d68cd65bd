"""From the cards' totals to a class and the probabilities, in SQL: the twin of `Head`.

`label` is the class of the row's leaf, each `t` a class's log probability, and each `p` its
probability. All are NULL for a row whose `is_read` is 0.
"""

from collections.abc import Iterator

from tfcvae._exports.formula import Formula, Sum
from tfcvae._exports.sql_syntax import Columns, case, number

Path = list[tuple[Sum, int]]  # the splits above a class, each with +1 if it lies right, else −1

# PostgreSQL's EXP raises an error beyond ±709, so its argument is kept within these.
_LEAST_LOG, _SURE = -700, 40


def decide(formula: Formula) -> Iterator[tuple[str, Columns]]:
    """Each step's name and columns. The last has `label` and each `p`."""
    paths = [
        [(each, side) for each, side in zip(formula.sums, sides, strict=True) if side]
        for sides in formula.sides.T
    ]
    labels = range(len(paths))
    leaf = case(
        "WHEN is_read = 0 THEN NULL", *(f"WHEN {_reaches(paths[k])} THEN {k}" for k in labels)
    )
    yield "leaves", [f"{leaf} AS label", *(f"{_log_product(paths[k])} AS t{k}" for k in labels)]
    if len(paths) > 2:
        yield from _leaf_on_top(labels)
    shares = (
        f"CASE WHEN label IS NULL THEN NULL WHEN t{k} < {_LEAST_LOG} THEN 0e0 ELSE EXP(t{k}) END"
        for k in labels
    )
    yield "probabilities", ["label", *(f"{share} AS p{k}" for k, share in enumerate(shares))]


def _reaches(path: Path) -> str:
    turns = (f"s{s.node} {'>' if side > 0 else '<='} {number(s.needed)}" for s, side in path)
    return " AND ".join(turns)


def _log_product(path: Path) -> str:
    """The log of the product of each turn's probability."""
    odds = (f"{'-' * int(side > 0)}s{split.node}" for split, side in path)
    return "0e0" + "".join(
        f"\n    - CASE WHEN {against} > {_SURE} THEN {against} WHEN {against} < -{_SURE} THEN 0e0"
        f" ELSE LN(1 + EXP({against})) END"
        for against in odds
    )


def _leaf_on_top(labels: range) -> Iterator[tuple[str, Columns]]:
    """The leaf's class trades probabilities with a likelier one."""
    logs = [f"t{k}" for k in labels]
    beats = (
        f"WHEN {' AND '.join(f't{own} >= t{other}' for other in labels[own + 1 :])} THEN {own}"
        for own in labels[:-1]
    )
    yield "ranked", ["label", *logs, case(*beats, f"ELSE {labels[-1]}") + " AS likeliest"]
    chosen = " ".join(f"WHEN {k} THEN t{k}" for k in labels)
    both = [f"CASE {by} {chosen} END AS t_{by}" for by in ("label", "likeliest")]
    yield "chosen", ["label", "likeliest", *logs, *both]
    trade = "WHEN label THEN t_likeliest WHEN likeliest THEN t_label"
    yield "traded", ["label", *(f"CASE {k} {trade} ELSE t{k} END AS t{k}" for k in labels)]

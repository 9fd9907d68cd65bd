"""From the cards' totals to a class and the probabilities, in SQL: the twin of `Head`.

`label` is the class of the row's leaf, each `t` a class's log probability, and each `p` its
probability. All are NULL for a row whose `is_read` is 0.
"""

from collections.abc import Iterator

from tfcvae._export.formula import Formula, Sum
from tfcvae._export.sql.syntax import Columns, case, in_brackets, number

Path = list[tuple[Sum, int]]  # the splits above a class, each with +1 if it lies right, else −1

# PostgreSQL's EXP raises an error beyond ±709, so its argument is kept within these.
_LEAST_LOG, _SURE = -700, 40
_MOST_ROUNDS = 16  # of averaging. Each is a step of Newton's method, so these leave less than 1e-6.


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
    shares = (
        f"CASE WHEN label IS NULL THEN NULL WHEN t{k} < {_LEAST_LOG} THEN 0e0 ELSE EXP(t{k}) END"
        for k in labels
    )
    yield "probabilities", ["label", *(f"{share} AS p{k}" for k, share in enumerate(shares))]
    if len(paths) > 2:
        yield from _with_leaf_ahead(labels)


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


def _with_leaf_ahead(labels: range) -> Iterator[tuple[str, Columns]]:
    """The leaf's class shares one mean with each class that is likelier than that mean.

    SQL can't sort a row's columns, so each round averages those above the last round's mean.
    """
    shares = [f"p{k}" for k in labels]
    own = f"CASE label {' '.join(f'WHEN {k} THEN p{k}' for k in labels)} END"
    yield "mean0", ["label", *shares, f"{own} AS own", f"{own} AS mean"]

    def total(values: list[str]) -> str:
        pairs = zip(shares, values, strict=True)
        terms = [f" + CASE WHEN {share} > mean THEN {value} ELSE 0 END" for share, value in pairs]
        return in_brackets(terms, " + (0{})")

    mean = f"(own{total(shares)})\n    / (1{total(['1'] * len(shares))}) AS mean"
    for count in range(1, min(len(shares) - 1, _MOST_ROUNDS) + 1):
        yield f"mean{count}", ["label", *shares, "own", mean]
    behind = f"mean * {number(1 - 1e-6)}"
    averaged = (
        f"CASE WHEN label = {k} THEN mean WHEN p{k} > {behind} THEN {behind} ELSE p{k} END AS p{k}"
        for k in labels
    )
    yield "averaged", ["label", *averaged]

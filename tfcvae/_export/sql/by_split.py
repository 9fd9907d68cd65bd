"""The class and the probabilities in SQL, where each split has a card.

That is so for two classes, and for any number of them in a run of release 0.2. Each `s` is the log
odds of a split's right side.
`label` is the class of the row's leaf, each `t` a class's log probability, and each `p` its
probability. All are NULL for a row whose `is_read` is 0.
"""

from collections.abc import Iterator

from tfcvae._export.formula import Formula
from tfcvae._export.sql.syntax import LEAST_LOG, Expressions, case, in_brackets, number

# A path lists the splits above a class, each with +1 if the class lies right of it, and else −1.
Path = list[tuple[int, int]]

_SURE = 40  # Beyond these log odds, float64 can't tell log(1 + exp(x)) from x or from 0.
_MOST_ROUNDS = 16  # Each round of averaging is a step of Newton's method, so 16 leave under 1e-6.


def decide_by_split(formula: Formula) -> Iterator[tuple[str, Expressions]]:
    """Yield each step's name and columns. The last step has `label` and each `p`."""
    paths = [[(at, side) for at, side in enumerate(sides) if side] for sides in formula.sides.T]
    labels = range(len(paths))
    reached = (f"WHEN {_reaches(formula, paths[k])} THEN {k}" for k in labels)
    leaf = case("WHEN is_read = 0 THEN NULL", *reached)
    yield "leaves", [f"{leaf} AS label", *(f"{_log_product(paths[k])} AS t{k}" for k in labels)]
    shares = (
        f"CASE WHEN label IS NULL THEN NULL WHEN t{k} < {LEAST_LOG} THEN 0e0 ELSE EXP(t{k}) END"
        for k in labels
    )
    yield "probabilities", ["label", *(f"{share} AS p{k}" for k, share in enumerate(shares))]
    if len(paths) > 2:
        yield from _with_leaf_ahead(labels)


def _reaches(formula: Formula, path: Path) -> str:
    return " AND ".join(
        f"s{at} {'>' if side > 0 else '<='} {number(formula.sums[at].needed)}" for at, side in path
    )


def _log_product(path: Path) -> str:
    """The log of the product of each turn's probability."""
    odds = (f"{'-' * int(side > 0)}s{split}" for split, side in path)
    return "0e0" + "".join(
        f"\n    - CASE WHEN {against} > {_SURE} THEN {against} WHEN {against} < -{_SURE} THEN 0e0"
        f" ELSE LN(1 + EXP({against})) END"
        for against in odds
    )


def _with_leaf_ahead(labels: range) -> Iterator[tuple[str, Expressions]]:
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

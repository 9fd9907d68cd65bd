"""A formula as one query over a table `input`, for SQLite, DuckDB and PostgreSQL.

The query is a chain of steps with no joins: some read the cells, one adds up the points, and the
rest decide. Users' text stands only in quoted names, quoted strings and one-line comments.
"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from tfcvae._data.names import quoted
from tfcvae._errors import InputError, printable
from tfcvae._export.forms import forms_of
from tfcvae._export.formula import Formula
from tfcvae._export.sql import amounts
from tfcvae._export.sql.by_class import decide_by_class
from tfcvae._export.sql.by_split import decide_by_split
from tfcvae._export.sql.categories import read_category
from tfcvae._export.sql.dates import read_date
from tfcvae._export.sql.numbers import as_float32, is_unreadable, read_number
from tfcvae._export.sql.points import card_total, rounded_inputs
from tfcvae._export.sql.reasons import SqlReasons, column_points, reason_steps
from tfcvae._export.sql.syntax import Expressions, cell, in_brackets, name, number, string

MOST_COLUMNS = 1_600  # PostgreSQL takes no more in one step of a query, and SQLite takes 2,000.
_LONGEST_NAME = 63  # PostgreSQL cuts a name after this many bytes.
# PostgreSQL compiles a query that it expects to be costly, and for many cards that takes minutes.
# This condition keeps every row, but the planner expects it to keep one in 200, so the cost is low.
_EVERY_ROW = "\nWHERE input_row + 0 = input_row"
Steps = Iterator[tuple[str, Expressions]]
_READERS = {"number": read_number, "date": read_date, "category": read_category}
_HEADER = """\
A tfcvae model, for SQLite, DuckDB or PostgreSQL. Other databases need a translation.
It reads these columns of the table or view "input", where a missing cell is NULL:
{forms}
The answer's column "unmatched" names the columns whose cells it doesn't recognise. A row with
such a number or date gets no prediction. A category that training never saw scores 0.
Each x is a cell as it was read. The step "points" adds up each card's total.
{totals}"""
_BY_CLASS = """\
The totals s0, s1 and so on are those of the classes, in the order of the answer's columns. The
largest wins, and the difference of two totals is the log odds between their classes."""
_BY_SPLIT = "Each total s is a split's, and is the log odds of its right side."
_SCORE = "The score is {}. It gives s0, the log odds of the positive class."


def as_sql(formula: Formula, keep: Sequence[str] = (), reasons: SqlReasons | None = None) -> str:
    """The query gives the columns `keep`, then `prediction`, each `p_CLASS` and `unmatched`.

    An amount has `low` and `high` in place of the probabilities. Any `score` and `reasons` follow.
    """
    answers, totals, last_steps = _ending(formula)
    if formula.scale:
        answers = {**answers, "score": "CASE WHEN label IS NOT NULL THEN score END"}
        totals = _SCORE.format(formula.scale)
    answers = {**answers, **{each: each for each in (reasons.names if reasons else ())}}
    taken = {_as_cut(column.lower()) for column in answers}
    if clashes := [column for column in keep if _as_cut(column.lower()) in taken]:
        raise InputError(f"--keep names {quoted(clashes[0])}, which is a column of the answer.")
    kept = [f"kept{at}" for at in range(len(keep))]
    passed = [f"{cell(column)} AS {alias}" for column, alias in zip(keep, kept, strict=True)]
    # DuckDB shuffles rows as it works in parallel, so they are numbered and put back in order.
    passed.append("ROW_NUMBER() OVER () AS input_row")
    parts, source = [], "input"
    for step, columns in _steps(formula, last_steps, reasons):
        select = _select([*passed, *columns], source) + _EVERY_ROW * (source != "input")
        parts.append(f"{step} AS MATERIALIZED (\n{select}\n)")
        passed, source = [*kept, "input_row"], step
    given = [*zip(keep, kept, strict=True), *answers.items()]
    last = _select([f"{value} AS {name(column)}" for column, value in given], source)
    steps = ",\n".join(parts)
    return f"{_header(formula, totals)}\nWITH {steps}\n{last}\nORDER BY {source}.input_row\n"


def _ending(formula: Formula) -> tuple[dict[str, str], str, Steps]:
    """Return the answer's columns, the header's words on the totals, and the steps from those."""
    if rule := formula.amount:
        return amounts.ANSWERS, amounts.header_of(rule), amounts.predict_amount(rule)
    if formula.is_by_class:
        return _answers(formula.classes), _BY_CLASS, decide_by_class(formula)
    return _answers(formula.classes), _BY_SPLIT, decide_by_split(formula)


def _header(formula: Formula, totals: str) -> str:
    forms = forms_of(formula, for_sql=True)
    lines = "\n".join(f"  {printable(column)}: {form}" for column, form in forms.items())
    header = _HEADER.format(forms=lines, totals=totals)
    return "\n".join(f"-- {line}" for line in header.split("\n"))


def _select(columns: Expressions, source: str) -> str:
    if len(columns) > MOST_COLUMNS:
        raise InputError(
            f"This model's query would need {len(columns):,} columns, and databases take about "
            f"{MOST_COLUMNS:,}. Use --format onnx."
        )
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"


def _steps(formula: Formula, last_steps: Steps, reasons: SqlReasons | None) -> Steps:
    """Each step has a name, and gives all the columns that later steps need."""
    rounded, readers = rounded_inputs(formula), []
    for at in formula.used:
        given = formula.inputs[at]
        rounding = [as_float32(at, given.origin)] if at in rounded else []
        readers.append([*_READERS[given.type](at, given), *rounding])
    for count, stages in enumerate(zip_longest(*readers), 1):
        # A cell that is read already is passed on.
        each = (stage or [f"x{at}"] for at, stage in zip(formula.used, stages, strict=True))
        yield f"reading{count}", [column for columns in each for column in columns]
    totals = (card_total(each, formula, rounded) for each in formula.sums)
    kept = [*_verdicts(formula), *([] if formula.exposure is None else [f"x{formula.exposure}"])]
    by_column = column_points(formula, rounded) if reasons else []
    passed = ["unmatched", *["score"] * bool(formula.scale)]
    carried = [*passed, *(f"c{at}" for at in formula.used if reasons)]
    if scale := formula.scale:
        yield "points", [*kept, f"{next(totals)}\n  AS score", *by_column]
        score = f"CAST(score AS DOUBLE PRECISION) - {number(scale.offset)}"
        yield "odds", [*carried, "is_read", f"({score}) / {number(scale.factor)} AS s0"]
    else:
        yield "points", [*kept, *(f"{s}\n  AS s{k}" for k, s in enumerate(totals)), *by_column]
    for step, columns in last_steps:
        yield step, [*carried, *columns]
    if reasons:
        yield from reason_steps(formula, reasons, [*passed, "label", "p0", "p1"])


def _verdicts(formula: Formula) -> Expressions:
    """`unmatched` lists columns' names. `is_read` is 0 where a number or a date is among them."""
    names, faults = [], []
    for at in formula.used:
        given = formula.inputs[at]
        test = f"x{at} < 0" if given.type == "category" else is_unreadable(at)
        test += f" OR x{at} IS NULL OR x{at} < 0" * (at == formula.exposure)
        names.append(f"\n    || CASE WHEN {test} THEN {string(f', {given.name}')} ELSE '' END")
        if given.type != "category":
            faults.append(f"\n    WHEN {test} THEN 0")
    listed = in_brackets(names, " || (''{})")
    is_read = f"CASE{''.join(faults)}\n    ELSE 1 END" if faults else "1"
    return [f"NULLIF(SUBSTR(''{listed}, 3), '') AS unmatched", f"{is_read} AS is_read"]


def _answers(classes: Sequence[str]) -> dict[str, str]:
    """The expression of each of the answer's columns, by name."""
    columns = [f"p_{each}" for each in classes]
    if len(set(map(_as_cut, columns))) < len(columns):
        columns = [f"p_{place}_{each}" for place, each in enumerate(classes, 1)]
    names = " ".join(f"WHEN {label} THEN {string(each)}" for label, each in enumerate(classes))
    shares = {column: f"p{label}" for label, column in enumerate(columns)}
    return {"prediction": f"CASE label {names} END", **shares, "unmatched": "unmatched"}


def _as_cut(column: str) -> str:
    """What PostgreSQL keeps of a column's name."""
    return column.encode()[:_LONGEST_NAME].decode(errors="ignore")

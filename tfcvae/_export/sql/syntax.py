"""Names, strings and numbers, spelled so that SQLite, DuckDB and PostgreSQL read them alike."""

from collections.abc import Iterable, Sequence

from tfcvae._data.names import quoted
from tfcvae._errors import InputError

Expressions = list[str]  # the expressions that one SELECT gives
DIGITS = "0123456789"
LEAST_LOG = -700  # PostgreSQL's EXP raises an error for an argument beyond ±709.
_TERMS_A_BRACKET = 100


def name(text: str) -> str:
    return _in_quotes(text, '"')


def string(text: str) -> str:
    return _in_quotes(text, "'")


def strings(texts: Iterable[str]) -> str:
    """The list that follows IN."""
    return f"({', '.join(map(string, texts))})"


def _in_quotes(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL can't spell {quoted(text)}, which holds a NUL. Use --format onnx.")
    return mark + text.replace(mark, 2 * mark) + mark


def number(value: float, digits: int | None = None) -> str:
    """The literal has an exponent, or DuckDB would read a decimal of fixed size."""
    text = f"{value + 0.0:.{digits}g}" if digits else repr(float(value)).removesuffix(".0")
    text += "e0" * ("e" not in text)
    return f"({text})" if text.startswith("-") else text


def cell(column: str) -> str:
    """Without the table's name, SQLite would take a column that doesn't exist for a string."""
    return f"input.{name(column)}"


def cell_text(column: str) -> str:
    """A cell of any type as text, without outer spaces. NULL stays NULL."""
    return f"TRIM(CAST({cell(column)} AS TEXT))"


def case(*lines: str, of: str = "") -> str:
    return "\n    ".join([f"CASE {of}".rstrip(), *lines]) + " END"


def in_brackets(terms: Sequence[str], bracket: str) -> str:
    """Join `terms`, which each start with their operator.

    Databases limit the depth of an expression, so many terms go in groups, each in a `bracket`.
    """
    if len(terms) <= _TERMS_A_BRACKET:
        return "".join(terms)
    starts = range(0, len(terms), _TERMS_A_BRACKET)
    return "".join(bracket.format("".join(terms[at : at + _TERMS_A_BRACKET])) for at in starts)

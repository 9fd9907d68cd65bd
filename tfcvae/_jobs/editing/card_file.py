"""Read the lines of a card's CSV file, after a person has changed it in a spreadsheet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tfcvae._data import DataOptions
from tfcvae._data.damage import naming
from tfcvae._data.names import canonical, listed, meant, nearest, quoted, tidy
from tfcvae._data.tables.files import open_table
from tfcvae._data.tables.values.parsing import Readings, parse_numbers
from tfcvae._errors import InputError, printable
from tfcvae._model import points_card, tables


@dataclass(frozen=True)
class Line:
    """A line gives `points` to some `values` of a term: a range, or the one or two of a curve."""

    place: str  # as in "line 12"
    term: str
    values: tuple[str, ...]
    cell: str  # its points, as they are written
    numbers: tuple[float, ...]  # the values and then the points, or NaN for what is no number

    @property
    def points(self) -> float:
        if not math.isfinite(self.numbers[-1]):
            raise self.fault(f"its points are {quoted(self.cell)}, which is no number")
        return self.numbers[-1]

    def fault(self, what: str) -> InputError:
        return InputError(f"On {self.place}, for {quoted(self.term)}: {what}.")


def read_lines(path: Path, *, is_binned: bool) -> list[Line]:
    """Return the lines of a copy of `card.csv` if the card `is_binned`, or else `scorecard.csv`."""
    name, wanted = points_card.FILE, points_card.COLUMNS[:3]
    if not is_binned:
        name, wanted = tables.FILE, tables.COLUMNS[1:5]
    if not path.is_file():
        raise InputError(f"--card names {printable(path)}, and there is no such file.")
    with naming(str(path)):
        options = DataOptions()
        (table,) = open_table(path, options, known=wanted, trained=options, whole=True)
        frame = table.frame.rename(columns=lambda column: str(column).casefold())
        if lacking := [column for column in wanted if column not in frame]:
            raise InputError(
                f"It has no column {listed(lacking)}. For this run, change a copy of its {name}."
            )
    cells = frame[wanted].map(_text)
    point, comma, _ = parse_numbers(pd.Series(cells.iloc[:, 1:].to_numpy().ravel(), dtype="str"))
    readings = Readings({".": point, ",": comma})
    numbers = readings.under(readings.vote or ".").reshape(-1, len(wanted) - 1).tolist()
    return [
        Line(f"{table.unit} {place}", term, tuple(values), points, tuple(own))
        for (place, term, *values, points), own in zip(cells.itertuples(), numbers, strict=True)
    ]


def _text(cell: object) -> str:
    return "" if pd.isna(cell) else tidy(cell)


def by_term(lines: Sequence[Line], known: Sequence[str]) -> dict[str, list[Line]]:
    """Group the lines under the `known` terms, as a spreadsheet may have respelled those."""
    found: dict[str, list[Line]] = {}
    for line in lines:
        if (term := known_as(line.term, known)) is None:
            hint = quoted(nearest(line.term, known))
            raise line.fault(f"the card can have no such term. Did you mean {hint}")
        found.setdefault(term, []).append(line)
    return found


def known_as(text: str, known: Sequence[str]) -> str | None:
    """An apostrophe keeps a text from being a formula, and a spreadsheet may or may not drop it."""
    forms = (meant(form, known) for form in (text, text.removeprefix("'"), canonical(text) or ""))
    return next((form for form in forms if form in known), None)

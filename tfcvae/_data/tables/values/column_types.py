"""Infer what each column is. A column is left out only on strong evidence, and with a notice."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tfcvae._data.names import listed, nearest, quoted
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.values.cells import Cells
from tfcvae._data.tables.values.identifiers import (
    ID_NAME,
    is_code,
    is_reference,
    is_serial,
    is_whole,
)
from tfcvae._data.text.words import words_a_text
from tfcvae._errors import InputError, notice

_LEFT_OUT = {
    "identifier": "as row numbers or identifiers (--numeric or --categorical keeps one)",
    "repeated identifier": "as identifiers that repeat (--group keeps such rows together)",
    "text": "as free text (--text uses it)",
    "empty": "as empty",
}


def infer_types(
    cells: Mapping[str, Cells], options: DataOptions
) -> tuple[dict[str, str], dict[str, str], str | None]:
    """Return the features' types, the other columns' types, and the best one to name the rows."""
    stated = {
        **dict.fromkeys(options.numeric, "number"),
        **dict.fromkeys(options.categorical, "category"),
        **dict.fromkeys(options.text, "text"),
    }
    types = {name: stated.get(name) or _type(name, column) for name, column in cells.items()}
    used = {
        name: type_ for name, type_ in types.items() if name in stated or type_ not in _LEFT_OUT
    }
    if not used:
        used = {name: type_ for name, type_ in types.items() if type_ == "text"}
    if len(used) <= 1:
        # Short or repeated phrases are text too, where there is nothing else to learn from.
        for name in used or types:
            wordy = types[name] in ("category", "identifier") and _words(cells[name]) >= 1.5
            if wordy and name not in stated and (not used or _words(cells[name]) >= 3):
                used[name] = "text"
    for type_, reason in _LEFT_OUT.items():
        if names := [name for name in types if types[name] == type_ and name not in used]:
            notice(f"Not using as features, {reason}: {listed(names)}.")
    if not used:
        raise InputError(
            "No column is left to learn from. Check --separator, --label and --drop, "
            "or name a column with --numeric, --categorical or --text."
        )
    unused = [name for name in types if types[name] == "identifier" and name not in used]
    unused.sort(key=lambda name: not ID_NAME.fullmatch(name))
    whole = (name for name in unused if (~cells[name].blank).sum() == len(cells[name].codes))
    return used, {name: types[name] for name in types if name not in used}, next(whole, None)


def _type(name: str, cells: Cells) -> str:
    filled = ~cells.blank
    rows, distinct = cells.rows(filled), int(filled.sum())
    if not rows:
        return "category" if len(filled) > 1 else "empty"
    if isinstance(cells.column.dtype, pd.CategoricalDtype):
        return "category"
    if cells.stored == "date":
        return "date"
    if rows >= 20 and is_reference(name, cells):
        if distinct > 0.9 * rows:
            return "identifier"
        # A few part numbers, each in many rows, are categories that a model can learn from.
        return "repeated identifier" if distinct > min(max(rows / 10, 20), 200) else "category"
    named = bool(ID_NAME.fullmatch(name))
    # Codes often mix integers with letters. Fractions are measurements, even beside many "<0.5".
    numbers = _is_number(cells)
    fractions = any((values % 1 > 0).any() for values in _finite(cells, numbers))
    coded = is_code(name, cells, numbers)
    if not coded and _is_mostly(cells, numbers, 0.5 if fractions else 0.9):
        if is_serial(name, cells) or (named and is_whole(cells) and distinct > max(rows / 2, 2)):
            return "identifier" if distinct > 0.9 * rows else "repeated identifier"
        if not (named and is_whole(cells)):
            return "number"
    elif not coded and _is_mostly(cells, cells.dates.readable | (cells.zones != ""), 0.7):
        return "date"
    words = _words(cells)
    if (words >= 4 and distinct > rows / 2) or (words >= 8 and distinct > 50):
        return "text"
    if distinct > 0.9 * rows and (rows >= 20 or (named and rows > 2)):
        return "identifier"
    return "repeated identifier" if named and distinct > 200 else "category"


def _is_mostly(cells: Cells, readable: np.ndarray, share: float) -> bool:
    """Return whether all but a few cells are `readable`.

    A few stray cells don't make numbers into categories: they are refused when the column is read.
    Few is a tenth of the rows, or up to three in a short table. Values too varied to be categories
    need only their `share`.
    """
    if readable[~cells.blank].all():
        return True
    good, rows = cells.rows(np.asarray(readable)), cells.rows(~cells.blank & ~cells.overflowed)
    few = rows - good <= max(rows / 10, min(3, rows / 4))
    return few or (readable.sum() > 10 and good >= share * rows)


def _is_number(cells: Cells) -> np.ndarray:
    """Return which values are numbers. A word after one is a unit only if the column shares it."""
    if not cells.worded.any():
        return cells.numbers.readable
    alike = cells.units == cells.unit
    return cells.numbers.readable & (alike if cells.worded[alike].any() else ~cells.worded)


def _finite(cells: Cells, numbers: np.ndarray) -> list[np.ndarray]:
    return [values[numbers & np.isfinite(values)] for values in cells.numbers.values.values()]


def _words(cells: Cells) -> float:
    values = cells.values[~cells.blank].head(2_000)
    return words_a_text(values) if len(values) else 0.0


def check_columns(header: list[str], wanted: Mapping[str, str]) -> None:
    """Refuse a header that lacks a column. `wanted` maps each name to who asks for it."""
    absent = [name for name in wanted if name not in header]
    if not absent:
        return
    spare = [name for name in header if name not in wanted] or header
    close = nearest(absent[0], spare)
    hint = f" The nearest is {quoted(close)}." if close else ""
    more = f" Also missing: {listed(absent[1:])}." if absent[1:] else ""
    raise InputError(
        f"It has no column {quoted(absent[0])}, which {wanted[absent[0]]}.{hint}{more} "
        f"Its columns are {listed(header, most=20)}."
    )

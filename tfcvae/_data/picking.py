"""Find what a user picks: a row by its position or its id, and columns by their names."""

from collections.abc import Sequence

import numpy as np

from tfcvae._data.names import (
    canonical,
    canonical_names,
    counted,
    listed,
    meant,
    nearest,
    quoted,
    tidy,
)
from tfcvae._data.rows import Rows
from tfcvae._errors import InputError
from tfcvae._settings.checks import check_count


def row_at(rows: Rows, index: int) -> Rows:
    check_count("index", index, least=0)
    if index >= len(rows):
        raise InputError(
            f"There is no row {index}: the data has {counted(len(rows), 'row')}, counted from 0."
        )
    return rows.take([index])


def row_called(rows: Rows, wanted: str) -> Rows:
    found = np.flatnonzero(canonical_names(rows.ids) == canonical(wanted))
    if not len(found):
        raise InputError(
            f"No row has the id {quoted(wanted)}. The ids are {listed(rows.ids, most=3)}. "
            "--id names the column that holds them."
        )
    if len(found) > 1:
        raise InputError(
            f"{counted(len(found), 'row')} have the id {quoted(wanted)}. Choose one with --index: "
            f"the first two are {found[0]} and {found[1]}."
        )
    return rows.take(found)


def monotone_columns(
    names: Sequence[str], increasing: Sequence[str], decreasing: Sequence[str]
) -> dict[int, int]:
    """Map a column's index to +1 where the risk may only rise, and −1 where it may only fall.

    An array's entry may be named by its index.
    """
    signs: dict[int, int] = {}
    for flag, listing, sign in (("increasing", increasing, 1), ("decreasing", decreasing, -1)):
        for given in listing:
            spelled = meant(tidy(given), names)
            aliases = (name for name in (spelled, f"x[{spelled}]", f"x{spelled}") if name in names)
            if (name := next(aliases, None)) is None:
                raise InputError(
                    f"--{flag} names {quoted(given)}, but the model reads no such column. Did you "
                    f"mean {quoted(nearest(spelled, names))}? It reads {listed(names)}."
                )
            if signs.setdefault(names.index(name), sign) != sign:
                raise InputError(f"--increasing and --decreasing both name {quoted(name)}.")
    return signs

"""One row, by its position or by its id."""

import numpy as np

from tfcvae._data.names import canonical, canonical_names, counted, listed, quoted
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

"""Read the columns that hold a number but are no input: an amount, a weight and an exposure."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfcvae._data.names import counted, quoted
from tfcvae._data.options import DataOptions
from tfcvae._data.tables.grid import RawTable
from tfcvae._data.tables.values.cells import LARGEST, Cells
from tfcvae._data.tables.values.strays import place
from tfcvae._errors import InputError
from tfcvae._losses import LOSSES

_REMEDIES = {
    "label": "Correct it, or empty the cell to leave its row out.",
    "weight": "A weight is how many rows a row stands for. Give each a number of at least 0.",
    "exposure": "An exposure is how much a row covers, such as years. Give each at least 0.",
}


@dataclass(frozen=True)
class NumberRoles:
    """`columns` gives the column of each role that is read, by the name of its flag."""

    columns: Mapping[str, str]
    cells: Mapping[str, Cells]  # by column
    table: RawTable

    def check_cells(self, lenient: tuple[str, ...]) -> None:
        """Refuse cells that are no numbers. Only a label may be missing."""
        for role, name in self.columns.items():
            cells = self.cells[name]
            is_stray = ~cells.blank & ~(np.abs(cells.numbers.under(".")) <= LARGEST)
            if is_stray.any() and name not in lenient:
                count = counted(cells.rows(is_stray), "such cell")
                raise InputError(
                    f"{place(name, cells, is_stray, self.table)}, which is not a finite number "
                    f"({count}). {_REMEDIES[role]}"
                )

    def taken_from(self, typed: pd.DataFrame, options: DataOptions) -> dict[str, np.ndarray]:
        """Move each role's numbers out of the typed columns, and check them."""
        found = {role: typed.pop(name).to_numpy(float) for role, name in self.columns.items()}
        for role, numbers in found.items():
            if role != "label":
                self._refuse(role, ~(numbers >= 0), f". {_REMEDIES[role]}")
        if (amounts := found.get("label")) is None:
            return found
        if name := options.loss or ("poisson" if "exposure" in found else None):
            loss = LOSSES[name]
            why = (
                f", but {loss.title} takes {loss.needs}. Correct it, or train with another --loss."
            )
            self._refuse("label", ~loss.takes(amounts) & ~np.isnan(amounts), why)
        if "exposure" in found:
            why = ", though its label isn't 0. Correct one of them, or remove the row."
            self._refuse("exposure", (found["exposure"] == 0) & (np.abs(amounts) > 0), why)
        return found

    def _refuse(self, role: str, is_wrong: np.ndarray, why: str) -> None:
        if not is_wrong.any():
            return
        name, row = self.columns[role], int(is_wrong.argmax())
        cell, where = self.table.frame[name].iloc[row], self.table.frame.index[row]
        found = "is empty" if pd.isna(cell) or not str(cell).strip() else f"has {quoted(cell)}"
        more = f" and {counted(int(is_wrong.sum()) - 1, 'more row')}" * int(is_wrong.sum() > 1)
        raise InputError(f"Column {quoted(name)} {found} in {self.table.unit} {where}{more}{why}")

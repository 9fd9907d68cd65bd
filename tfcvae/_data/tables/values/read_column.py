"""Keep what the training file and earlier batches showed of a column that is being converted."""

from dataclasses import dataclass, field

import numpy as np

from tfcvae._data.notices import Notices
from tfcvae._data.tables.grid import RawTable
from tfcvae._data.tables.values.cells import Cells
from tfcvae._data.tables.values.strays import place
from tfcvae._errors import InputError

Form = dict[str, str]


@dataclass(frozen=True)
class SoFar:
    """This holds what the earlier batches of a file showed."""

    notices: Notices = field(default_factory=Notices)
    # For each column that had no unit in training, this has its unit in this file as a key. The key
    # "" holds the place of a bare number.
    units: dict[str, dict[str, str]] = field(default_factory=dict)
    # This maps each column to the decimal marks that its cells needed.
    marks: dict[str, set[str]] = field(default_factory=dict)
    # Where other cells settled a cell's mark, this maps its column to the mark and its place.
    settled: dict[str, tuple[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class ReadColumn:
    """`form` is None in training, and for a run that remembers none: then the file may tell."""

    name: str
    cells: Cells
    table: RawTable
    form: Form | None
    lenient: bool
    so_far: SoFar

    def place(self, mask: np.ndarray) -> str:
        return place(self.name, self.cells, mask, self.table)

    def refuse(self, mask: np.ndarray, why: str) -> None:
        if mask.any():
            raise InputError(f"{self.place(mask)}, {why}")

    @property
    def typed(self) -> np.ndarray:
        """Return which cells are stored as numbers, so that no convention or unit applies to them.

        A workbook's numbers arrive spelled as text.
        """
        return self.cells.typed | self.cells.plain if self.table.is_workbook else self.cells.typed

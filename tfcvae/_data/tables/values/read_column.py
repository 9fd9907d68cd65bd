"""A column that is being converted, with what the training file and earlier batches showed."""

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
    """What the earlier batches of a file showed."""

    notices: Notices = field(default_factory=Notices)
    # Of each column that had no unit: its unit here, and under "" a bare number's place.
    units: dict[str, dict[str, str]] = field(default_factory=dict)
    # Of each column: the decimal marks that its cells needed.
    marks: dict[str, set[str]] = field(default_factory=dict)
    # Of each column with a cell that other cells settled: the mark, and that cell's place.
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
        """The true numbers, which no convention or unit applies to. A workbook's come spelled."""
        return self.cells.typed | self.cells.plain if self.table.is_workbook else self.cells.typed

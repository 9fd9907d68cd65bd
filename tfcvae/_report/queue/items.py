"""How each modality's rows look in a queue, and which columns `train` needs of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, cast

import numpy as np
import pandas as pd

from tfcvae._data import Rows
from tfcvae._data.options import FILE_COLUMN
from tfcvae._drawing import shortened
from tfcvae._explain.explainer import Explainer
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._explain.results import Record, spell
from tfcvae._report.queue.thumbnails import thumbnails

_CELLS_A_LINE, _LETTERS_A_CELL, _LETTERS_A_TEXT = 4, 60, 240
_MOST_CELLS = 2**20  # of arrays, which the page holds as text
_ROOM, _ROOM_OF_THE_FIRST = 7_000_000, 2_500_000  # bytes for the pictures


@dataclass(frozen=True, eq=False)
class Items:
    """`order` lists the rows' positions, with those that most need a look first."""

    explainer: Explainer
    rows: Rows
    order: np.ndarray

    noun: ClassVar[str] = "row"
    # A search for a counterfactual is slow, so only the first rows get one. More get reasons.
    most_advised: ClassVar[int] = 200

    @property
    def most_explained(self) -> int:
        return 5_000

    @property
    def lines(self) -> list[str] | None:
        return None

    @property
    def pictures(self) -> list[str] | None:
        return None

    @property
    def inputs(self) -> pd.DataFrame | None:
        """The columns from which `train` reads these rows, or None if a CSV can't hold them."""
        return None

    @property
    def flags(self) -> dict[str, str]:
        """The flags that `train` needs to read `inputs` as the run read its own."""
        return {}


class TableItems(Items):
    @property
    def table(self) -> TableExplainer:
        return cast(TableExplainer, self.explainer)

    @property
    def most_explained(self) -> int:
        """The page itself works out a scorecard's points, for any row."""
        return self.most_advised if self.table.column_cards else 2_000

    @cached_property
    def records(self) -> Sequence[Record]:
        return self.table.records(self.rows)

    @property
    def lines(self) -> list[str]:
        """A line has the cells of a scorecard's main columns, or else of the first columns."""
        schema, cards = self.table.schema, self.table.column_cards
        columns = self.table.columns(schema)
        if cards:
            ranks = np.argsort(-cards.importances.sum(axis=0), kind="stable")
            columns = [columns[at] for at in ranks]
        shown = [
            [
                f"{schema.wording(column.name)} = {shortened(spell(cell), _LETTERS_A_CELL)}"
                for cell in self.table.cells(self.rows, column)
            ]
            for column in columns[:_CELLS_A_LINE]
        ]
        return [" · ".join(cells) for cells in zip(*shown, strict=True)]

    @property
    def inputs(self) -> pd.DataFrame | None:
        # As text, since among numbers 1 would be written as 1.0 wherever 1.5 is too.
        cells = pd.DataFrame(list(self.records), dtype=object)
        return cells.map(str, na_action="ignore")

    @property
    def flags(self) -> dict[str, str]:
        """A few rows may not show a column's type, so each type that was in doubt is named."""
        schema = self.table.schema
        held = {schema.options.label, *(column.name for column in schema.columns)}
        named = {
            "categorical": [name for name in schema.options.categorical if name in held],
            "text": [column.name for column in schema.text_columns],
        }
        return {flag: ",".join(names) for flag, names in named.items() if names}


class ArrayItems(TableItems):
    @property
    def inputs(self) -> pd.DataFrame | None:
        schema = self.table.schema
        if len(self.rows) * math.prod(schema.shape) > _MOST_CELLS:
            return None
        flat = np.array(self.records).reshape(len(self.rows), -1)
        return pd.DataFrame(flat, columns=list(schema.feature_names))


class TextItems(TableItems):
    noun, most_explained = "text", 5_000

    @property
    def lines(self) -> list[str]:
        (column,) = self.table.schema.columns
        texts = self.table.cells(self.rows, column)
        return [shortened(" ".join(text.split()), _LETTERS_A_TEXT) or "(empty)" for text in texts]


class SentenceItems(TextItems):
    most_advised, most_explained = 20, 200  # Each word's reason is a pass through the model.


class PhotoItems(Items):
    noun, most_advised = "image", 24

    @cached_property
    def pictures(self) -> list[str]:
        """The first in the order get larger pictures."""
        uris = np.empty(len(self.rows), object)
        first, rest = np.split(self.order, [2 * self.most_advised])
        for places, room in ((first, _ROOM_OF_THE_FIRST), (rest, _ROOM)):
            if len(places):
                uris[places] = thumbnails(self.rows.take(places), room)
        return uris.tolist()

    @property
    def inputs(self) -> pd.DataFrame | None:
        if self.rows.originals is None:
            return None
        paths = ("/".join(each.components) for each in self.rows.originals)
        # A name that starts like a formula would get an apostrophe, and then name no file.
        names = [path if path[0].isalnum() else f"./{path}" for path in paths]
        return pd.DataFrame({self.explainer.schema.options.file or FILE_COLUMN: names})

    @property
    def flags(self) -> dict[str, str]:
        assert self.rows.originals is not None
        first, column = self.rows.originals[0], self.explainer.schema.options.file
        is_lone_file = first.source.is_file() and first.components == (first.source.name,)
        folder = first.source.parent if is_lone_file else first.source
        return {"images": folder.name} | ({} if column in (None, FILE_COLUMN) else {"file": column})


class BackboneItems(PhotoItems):
    most_explained = 200  # Reasons take further passes through the backbone.


ITEMS: dict[str, type[Items]] = {
    "images": PhotoItems,
    "backbone": BackboneItems,
    "parts": BackboneItems,
    "features": ArrayItems,
    "table": TableItems,
    "text": TextItems,
    "sentences": SentenceItems,
}

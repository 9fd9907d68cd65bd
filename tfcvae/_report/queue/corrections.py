"""The CSV of corrections, which the page completes with the labels that its reader gives."""

import io
import re
import shlex
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tfcvae._data import write_csv
from tfcvae._report.queue.items import Items

FILE_NAME = "corrections.csv"
_RECORD = re.compile(r'((?:"[^"]*"|[^"\n]+)*)\n')


@dataclass(frozen=True, kw_only=True)
class Corrections:
    """Each of `records` ends in a comma, for one of `classes` or an amount to follow."""

    header: str
    records: list[str]
    classes: list[str]
    command: str | None  # It trains on the file. Without it, the file only numbers the rows.
    file: str = FILE_NAME

    @classmethod
    def of(cls, items: Items, positions: np.ndarray, id_column: str | None) -> Self:
        rows, schema, table = items.rows, items.explainer.schema, items.inputs
        options, has_inputs = schema.options, table is not None
        if table is None:
            table = pd.DataFrame({"row": positions})
        label = options.label or "label"
        while label in table:  # A run of clusters may read a column of that name.
            label += "_"
        flags = {"label": label} | (items.flags if has_inputs else {})
        roles = {
            "id": (id_column, rows.ids),
            "group": (id_column and options.group, rows.groups),  # A group may name a person too.
            "weight": (options.weight, rows.weights),
            "exposure": (options.exposure, rows.exposure),
        }
        for flag, (name, values) in roles.items():
            if name and values is not None:
                flags[flag] = name
                if name not in table:
                    table.insert(0 if flag == "id" else table.shape[1], name, values)
        if options.is_amount and options.loss:
            flags["loss"] = options.loss
        table[label] = None
        header, *records = _records(table)
        words = (word for flag, value in flags.items() for word in (f"--{flag}", value))
        command = shlex.join(["tfcvae", "train", "--data", FILE_NAME, *words])
        return cls(
            header=header,
            records=records,
            classes=_records(pd.DataFrame({"class": schema.classes}, dtype=object))[1:],
            command=command if has_inputs else None,
        )


def _records(table: pd.DataFrame) -> list[str]:
    """Split what `write_csv` writes. A quoted cell may hold line breaks."""
    write_csv(table, stream := io.StringIO())
    return _RECORD.findall(stream.getvalue())

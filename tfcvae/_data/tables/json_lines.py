"""JSON Lines: an object a line. A nested key becomes the column `outer.inner`."""

import json

import pandas as pd

from tfcvae._data.damage import cause, reading
from tfcvae._data.tables.grid import RawTable, is_among
from tfcvae._data.tables.header import check_width, column_names
from tfcvae._errors import InputError


def read_json_lines(text: str, skipped: list[range]) -> RawTable:
    records = {
        number: _record(number, line)
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip() and not is_among(number, skipped)
    }
    if not any(records.values()):
        raise InputError('It is empty. Give an object a line, as in {"size": 1, "kind": "a"}.')
    check_width(len(set().union(*records.values())))
    with reading("JSON Lines"):
        frame = pd.json_normalize(list(records.values())).set_axis(list(records))
    return RawTable(frame.set_axis(column_names(frame.columns), axis=1), "line")


def _record(number: int, line: str) -> dict[str, object]:
    try:
        record = json.loads(line)
        if not isinstance(record, dict):
            raise ValueError("it has no keys")
    except (ValueError, RecursionError) as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else cause(error)
        raise InputError(
            f"Line {number} is not one JSON object ({reason}). Write each row's object on one "
            f"line, or pass --skip-rows {number}."
        ) from None
    return record

"""Read JSON records: an object a line, or a list of objects. A nested key is `outer.inner`."""

import json
import re
from collections.abc import Collection
from decimal import Decimal

import pandas as pd

from tfcvae._data.damage import cause, reading
from tfcvae._data.tables.grid import RawTable, is_among
from tfcvae._data.tables.header import check_width, column_names, count_known
from tfcvae._errors import InputError

LINE_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (".json", *LINE_SUFFIXES)
_LIST_START = re.compile(r'\s*\[\s*\{\s*"[^"\n]*"\s*:')
_OBJECT_START = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
_EXACT_DIGITS = 15  # A float holds this many digits exactly.


def looks_like_json(start: str) -> bool:
    """Return whether a text starts with a list of objects, or with a whole object on one line."""
    if _LIST_START.match(start):
        return True
    return bool(_OBJECT_START.match(start)) and _first_line_is_object(start)


def read_json(text: str, suffix: str, skipped: list[range], known: Collection[str]) -> RawTable:
    has_lines = "\n" in text.strip() and _first_line_is_object(text)
    if _LIST_START.match(text) or (suffix == ".json" and text.strip() and not has_lines):
        rows = enumerate(_listed_records(text, known), 1)
        return _table({at: row for at, row in rows if not is_among(at, skipped)}, "record")
    records = {
        number: _record(number, line)
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip() and not is_among(number, skipped)
    }
    return _table(records, "line")


def _table(records: dict[int, dict[str, object]], unit: str) -> RawTable:
    if not any(records.values()):
        raise InputError('It is empty. Give an object a line, as in {"size": 1, "kind": "a"}.')
    check_width(len(set().union(*records.values())))
    with reading("JSON records"):
        frame = pd.json_normalize(list(records.values())).set_axis(list(records))
    return RawTable(frame.set_axis(column_names(frame.columns), axis=1), unit)


def _whole_number(digits: str) -> int | Decimal:
    """Keep long integers exact: with a value absent, pandas would round them to floats."""
    return Decimal(digits) if len(digits) > _EXACT_DIGITS else int(digits)


_decode = json.JSONDecoder(parse_int=_whole_number).decode


def _first_line_is_object(text: str) -> bool:
    try:
        return isinstance(_decode(text.lstrip().partition("\n")[0]), dict)
    except (ValueError, RecursionError):
        return False


def _listed_records(text: str, known: Collection[str]) -> list[dict[str, object]]:
    """Return the objects of a list, perhaps wrapped as in {"data": [...]}, or one lone object."""
    try:
        document = _decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"It is not JSON ({cause(error)}). Correct it there, or save it again."
        ) from None
    if isinstance(document, dict):
        lists = [value for value in document.values() if _are_records(value)]
        if len(lists) == 1 and not count_known(document, known):
            return lists[0]
        if not lists and not all(isinstance(value, dict | list) for value in document.values()):
            return [document]
    if not _are_records(document):
        raise InputError(
            'It holds no single list of records. Give each row an object, as in [{"size": 1}, '
            '{"size": 2}], which pandas writes with to_json(orient="records").'
        )
    return document


def _are_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def _record(number: int, line: str) -> dict[str, object]:
    try:
        record = _decode(line)
        if not isinstance(record, dict):
            raise ValueError("it has no keys")
    except (ValueError, RecursionError) as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else cause(error)
        raise InputError(
            f"Line {number} is not one JSON object ({reason}). Write each row's object on one "
            f"line, or pass --skip-rows {number}."
        ) from None
    return record

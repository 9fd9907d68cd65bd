"""CSV output that a spreadsheet opens as data, never as formulas."""

import codecs
import csv
import os
import re
from pathlib import Path
from typing import IO, Any

import pandas as pd

from tfcvae._errors import printable
from tfcvae._files import atomic_write, writing

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]", re.ASCII)


def write_csv(frame: pd.DataFrame, target: str | os.PathLike[str] | IO[str]) -> None:
    """Write UTF-8 CSV with no index. Text that would be a formula gets a leading apostrophe.

    Control characters are spelled out, since the CSV may reach a terminal. A file appears whole
    or not at all.
    """
    if not isinstance(target, str | os.PathLike):
        _write(frame, target)
        return
    with writing(Path(target)), atomic_write(Path(target)) as stream:
        _write(frame, codecs.getwriter("utf-8")(stream, "backslashreplace"))


def _write(frame: pd.DataFrame, stream: Any) -> None:
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    for position, values in safe.items():
        if values.dtype.kind not in "biufM":
            safe[position] = values.astype(object).map(_inert)
    header = [_inert(name) for name in frame.columns]
    safe.to_csv(stream, index=False, header=header, lineterminator="\n", quoting=csv.QUOTE_MINIMAL)


def _inert(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    shown = "\n".join(map(printable, value.replace("\r\n", "\n").split("\n")))
    return f"'{shown}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else shown

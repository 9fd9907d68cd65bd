"""Write CSV that a spreadsheet opens as data, never as formulas."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tfcvae._errors import printable
from tfcvae._files import atomic_write, writing

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]", re.ASCII)
# This matches every cell that `_inert` may change.
_SUSPECT = r"^[\pZ=+\-@＝＋－＠]|[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]"
_ROWS_A_WRITE = 50_000


def write_csv(
    frames: pd.DataFrame | Iterable[pd.DataFrame], target: str | os.PathLike[str] | IO[str]
) -> None:
    """Write UTF-8 CSV with no index. Text that would be a formula gets a leading apostrophe.

    Control characters are spelled out, since the CSV may reach a terminal. Several frames go under
    one header. A file appears whole or not at all.
    """
    pieces = _pieces([frames] if isinstance(frames, pd.DataFrame) else frames)
    if not isinstance(target, str | os.PathLike):
        for piece in pieces:
            target.write(piece)
        return
    path = Path(target)
    with writing(path), atomic_write(path) as stream:
        stream.writelines(map(str.encode, pieces))


def without_guards(cells: pd.Series) -> pd.Series:
    """Take back the apostrophe that `write_csv`, like other programs, puts before a formula."""
    if not (is_led := cells.str.startswith("'", na=False)).any():
        return cells
    return cells.mask(is_led, cells[is_led].map(lambda c: c[1:] if _is_formula(c[1:]) else c))


def _pieces(frames: Iterable[pd.DataFrame]) -> Iterator[str]:
    for position, frame in enumerate(frames):
        if not position:
            yield ",".join(_cells(pd.Series(frame.columns, dtype=object)).to_pylist()) + "\n"
        for start in range(0, len(frame), _ROWS_A_WRITE):
            batch = frame.iloc[start : start + _ROWS_A_WRITE]
            lines = pc.binary_join_element_wise(*(_cells(each) for _, each in batch.items()), ",")
            # A row of one empty cell must not become a blank line.
            yield "".join((line or '""') + "\n" for line in lines.to_pylist())


def _cells(values: pd.Series) -> pa.Array:
    """Return each value as it stands between the commas."""
    if values.dtype.kind in "iuf":
        texts = pa.array(values, from_pandas=True).cast(pa.string())
        # Whole floats keep their point, so that they are read back as floats.
        if values.dtype.kind == "f":
            whole = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
            texts = pc.binary_join_element_wise(texts, pc.if_else(whole, ".0", ""), "")
        return texts.fill_null("")
    codes, distinct = pd.factorize(values if values.dtype == object else values.astype("str"))
    spelled = (str(value).encode(errors="backslashreplace") for value in distinct.tolist())
    texts = pa.array([*spelled, b""], pa.string())
    suspect = pc.match_substring_regex(texts, _SUSPECT)
    safe = [_inert(text) for text in texts.filter(suspect).to_pylist()]
    texts = pc.replace_with_mask(texts, suspect, pa.array(safe, pa.string()))
    enclosed = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    texts = pc.if_else(pc.match_substring_regex(texts, '[,"\n]'), enclosed, texts)
    return texts.take(np.where(codes < 0, len(distinct), codes))


def _inert(value: str) -> str:
    shown = "\n".join(map(printable, value.replace("\r\n", "\n").split("\n")))
    return f"'{shown}" if _is_formula(value) else shown


def _is_formula(value: str) -> bool:
    return bool(_FORMULA.match(value)) and not _NUMBER.fullmatch(value)

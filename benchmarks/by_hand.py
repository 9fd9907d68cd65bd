"""Score rows from `card.csv` alone, as a person with the table would. It uses nothing of tfcvae."""

import re
from pathlib import Path

import numpy as np
import pandas as pd


def score_by_hand(card_file: Path, rows: pd.DataFrame) -> np.ndarray:
    card = pd.read_csv(card_file, keep_default_na=False)
    score = np.full(len(rows), card["points"][0])
    for term, lines in card[1:].groupby("column"):
        names, ranges = term.split(" × "), lines["range"].str.split(" × ", expand=True)
        holds = np.ones((len(lines), len(rows)), bool)
        for side, name in enumerate(names):
            codes = [float(code) for code in re.findall(r"\(code (\S+)\)", " ".join(ranges[side]))]
            holds &= [_holds(text, rows[name], codes) for text in ranges[side]]
        assert holds.sum(axis=0).max() <= 1
        score = score + lines["points"].to_numpy() @ holds
    return score


def _holds(text: str, cells: pd.Series, codes: list[float]) -> pd.Series:
    pieces = text.removeprefix("is ").split(" | ")
    found = cells.isna() & ("(missing)" in pieces)
    if text.startswith("is "):
        return found | cells.astype(object).map(lambda cell: f" | {cell} | " in f" | {text[3:]} | ")
    is_date = pd.api.types.is_datetime64_dtype(cells)
    value, on_curve = (
        pd.Timestamp if is_date else float,
        cells.notna() & ~cells.isin(codes or [None]),
    )
    for piece in pieces:
        if piece == "any value":
            found |= on_curve
        elif piece.startswith("(code"):
            found |= cells == float(piece[6:-1])
        elif piece.startswith("< "):
            found |= on_curve & (cells < value(piece[2:]))
        elif piece.startswith(">= "):
            found |= on_curve & (cells >= value(piece[3:]))
        elif piece.startswith("["):
            low, high = map(value, piece[1:-1].split(", "))
            found |= on_curve & (cells >= low) & (cells < high)
    return found

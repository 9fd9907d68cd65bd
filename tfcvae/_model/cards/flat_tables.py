"""Cards of any kind as a few flat tables, from which a TensorFlow graph works out their totals."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from tfcvae._data.schema.axes import UNSEEN
from tfcvae._model.cards.base import Cards
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.cards.vectors import VectorCards
from tfcvae._model.cards.words import WordCards

OF_A_TEXT = ("features", "weights", "bases", "sides", "slopes", "offsets")
_OF_POINTS = ("bases", "curves", "sides", "grids")


def flat_tables(cards: Cards, points: str = "float32") -> dict[str, np.ndarray]:
    """Integers are int64, since XLA can't reach int32 ones on a GPU.

    `points` is the type in which the points of columns are added.
    """
    if isinstance(cards, WordCards | VectorCards):
        by_class = {"bases": cards.bases, "class_sides": cards.sides}
        return {"word_weights": cards.weights.astype(float), **by_class}
    assert isinstance(cards, ColumnCards)
    tables = {**asdict(cards.readout), "bases": [card.base for card in cards.cards]}
    terms = [(index, term) for index, card in enumerate(cards.cards) for term in card.terms]
    if curves := [(index, term) for index, term in terms if not term.sides]:
        tables["curve_cards"] = [index for index, _ in curves]
        tables["curve_columns"] = [term.columns[0] for _, term in curves]
        tables["curves"], tables["curve_starts"] = _joined([term.points for _, term in curves], 0)
    if pairs := [term for _, term in terms if term.sides]:
        sides = [side.table for term in pairs for side in term.sides]
        tables["grid_cards"] = [index for index, term in terms if term.sides]
        tables["side_columns"] = [column for term in pairs for column in term.columns]
        tables["sides"], tables["side_starts"] = _joined(sides, UNSEEN)
        tables["grids"], tables["grid_starts"] = _joined([term.points for term in pairs], 0)
        tables["grid_widths"] = [term.points.shape[1] + 2 for term in pairs]
    arrays = {name: np.asarray(values) for name, values in tables.items()}
    for name, each in arrays.items():
        floats = points if name in _OF_POINTS else "float32"
        arrays[name] = each.astype("int64" if each.dtype.kind == "i" else floats)
    for index, text in enumerate(cards.texts):
        words, features = text.words, text.start + np.arange(len(text.words.terms), dtype=np.int64)
        by_card = text.slopes.astype(np.float32), text.offsets.astype(np.float32)
        own = [features, words.weights.astype(float), words.bases, words.sides, *by_card]
        for name, each in zip(OF_A_TEXT, own, strict=True):
            arrays[f"text_{index}_{name}"] = np.asarray(each)
    return arrays


def _joined(tables: Sequence[np.ndarray], unseen: float) -> tuple[np.ndarray, np.ndarray]:
    """Join the tables, each in a border for unseen values, and return where each one starts."""
    padded = [np.pad(table.astype(float), 1, constant_values=unseen) for table in tables]
    firsts = [np.ravel_multi_index((1,) * each.ndim, each.shape) for each in padded]
    starts = np.cumsum([0, *(each.size for each in padded[:-1])]) + firsts
    return np.concatenate([each.ravel() for each in padded]), starts

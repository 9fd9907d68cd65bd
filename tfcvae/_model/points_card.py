"""A points card as one short table: each column's ranges, their points, and what was observed."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from tfcvae._data import CategoryColumn, Schema
from tfcvae._model.cards.base import BASE
from tfcvae._model.cards.card import Term
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.predictor import Predictor
from tfcvae._settings.score_scale import ScoreScale

FILE = "card.csv"
COLUMNS = ["column", "range", "points", "share", "rate"]
# A spreadsheet would turn a bare category such as 007 or 1-2 into a number or a date.
IS, OR, TIMES = "is ", " | ", " × "


def points_card_of(predictor: Predictor) -> ColumnCards | None:
    """Return the model's cards if they are a points card, which `--bins` gives."""
    cards = predictor.cards
    return cards if isinstance(cards, ColumnCards) and cards.observed is not None else None


def scale_of(predictor: Predictor) -> ScoreScale | None:
    return predictor.cards.score_scale if predictor.cards else None


def card_table(cards: ColumnCards, schema: Schema) -> pd.DataFrame:
    """Return the lines of `card.csv`. Without a scale, the points are log odds."""
    (card,), scale = cards.cards, cards.scale
    assert cards.observed is not None
    everyone, positives = max(
        (each.reshape(2, -1).sum(axis=1).tolist() for each in cards.observed), default=(1, np.nan)
    )
    base = scale.score(card.base).item() if scale else card.base
    lines = [(BASE, "all rows", base, 1.0, positives / everyone)]
    for term, (rows, hits) in zip(card.terms, cards.observed, strict=True):
        points = scale.whole(term.points) if scale else term.points
        for at, text in ranges_of(term, schema):
            rate = hits[at] / rows[at] if rows[at] else np.nan
            lines.append((cards.name_of(term), text, points[at].item(), rows[at] / everyone, rate))
    return pd.DataFrame(lines, columns=COLUMNS).round({"points": 6, "share": 4, "rate": 4})


def ranges_of(term: Term, schema: Schema) -> Iterator[tuple[tuple[int, ...], str]]:
    """Yield the index of each of a term's slots, and the words for the cells that it takes."""
    sides = []
    for side, column in enumerate(term.columns):
        texts = slot_ranges(schema, column)
        table = term.sides[side].table if term.sides else range(len(texts))
        sides.append([(int(at), text) for at, text in zip(table, texts, strict=True) if at >= 0])
    for cell in itertools.product(*sides):
        yield tuple(at for at, _ in cell), TIMES.join(text for _, text in cell)


def slot_ranges(schema: Schema, index: int) -> list[str]:
    column = schema.columns[index]
    scale = column.scale_of_slots
    if isinstance(column, CategoryColumn):
        rare = set(column.rare)
        return [IS + OR.join(n for n in names if n not in rare) for names in scale.slot_names]
    bins = itertools.chain(([str(knot)] for knot in scale.knots), itertools.repeat([]))
    return [OR.join([*own, *names]) for own, names in zip(bins, scale.slot_names, strict=False)]

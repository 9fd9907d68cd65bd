"""Scorecards as tables: the whole model, and the points of some rows."""

import itertools
from collections.abc import Container, Iterator, Sequence

import numpy as np
import pandas as pd

from tfcvae._batches import RowArray
from tfcvae._scorecard.card import Term, interpolate, interpolate_grid
from tfcvae._scorecard.scales import MISSING_SLOT, Scale
from tfcvae._scorecard.scorecards import Scorecards
from tfcvae._tree.axis import Tree

FILE = "scorecard.csv"
BASE = "(base)"
COLUMNS = ["split", "term", "value", "value_2", "points", "low", "high", "rows"]


def scorecard_table(scorecards: Scorecards, tree: Tree, scales: Sequence[Scale]) -> pd.DataFrame:
    """A line for each knot or category of each term: enough to classify a row with."""
    cards = scorecards.splits(tree)
    lines: list[dict[str, object]] = []
    for split, card in cards.items():
        own = [*routing(tree, split, cards), {"term": BASE, "points": card.base}]
        for term in card.terms:
            own += ({"term": scorecards.name_of(term), **line} for line in _lines(term, scales))
        lines += ({"split": split, **line} for line in own)
    table = pd.DataFrame(lines, columns=COLUMNS, dtype=object)
    return table.astype({"split": int, **dict.fromkeys(COLUMNS[4:], float)})


def routing(tree: Tree, split: int, cards: Container[int]) -> Iterator[dict[str, object]]:
    """A row goes right where its points add up to more than the threshold's."""
    for side, child in (("(left)", tree.left[split]), ("(right)", tree.right[split])):
        if child in cards:
            yield {"term": side, "value": int(child), "value_2": "split"}
        else:
            name = tree.class_names[tree.classes_below(child)[0]]
            yield {"term": side, "value": name, "value_2": "class"}
    yield {"term": "(threshold)", "points": tree.points_needed(split)}


def _lines(term: Term, scales: Sequence[Scale]) -> Iterator[dict[str, object]]:
    """Where several values share a slot, the first of them has its rows."""
    places = [_places(term, side, scales[column]) for side, column in enumerate(term.columns)]
    values = list(itertools.product(*([value for value, _ in each] for each in places)))
    at = np.array(list(itertools.product(*([place for _, place in each] for each in places)))).T
    read = interpolate_grid if term.sides else interpolate
    found = {name: read(getattr(term, name), *at) for name in COLUMNS[4:]}
    is_shared = pd.DataFrame(at.T).duplicated().to_numpy() | (at != np.floor(at)).any(axis=0)
    found["rows"] = np.where(is_shared, 0, found["rows"]).round(1)
    for index, cells in enumerate(values):
        numbers = {name: each[index] for name, each in found.items()}
        yield {**dict(zip(("value", "value_2"), cells, strict=False)), **numbers}


def _places(term: Term, side: int, scale: Scale) -> list[tuple[float | str, float]]:
    """The values that a term lists for one of its columns, with their positions in its table."""
    knots = term.sides[side].knots if term.sides else range(len(scale.knots))
    values = [*(scale.knots[knot] for knot in knots), *scale.named]
    positions = np.array([*knots, *scale.named.values()], float)
    positions = term.sides[side].locate(positions) if term.sides else positions
    return list(zip(values, positions.tolist(), strict=True))


def points_table(
    scorecards: Scorecards,
    tree: Tree,
    x: RowArray,
    leaves: np.ndarray,
    cells: pd.DataFrame,
) -> pd.DataFrame:
    """`split`, `term`, `value` and `points` for each split on a row's path, indexed by that row."""
    positions, texts, parts = scorecards.positions(x), scorecards.text_points(x), []
    for split, card, rows, _ in scorecards.on_paths(tree, leaves):
        base = {"split": split, "term": BASE, "value": None, "points": card.base}
        parts.append(pd.DataFrame(base, index=rows))
        terms = [*zip([t.columns for t in card.terms], card.points(positions[rows]).T, strict=True)]
        dim = tree.dim[split]
        used = [text.column for text in scorecards.texts if text.importance[dim]]
        for columns, points in [*(((at,), texts[at][rows, dim]) for at in used), *terms]:
            first, *second = (cells.iloc[rows, column] for column in columns)
            value = _spelled(first) + " × " + _spelled(second[0]) if second else first
            line = {"split": split, "term": " × ".join(scorecards.names[at] for at in columns)}
            line |= {"value": value.to_numpy(object, na_value=None), "points": points}
            parts.append(pd.DataFrame(line, index=rows).astype({"value": object}))
    return pd.concat(parts).sort_index(kind="stable")


def _spelled(cells: pd.Series) -> pd.Series:
    return cells.astype(str).str.replace(r"^(-?\d+)\.0$", r"\1", regex=True).fillna(MISSING_SLOT)

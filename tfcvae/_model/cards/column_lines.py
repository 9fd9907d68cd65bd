"""A column's or a pair's points as lines of a table: one for each knot or category."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from tfcvae._data.schema.scales import Scale
from tfcvae._model.cards.card import Term, interpolate, interpolate_grid

_BY_SLOT = ("points", "low", "high", "rows")


def term_lines(term: Term, scales: Sequence[Scale]) -> Iterator[dict[str, object]]:
    """Where several values share a slot, the first of them has the slot's rows."""
    places = [listed_places(term, side, scales[column]) for side, column in enumerate(term.columns)]
    values = list(itertools.product(*([value for value, _ in each] for each in places)))
    at = np.array(list(itertools.product(*([place for _, place in each] for each in places)))).T
    read = interpolate_grid if term.sides else interpolate
    found = {name: read(getattr(term, name), *at) for name in _BY_SLOT}
    is_shared = pd.DataFrame(at.T).duplicated().to_numpy() | (at != np.floor(at)).any(axis=0)
    found["rows"] = np.where(is_shared, 0, found["rows"]).round(1)
    for index, cells in enumerate(values):
        numbers = {name: each[index] for name, each in found.items()}
        yield {**dict(zip(("value", "value_2"), cells, strict=False)), **numbers}


def listed_places(term: Term, side: int, scale: Scale) -> list[tuple[float | str, float]]:
    """The values that a term lists for one of its columns, with their positions in its table."""
    knots = term.sides[side].knots if term.sides else range(len(scale.knots))
    values = [*(scale.knots[knot] for knot in knots), *scale.named]
    positions = np.array([*knots, *scale.named.values()], float)
    positions = term.sides[side].locate(positions) if term.sides else positions
    return list(zip(values, positions.tolist(), strict=True))

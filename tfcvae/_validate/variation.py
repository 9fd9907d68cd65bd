"""Measure how much a model's account of its columns varies from fold to fold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from tfcvae._data import Rows, Schema
from tfcvae._data.schema.axes import UNSEEN
from tfcvae._data.schema.scales import Scale
from tfcvae._model.cards.card import interpolate
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._validate.drift.measures import columns_of, with_column

_MOST_SHUFFLED, _MOST_CURVES = 200, 50


@dataclass(frozen=True)
class Reading:
    """A reading is what one fold's model says of the columns.

    Only a model of a single scorecard has `points` and `curves`.
    """

    importance: pd.Series  # by column
    points: np.ndarray | None = None  # (rows, columns), of rows that all folds share
    curves: dict[str, np.ndarray] | None = None  # at the slots of the run's own scorecard


def read_cards(cards: ColumnCards, schema: Schema, final: Sequence[Scale], shared: Rows) -> Reading:
    """Read a fold's cards. A column's importance is its mean absolute points, summed over cards."""
    importance = pd.Series(cards.importances.sum(axis=0), cards.names)
    if len(cards.cards) > 1:
        return Reading(importance)
    (card,), scales = cards.cards, schema.scales
    points = cards.by_column(schema.transform(shared.inputs, quiet=True))[..., 0]
    own = {term.columns[0]: term.points for term in card.terms if len(term.columns) == 1}
    curves = {}
    for column, (scale, theirs) in enumerate(zip(scales, final, strict=True)):
        between = scale.axis.locate(theirs.axis.knots)
        places = np.r_[between, [scale.named.get(name, UNSEEN) for name in _named(theirs)]]
        curves[scale.name] = interpolate(own.get(column, np.zeros(scale.axis.size)), places)
    return Reading(importance, points, curves)


def _named(scale: Scale) -> list[str]:
    """Name the slots after the knots. Where names share a slot, the first stands for it."""
    return [names[0] for names in scale.slot_names[len(scale.knots) :]]


def read_network(
    probabilities: Callable[[Rows], np.ndarray], schema: Schema, held: Rows
) -> Reading | None:
    """Read a fold's network.

    A column's importance is the share of probability that moves when the column is shuffled.
    """
    frame = columns_of(schema, held.inputs)
    if not 1 < frame.shape[1] <= _MOST_SHUFFLED:
        return None
    before, order = probabilities(held), np.random.default_rng(0).permutation(len(held))
    moved = {}
    for name, values in frame.items():
        inputs = with_column(schema, held.inputs, str(name), values.iloc[order])
        change = probabilities(replace(held, inputs=inputs)) - before
        moved[name] = np.abs(change).sum(axis=1).mean() / 2
    return Reading(pd.Series(moved, dtype=float))


def ranked_columns(readings: Sequence[Reading]) -> list[dict[str, object]]:
    """Rank the columns by mean importance.

    `left_out` counts the folds that don't use the column, and `spread` is how far a row's points
    from it vary over the folds.
    """
    importance = pd.concat([each.importance for each in readings], axis=1)
    # Columns that a fold leaves out share its last rank.
    ranks = stats.rankdata(-importance.to_numpy(), "max", axis=0)
    spreads = [None] * len(importance)
    if points := [each.points for each in readings if each.points is not None]:
        spreads = np.sqrt(np.var(points, axis=0, ddof=1).mean(axis=0)).tolist()
    means = importance.mean(axis=1).to_numpy()
    return [
        {
            "column": importance.index[at],
            "importance": float(means[at]),
            "rank": rank,
            "ranks": ranks[at].tolist(),
            "left_out": int((importance.iloc[at] == 0).sum()),
            "spread": spreads[at],
        }
        for rank, at in enumerate(np.argsort(-means, kind="stable"), 1)
    ]


def spelled_ranks(column: Mapping[str, Any], columns: int) -> str:
    """Spell a column's ranks in the folds that use it, out of `columns`, and count the others."""
    ranks = sorted(column["ranks"])
    left_out = column.get("left_out", ranks.count(columns))  # Older runs have only the ranks.
    if not (used := ranks[: len(ranks) - left_out]):
        return "left out of all"
    span = " to ".join(map(str, sorted({used[0], used[-1]})))
    return f"{span}; left out of {left_out}" if left_out else span


def curves_of(
    readings: Sequence[Reading], cards: ColumnCards, scales: Sequence[Scale]
) -> Iterator[dict[str, object]]:
    """Yield the run's curves, most important first, each with every fold's at the same values."""
    folds = [each.curves for each in readings if each.curves is not None]
    if len(cards.cards) > 1:
        return
    for term in [term for term in cards.cards[0].terms if len(term.columns) == 1][:_MOST_CURVES]:
        scale, digits = scales[term.columns[0]], 4 + max(-int(np.log10(term.importance)), 0)
        yield {
            "column": scale.name,
            "values": [*scale.knots, *_named(scale)],
            "points": term.points.round(digits).tolist(),
            "folds": [curves[scale.name].round(digits).tolist() for curves in folds],
        }

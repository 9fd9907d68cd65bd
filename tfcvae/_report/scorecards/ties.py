"""The ties between a table's columns, as the JSON from which `ties.js` judges an edited row."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from tfcvae._data import CategoryColumn, Schema
from tfcvae._data.schema.columns import CLIP
from tfcvae._explain.features import as_series
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._explain.results import Cell
from tfcvae._novelty.ranking import UNUSUAL
from tfcvae._novelty.ties.values import FARTHEST, MISSING, STRIDE, Marks, Tied


def ties_json(
    explainer: TableExplainer, editable: Collection[int], cells: Callable[[int], list[Cell]]
) -> dict[str, object] | None:
    """`cells` gives the shown rows' cells of a column, for those that the page has no field of."""
    novelty, schema = explainer.reference.novelty, explainer.schema
    if novelty is None or (ties := novelty.ties) is None:
        return None
    places = {column.name: at for at, column in enumerate(explainer.columns(schema))}
    columns, flags = (
        [],
        dict(zip(ties.reader.place.tolist(), ties.reader.weight.tolist(), strict=True)),
    )
    for column in explainer.tied(schema):
        at = places[column.name]
        own = {} if at in editable else {"cells": _plain(column, cells(at))}
        columns.append({"column": at, **_standardising(explainer.schema, column, flags), **own})
    holes, orders = np.flatnonzero(ties.holes.depth), ties.orders
    return {
        "columns": columns,
        "areAllSigns": not novelty.signs,
        "clip": CLIP,
        "stride": STRIDE,
        "missing": MISSING,
        "bounds": novelty.bounds(novelty.score_at(UNUSUAL)).tolist(),
        "units": novelty.units[len(novelty.signs) :].tolist(),
        "bins": _marks(ties.bins),
        "ranges": {name: each.tolist() for name, each in vars(ties.ranges).items()},
        "knots": _marks(ties.sums.knots),
        "owners": ties.sums.owner.tolist(),
        "curves": _rounded(ties.sums.curves),
        "logUnits": ties.sums.log_units.tolist(),
        "holes": np.column_stack(
            [ties.holes.first, ties.holes.second, ties.holes.width, ties.holes.offset]
        ).tolist(),
        "depths": dict(zip(holes.tolist(), _rounded(ties.holes.depth[holes]), strict=True)),
        "orders": np.column_stack(
            [orders.lesser, orders.greater, *orders.scales, orders.slack, orders.depth]
        ).tolist(),
        "logShares": ties.groups.log_shares.tolist(),
        "logChances": ties.groups.log_chances.astype(float).round(4).tolist(),
    }


def _standardising(schema: Schema, column: Tied, flags: Mapping[int, float]) -> dict[str, object]:
    """`flags` gives what each place in the tensor adds to its column's value."""
    if isinstance(column, CategoryColumn):
        return {"isCategory": True}
    reach = CLIP if schema.columns else FARTHEST
    ends = np.array([-reach, reach])
    if schema.low:  # An array's entries have limits of their own.
        limits = np.array([schema.low[column.start], schema.high[column.start]])
        ends = ((limits - column.mean) / column.scale).clip(*ends)
    flagged = [*[None] * column.has_missing, *column.codes]
    return {
        **{name: getattr(column, name) for name in ("mean", "scale", "origin")},
        "median": np.nan_to_num(column.median),
        "flagged": [(cell, flags.get(at, 0)) for at, cell in enumerate(flagged, column.start + 1)],
        "ends": ends.tolist(),
    }


def _plain(column: Tied, cells: list[Cell]) -> list[float | None]:
    """Give a category's slots or a number's values, as the page's fields would."""
    series = as_series(column, cells)
    if isinstance(column, CategoryColumn):
        return column.slots(series).tolist()
    return [None if np.isnan(each) else each for each in column.numbers(series).tolist()]


def _marks(marks: Marks) -> dict[str, list[float]]:
    return {name: getattr(marks, name).tolist() for name in ("columns", "starts", "keys")}


def _rounded(values: np.ndarray) -> list[float]:
    return values.astype(float).round(6).tolist()

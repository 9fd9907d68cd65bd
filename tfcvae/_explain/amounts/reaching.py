"""Find what would take rows' amounts to their targets, with the search that classes use."""

from dataclasses import dataclass, replace
from functools import cache
from typing import cast

import numpy as np

from tfcvae._explain.amounts.results import AmountCounterfactual
from tfcvae._explain.counterfactuals.aim import MARGIN, Aim
from tfcvae._explain.counterfactuals.limits import Limits
from tfcvae._explain.counterfactuals.row_search import change_rows
from tfcvae._explain.explainer import Batch
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._model.amount_card import AmountCard
from tfcvae._model.predictor import Decisions
from tfcvae._novelty.ranking import UNUSUAL

_WHOLE_WAY = 2.0  # To the search, the way from a row to its target is worth these log odds.


@dataclass(frozen=True, eq=False)
class _AimAtAmounts(Aim):
    """A row has the margin just where it reaches its goal. One with no goal has NaN."""

    starts: np.ndarray  # These and the goals are totals of the card.
    goals: np.ndarray

    is_exact = True

    def leads(self, decided: Decisions, rows: np.ndarray) -> np.ndarray:
        start, goal = self.starts[rows], self.goals[rows]
        return MARGIN + _WHOLE_WAY * (decided.values[:, 0] - goal) / (goal - start)

    def is_reached(self, decided: Decisions) -> np.ndarray:
        return np.isnan(self.goals)


def reach(
    table: TableExplainer, batch: Batch, targets: np.ndarray, limits: Limits
) -> list[AmountCounterfactual]:
    """Return the best way for each row."""
    model, features = cast(AmountCard, table.predictor), table.features
    records, exposures = table.records(batch.rows), batch.rows.covers
    now = exposures * batch.decided.expected[:, 0]
    is_there = np.isclose(now, targets, rtol=1e-9, atol=0)
    has_goal = ~is_there & (exposures != 0) & ((targets > 0) | (not model.multiplies))
    goals = np.full(len(now), np.nan)
    goals[has_goal] = model.loss.link.total(targets[has_goal] / exposures[has_goal])
    aim = _AimAtAmounts(np.zeros(len(now), int), batch.decided.values[:, 0], goals)
    cells = cache(lambda feature: table.cells(batch.rows, features.columns[feature]))
    proposed = [
        (
            row,
            AmountCounterfactual(
                target=float(targets[row]), changes=way, input=table.changed(records[row], way)
            ),
        )
        for row, ways in change_rows(features, table.schema, batch.x, cells, aim, limits)
        for way in filter(None, ways)
    ]
    found = _verified(table, proposed, exposures, np.sign(targets - now))
    results = []
    for row, target in enumerate(targets.tolist()):
        way = AmountCounterfactual(target=target, plausible=False if features.ties else None)
        if is_there[row]:
            way = AmountCounterfactual(
                target=target, verified=True, prediction=float(now[row]), input=records[row]
            )
        elif row in found:
            way = replace(found[row][0], alternatives=tuple(found[row][1:]))
        results.append(way)
    return results


def _verified(
    table: TableExplainer,
    proposed: list[tuple[int, AmountCounterfactual]],
    exposures: np.ndarray,
    directions: np.ndarray,
) -> dict[int, list[AmountCounterfactual]]:
    """Keep, by row, the ways that hold when predicted afresh in the form that is shown."""
    found: dict[int, list[AmountCounterfactual]] = {}
    if not proposed:
        return found
    inputs = table.inputs_of(way for _, way in proposed)  # type: ignore[misc]
    x, scale = table.schema.transform(inputs, quiet=True), table.reference.novelty
    afresh, novelties = table.predictor.decide(x), [None] * len(proposed)
    if scale and scale.ties:
        novelties = scale.of(table.predictor, table.schema, x, afresh, inputs).tolist()
    for (row, way), amount, novelty in zip(proposed, afresh.expected[:, 0], novelties, strict=True):
        prediction = float(exposures[row] * amount)
        plausible = None if novelty is None else novelty <= UNUSUAL
        if directions[row] * (prediction - way.target) >= 0 and plausible is not False:
            found.setdefault(row, []).append(
                replace(
                    way, verified=True, prediction=prediction, plausible=plausible, novelty=novelty
                )
            )
    return found

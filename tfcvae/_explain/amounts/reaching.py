"""Find what would take a row's amount to a target, with the search that classes use.

That search wants a class to lead by a margin. So the card is shown to it as a classifier, whose
first class is "has reached the target".
"""

from copy import copy
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from tfcvae._batches import RowArray
from tfcvae._data import NumberColumn, Rows
from tfcvae._explain.amounts.results import AmountCounterfactual
from tfcvae._explain.counterfactuals.limits import Limits
from tfcvae._explain.counterfactuals.row_search import change_rows
from tfcvae._explain.counterfactuals.search import MARGIN
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._explain.results import Change, Record
from tfcvae._model.amount_card import AmountCard, AmountDecisions
from tfcvae._model.predictor import Predictor
from tfcvae._novelty.ranking import ORDINARY, UNUSUAL

_WHOLE_WAY = 2.0  # To the search, the way from a row to its target is worth these log odds.
_STOPS = 64  # A number is tried at this many places on the way back to the row's own value.


@dataclass(frozen=True, eq=False)
class _WayToTarget(AmountDecisions):
    start: float
    goal: float

    def leads(self, label: int) -> np.ndarray:
        return MARGIN + _WHOLE_WAY * (self.values[:, 0] - self.goal) / (self.goal - self.start)

    @property
    def labels(self) -> np.ndarray:
        return (self.leads(0) < MARGIN).astype(int)


class _Reaching(Predictor):
    """`start` and `goal` are totals of the card."""

    def __init__(self, model: AmountCard, start: float, goal: float) -> None:
        self.model, self.start, self.goal = model, start, goal
        self.tree, self.row_shape, self.cards = model.tree, model.row_shape, model.cards

    def decide(self, x: RowArray) -> _WayToTarget:
        totals = self.model.cards.totals(x)
        return _WayToTarget(self.tree, self.model.loss, totals, self.start, self.goal)


def reach(table: TableExplainer, row: Rows, target: float, limits: Limits) -> AmountCounterfactual:
    """Return the best way for one row. Each is predicted afresh, in the form that is shown."""
    model, batch, (record,) = (
        cast(AmountCard, table.predictor),
        table.batch(row),
        table.records(row),
    )
    exposure, start = float(row.covers[0]), float(batch.decided.values[0, 0])
    now, has_ties = exposure * float(batch.decided.expected[0, 0]), bool(table.features.ties)
    if np.isclose(now, target, rtol=1e-9, atol=0):
        return AmountCounterfactual(target=target, verified=True, prediction=now, input=record)
    found = []
    if exposure and (target > 0 or not model.multiplies):
        features = copy(table.features)
        goal = float(model.loss.link.total(np.array(target / exposure)))
        features.predictor = _Reaching(model, start, goal)

        def cells(feature: int) -> np.ndarray:
            return table.cells(row, features.columns[feature])

        judge = _Judge(table, record, exposure, target, np.sign(target - now))
        for _, ways in change_rows(
            features, table.schema, batch.x, cells, np.zeros(1, int), limits
        ):
            found = [way for changes in ways if (way := judge.shortest(changes))]
    if not found:
        return AmountCounterfactual(target=target, plausible=False if has_ties else None)
    return replace(found[0], alternatives=tuple(found[1:]))


@dataclass(frozen=True, eq=False)
class _Judge:
    table: TableExplainer
    record: Record
    exposure: float
    target: float
    direction: float

    def shortest(self, changes: tuple[Change, ...]) -> AmountCounterfactual | None:
        """The search knows few values of a number, so each goes back as far as still suffices."""
        best = self._first_that_holds([changes])
        columns = {column.name: column for column in self.table.columns(self.table.schema)}
        for at, change in enumerate(changes):
            column = columns[change.column]
            if (
                best
                and not change.follows
                and column.type == "number"
                and change.before is not None
            ):
                own, stops = best.changes, _stops(change, cast(NumberColumn, column).integer)
                tried = [(*own[:at], replace(change, after=stop), *own[at + 1 :]) for stop in stops]
                best = self._first_that_holds([*tried, own], best.novelty) or best
        for change in changes:  # A shorter way may no longer need what followed from the longer.
            if best and change.follows:
                fewer = tuple(each for each in best.changes if each != change)
                best = self._first_that_holds([fewer], best.novelty) or best
        return best

    def _first_that_holds(
        self, ways: list[tuple[Change, ...]], strangest: float | None = None
    ) -> AmountCounterfactual | None:
        """`strangest` is a novelty that a way may pass only while it stays plainly ordinary."""
        table, scale = self.table, self.table.reference.novelty
        tried = [
            AmountCounterfactual(
                target=self.target, changes=way, input=table.changed(self.record, way)
            )
            for way in ways
        ]
        inputs = table.inputs_of(tried)  # type: ignore[arg-type]
        x = table.schema.transform(inputs, quiet=True)
        decided = table.predictor.decide(x)
        predicted = self.exposure * decided.expected[:, 0]
        holds, novelty = self.direction * (predicted - self.target) >= 0, None
        if scale and scale.ties:
            novelty = scale.of(table.predictor, table.schema, x, decided, inputs)
            holds &= novelty <= (UNUSUAL if strangest is None else max(strangest, ORDINARY))
        if not holds.any():
            return None
        at = int(holds.argmax())
        way = replace(tried[at], verified=True, prediction=float(predicted[at]))
        return way if novelty is None else replace(way, plausible=True, novelty=float(novelty[at]))


def _stops(change: Change, is_whole: bool) -> list[float]:
    """List round values between a cell's own and its new one, the nearest to its own first."""
    before, after = float(cast(float, change.before)), float(cast(float, change.after))
    digits = 2 - int(np.floor(np.log10(abs(after - before))))
    stops = np.linspace(before, after, _STOPS + 1).round(min(digits, 0) if is_whole else digits)
    inside = [
        stop for stop in dict.fromkeys(stops.tolist()) if (stop - before) * (after - stop) > 0
    ]
    return [int(stop) if stop.is_integer() else stop for stop in inside]

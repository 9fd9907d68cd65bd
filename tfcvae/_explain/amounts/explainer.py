"""Give each row's amount with the points behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import pandas as pd

from tfcvae._data import Rows, Schema
from tfcvae._explain.amounts.reaching import reach
from tfcvae._explain.amounts.results import AmountCounterfactual, AmountExplanation, AmountReason
from tfcvae._explain.counterfactuals.limits import NO_LIMITS, Limits
from tfcvae._explain.explainer import REASONS, Batch
from tfcvae._explain.modalities import explainer_for
from tfcvae._explain.modalities.table import TableExplainer
from tfcvae._explain.reference import Reference
from tfcvae._explain.results import Reasons
from tfcvae._model.amount_card import AmountCard
from tfcvae._runs.stored_regressor import StoredRegressor


@dataclass(frozen=True, eq=False)
class AmountExplainer:
    """`table` knows the columns, their limits and novelty, which are the same for any label."""

    model: AmountCard
    table: TableExplainer

    @classmethod
    def of(cls, model: AmountCard, schema: Schema, reference: Reference) -> Self:
        return cls(model, cast(TableExplainer, explainer_for(model, schema, reference)))

    @classmethod
    def of_run(cls, run: StoredRegressor) -> Self:
        return cls.of(run.predictor, run.schema, Reference.load(run.folder))

    @property
    def schema(self) -> Schema:
        return self.table.schema

    def reasons(self, batch: Batch, count: int) -> Reasons:
        """Rank the columns by the size of their points, whether those raise or lower the amount."""
        cards, columns = self.model.cards, self.table.columns(self.schema)
        points = cards.by_column(batch.x)[..., 0]
        points[:, cards.importances[0] == 0] = np.nan
        order = np.argsort(-np.abs(points), axis=1, kind="stable")[:, :count]
        weights, values = np.take_along_axis(points, order, axis=1), np.empty(order.shape, object)
        for column in np.unique(order):
            rows, ranks = np.nonzero(order == column)
            values[rows, ranks] = self.table.cells(batch.rows, columns[column])[rows]
        rest = self.model.rate(batch.decided.values - weights)
        return Reasons(
            feature=np.array(cards.names, object)[order],
            value=values,
            weight=weights,
            without=batch.rows.covers[:, None] * rest,
            kind=np.full(order.shape, "column"),
        )

    def reason_columns(self, rows: Rows, count: int) -> pd.DataFrame:
        """Give `reason_1`, `weight_1`, under a log link `factor_1`, and so on."""
        tables = []
        for place in self.table.slices(rows) or [slice(0)]:
            found = self.reasons(self.table.batch(rows.take(place)), count)
            wordings, columns = found.wordings(self.schema.wordings), {}
            for rank, weights in enumerate(found.weight.T, 1):
                columns[f"reason_{rank}"], columns[f"weight_{rank}"] = (
                    wordings[:, rank - 1],
                    weights,
                )
                if self.model.multiplies:
                    columns[f"factor_{rank}"] = np.exp(weights)
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)

    def explain(
        self,
        rows: Rows,
        *,
        reasons: int = REASONS,
        targets: np.ndarray | None = None,
        limits: Limits = NO_LIMITS,
    ) -> Iterator[AmountExplanation]:
        """Each row gets a counterfactual only if it has one of `targets`."""
        for place in self.table.slices(rows):
            batch = self.table.batch(some := rows.take(place))
            ranked, shown = self.reasons(batch, reasons), self.table.records(some)
            found, novelty = self.model.predict(batch.x, some.covers), self.table.novelty(batch)
            culprits = self.table.culprits(batch, novelty)
            ways: Sequence[AmountCounterfactual | None] = [None] * len(some)
            if targets is not None:
                ways = reach(self.table, batch, np.asarray(targets[place], float), limits)
            for i, (record, way) in enumerate(zip(shown, ways, strict=True)):
                has_label = some.labels is not None and not np.isnan(some.labels[i])
                yield AmountExplanation(
                    id=some.ids[i],
                    label=float(some.labels[i]) if some.labels is not None and has_label else None,
                    prediction=float(found.prediction[i]),
                    low=float(found.low[i]),
                    high=float(found.high[i]),
                    base=self.model.base,
                    exposure=None if some.exposure is None else float(some.exposure[i]),
                    novelty=None if novelty is None else float(novelty[i]),
                    unusual_column=culprits[i],
                    reasons=tuple(self._of_row(ranked, i)),
                    counterfactual=way,
                    alternatives=way.alternatives if way and limits.alternatives else None,
                    input=record,
                )

    def _of_row(self, ranked: Reasons, row: int) -> Iterator[AmountReason]:
        for reason in ranked.of_row(row, self.schema.wordings):
            factor = float(np.exp(reason.weight)) if self.model.multiplies else None
            yield AmountReason(**vars(reason), factor=factor)

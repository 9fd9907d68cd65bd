"""Explain an amount, for the `explain` command and for the public functions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tfcvae._data import DataOptions, Rows, read_for
from tfcvae._data.names import quoted
from tfcvae._data.picking import row_at
from tfcvae._errors import InputError, notice
from tfcvae._explain.amounts.explainer import AmountExplainer
from tfcvae._explain.amounts.results import AmountCounterfactual, AmountExplanation
from tfcvae._explain.counterfactuals.limits import Asked, Limits
from tfcvae._runs.stored_regressor import StoredRegressor
from tfcvae._validate.check import failures


@runtime_checkable
class Regressor(Protocol):
    """A `ScorecardRegressor`, which lies in a higher layer."""

    def _explainer(self) -> AmountExplainer: ...

    def rows(self, X: Any) -> Rows: ...


@dataclass(frozen=True, eq=False)
class GivenRegressor:
    explainer: AmountExplainer
    reader: Callable[[Any], Rows] | None = None  # It reads inputs in memory as `predict` does.

    def read(self, data: object, options: Mapping[str, object]) -> tuple[Rows, bool]:
        """Read the rows of any source, and say whether `data` was one input by itself."""
        if isinstance(data, Rows):
            return data, False
        data, is_one = self.explainer.table.as_source(data)
        if self.reader and not isinstance(data, str | PathLike):
            return self.reader(data), is_one
        return read_for(self.explainer.schema, data, options=DataOptions.from_json(options)), is_one

    def explained(
        self, rows: Rows, to: ArrayLike | None, asked: Asked, reasons: int
    ) -> list[AmountExplanation]:
        limits, targets = self.checked(to, asked, len(rows))
        self.explainer.table.tell_of_unseen(rows)
        return list(self.explainer.explain(rows, reasons=reasons, targets=targets, limits=limits))

    def checked(
        self, to: ArrayLike | None, asked: Asked, rows: int
    ) -> tuple[Limits, np.ndarray | None]:
        """Give the counterfactuals' limits, and each row's amount to reach, if any."""
        limits = self.explainer.table.checked_limits(asked)
        if to is None and (limits.fixed or asked.is_more_than_fixed):
            raise InputError("A counterfactual needs the amount to reach. Give it with --to.")
        return limits, None if to is None else self._targets(to, rows)

    def _targets(self, to: ArrayLike, rows: int) -> np.ndarray:
        try:
            targets = np.asarray(to, float)
        except (TypeError, ValueError):
            targets = np.array(np.nan)
        if not np.isfinite(targets).all():
            raise InputError(
                f"This model predicts an amount, so --to takes a plain number, not {quoted(to)}."
            )
        if self.explainer.model.multiplies and (targets <= 0).any():
            raise InputError("This model's predictions are always above 0, so --to must be too.")
        if targets.ndim and targets.shape != (rows,):
            raise InputError(f"There are {rows} inputs but {targets.size} amounts in `to`.")
        return np.broadcast_to(targets, rows)


def regressor_of(model: object) -> GivenRegressor | None:
    """Open a run or an estimator of an amount, or return None for any other model."""
    if isinstance(model, Regressor):
        return GivenRegressor(model._explainer(), model.rows)
    if not isinstance(model, StoredRegressor):
        return None
    for failure in failures(model.record):
        notice(failure)
    return GivenRegressor(AmountExplainer.of_run(model))


def explain_amount(
    given: GivenRegressor,
    data: object,
    index: int | None,
    to: ArrayLike | None,
    asked: Asked,
    reasons: int,
    options: Mapping[str, object],
) -> list[AmountExplanation] | AmountExplanation:
    rows, is_one = given.read(data, options)
    explained = given.explained(rows if index is None else row_at(rows, index), to, asked, reasons)
    return explained[0] if is_one or index is not None else explained


def amounts_table(explained: Sequence[AmountExplanation]) -> pd.DataFrame:
    return pd.DataFrame([*map(_as_line, explained)])


def _as_line(explained: AmountExplanation) -> dict[str, object]:
    line = {key: getattr(explained, key) for key in ("id", "prediction", "low", "high", "novelty")}
    for rank, reason in enumerate(explained.reasons, 1):
        line |= {f"reason_{rank}": str(reason), f"weight_{rank}": reason.weight}
        line |= {} if reason.factor is None else {f"factor_{rank}": reason.factor}
    if way := explained.counterfactual:
        line |= {"target": way.target, "verified": way.verified, "reached": way.prediction}
        line["changes"] = _spelled(way)
        line |= {f"alternative_{n}": _spelled(other) for n, other in enumerate(way.alternatives, 1)}
    return line


def _spelled(way: AmountCounterfactual) -> str:
    return "; ".join(map(str, way.changes))

"""A fitted `ScorecardRegressor` as a run: its record, its folder and its page."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from tfcvae._data import DataOptions, Rows, Schema, read_for
from tfcvae._data.names import counted
from tfcvae._data.sources.arrays import amounts_of
from tfcvae._errors import InputError
from tfcvae._explain.amounts.explainer import AmountExplainer
from tfcvae._jobs.amounts.train import write_amount_page
from tfcvae._jobs.load_run import RegressorRun, load_run
from tfcvae._report.page import Report
from tfcvae._runs.folder import claim
from tfcvae._runs.stored_regressor import RUN_TYPE, write_regressor
from tfcvae._validate.amounts.scores import scores_of_amounts
from tfcvae._validate.drift.profile import Profile

_GIVEN = "given rows"


def column_names(schema: Schema, y: object, weights: object, exposure: object) -> dict[str, Any]:
    """Name the columns that a saved run reads for each role: as their Series, or by the role."""
    names: dict[str, Any] = {}
    taken = {column.name for column in schema.columns}
    for role, values in (("label", y), ("weight", weights), ("exposure", exposure)):
        own = getattr(values, "name", None)
        name = own if isinstance(own, str) and own not in taken else role
        while name in taken:
            name += "_"
        if values is not None and (role != "label" or name == own):
            taken.add(names.setdefault(role, name))
    return names


@dataclass(frozen=True)
class UnsavedAmount:
    """`fitting` is what only `fit` knew of the record, and `reader` takes what `predict` takes."""

    explainer: AmountExplainer
    fitting: Mapping[str, Any]
    profile: Profile
    reader: Callable[[Any], Rows]

    def record(self) -> dict[str, Any]:
        """No rows were held out for a test, and none can be read again."""
        schema = self.explainer.schema
        places = dict.fromkeys(("source", "test_source", "unlabelled", "fingerprint"))
        data = {
            "name": "ScorecardRegressor",
            "kind": schema.kind,
            "options": asdict(schema.options),
        }
        scores = scores_of_amounts(self.explainer.model, None)
        rest: dict[str, Any] = {"baselines": {}, "warnings": [], "seconds": None}
        return {"data": data | places, "scores": scores, **rest, **self.fitting}

    def save(self, path: Path, *, overwrite: bool, serving: bool) -> RegressorRun:
        explainer = self.explainer
        with claim(path, overwrite=overwrite) as folder:
            staging, record = folder.start_staging(), self.record()
            explainer.table.reference.save(staging)
            self.profile.save(staging)
            write_regressor(staging, explainer.model, explainer.schema, serving=serving)
            write_amount_page(staging, explainer, record, None, _GIVEN)
            folder.commit(RUN_TYPE, record)
        return load_run(path)

    def report(self, data: object, options: Mapping[str, object], *, no_rows: bool) -> Report:
        from tfcvae._report.amounts.page import amount_report

        rows = None if data is None else self._rows(data, DataOptions.from_json(options))
        return amount_report(
            self.explainer, self.record(), rows, _GIVEN, options=options, no_rows=no_rows
        )

    def _rows(self, data: object, options: DataOptions) -> Rows:
        schema = self.explainer.schema
        if not (isinstance(data, tuple) and len(data) == 2):
            named = options.label or schema.options.label, schema.options.exposure
            has_roles = isinstance(data, pd.DataFrame) and any(name in data for name in named)
            is_source = isinstance(data, str | PathLike) or has_roles
            return read_for(schema, data, options=options) if is_source else self.reader(data)
        if name := schema.options.exposure:
            raise InputError(
                f"This model has an exposure, so give one table with the column {name!r} beside "
                "the inputs and the amount, and not (X, y)."
            )
        rows, amounts = self.reader(data[0]), amounts_of(data[1], schema.options.loss, key="y")
        if len(amounts) != len(rows):
            raise InputError(
                f"There are {counted(len(rows), 'row')} but {counted(len(amounts), 'label')}. "
                "Give one label a row."
            )
        return replace(rows, labels=amounts)

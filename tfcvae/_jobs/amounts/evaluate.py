"""Score an amount's run on rows that have their amounts."""

from collections.abc import Mapping
from typing import Any

from tfcvae._data import Rows
from tfcvae._data.partition.holding_out import has_labels
from tfcvae._data.schema.ranges import RangeWatch
from tfcvae._errors import InputError
from tfcvae._jobs.scores import scorable
from tfcvae._runs.stored_regressor import StoredRegressor
from tfcvae._validate.amounts.checks import amount_checks, amount_warnings
from tfcvae._validate.amounts.scores import AmountOutcomes, scores_of_amounts
from tfcvae._validate.check import all_checks, checks_of

NOT_EXPLAINED = "`evaluate` explains no rows. `tfcvae report --data` checks their explanations."


def labelled_rows(run: StoredRegressor, source: object, options: Mapping[str, object]) -> Rows:
    rows = run.read(source, **options)
    if not has_labels(rows):
        raise InputError(
            "These rows have no amounts to score. Name their --label, or use `predict`."
        )
    watch = RangeWatch(run.schema.columns)
    watch.see(rows.inputs)
    watch.tell()
    return scorable(rows, run.schema)


def evaluate_amount(run: StoredRegressor, rows: Rows, *, is_own: bool) -> dict[str, Any]:
    """`is_own` says that these are the run's test rows, whose record has their checks."""
    model = run.predictor
    outcomes = AmountOutcomes.of(model, run.schema, rows, quiet=False) if rows else run.folds
    result = scores_of_amounts(model, outcomes)
    if outcomes:
        result["scored_on"] = "test rows" if rows else "folds"
    if is_own:
        result |= {"checks": checks_of(run.record), "warnings": run.record["warnings"]}
    else:
        checks = amount_checks(outcomes)
        told = amount_warnings(outcomes, checks[0], run.record.get("validation"), timed=False)
        result["checks"] = all_checks((), checks, why=NOT_EXPLAINED)
        result["warnings"] = [warning.to_json() for warning in told]
    if rows.extras:
        by_column = (outcomes.by_group(*each) for each in rows.extras.items() if outcomes)
        result["groups"] = [group for groups in by_column for group in groups]
    return result

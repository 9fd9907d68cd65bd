"""The `evaluate` job: a run's scores on labelled rows."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from typing import Any

import pandas as pd

from tfcvae._data import DataOptions, Rows
from tfcvae._data.schema.ranges import RangeWatch
from tfcvae._errors import InputError, notice, printable
from tfcvae._jobs.amounts.evaluate import NOT_EXPLAINED, evaluate_amount, labelled_rows
from tfcvae._jobs.load_run import as_run
from tfcvae._jobs.scores import (
    likelihoods,
    positive_of,
    scorable,
    scored,
    two_class_keys,
    warnings_after,
)
from tfcvae._runs.run import Run
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._runs.stored_regressor import StoredRegressor
from tfcvae._settings.fields import Names, as_names
from tfcvae._validate import warnings
from tfcvae._validate.check import Check, RunWarning, all_checks, checks_of
from tfcvae._validate.checks import has_class_weights
from tfcvae._validate.groups import by_group
from tfcvae._validate.scores import Outcomes


def evaluate(
    run: Run | str | PathLike[str],
    source: object = None,
    *,
    data: object = None,
    by: object = None,
    likelihood_samples: int = 0,
    **options: object,
) -> dict[str, Any]:
    """A run's scores, intervals, checks and warnings, as `evaluate --json` gives them.

    `run` is from `load_run`, or its folder. `source` and `options` are as for `run.predict`, and
    without a source the rows are the run's own test rows. `data` is another name for `source`, as
    in `edit` and `write_report`. `by` names columns, each of whose values gets its scores.
    """
    if source is not None and data is not None:
        raise InputError("`source` and `data` are two names for the rows to score. Give one.")
    source = data if source is None else source
    DataOptions.check_keywords(options, source)
    if not isinstance(run := as_run(run, "evaluate"), StoredClassifier | StoredRegressor):
        raise InputError(
            f"{printable(run.folder)} is no classifier's run, so it has no error rate."
        )
    columns = tuple(dict.fromkeys(as_names(by)))
    if columns and run.schema.clusters:
        raise InputError("Clusters have no error to compare between groups. Leave out --by.")
    if columns and source is None and run.folds is not None:
        raise InputError("This run has no test rows to compare between groups. Give --data.")
    rows = _own(run, columns) if source is None else _given(run, source, columns, options)
    if columns and not rows.extras:
        raise InputError("--by names a column, but this data is no table. Leave it out.")
    if isinstance(run, StoredRegressor):
        if likelihood_samples:
            raise InputError(
                "An amount's scorecard has no likelihood. Leave out --likelihood-samples."
            )
        return evaluate_amount(run, rows, is_own=source is None)
    folds = run.folds if source is None else None
    found = scored(run.predictor, run.schema, rows, run.settings.positive, folds)
    checks, outcomes = found.checks(weighted=has_class_weights(run.record)), found.outcomes
    result = {
        **two_class_keys(run),
        **found.scores,
        **likelihoods(run.predictor, run.schema, rows, likelihood_samples),
        "checks": all_checks((), checks, why=NOT_EXPLAINED),
        "warnings": [],
    }
    if source is None and "warnings" in run.record:  # The record is of these very rows.
        result.update(checks=checks_of(run.record), warnings=run.record["warnings"])
        if outcomes is not None:  # An older release judged them by other rules.
            result["checks"] = all_checks(run.record["checks"], checks)
            result["warnings"] = warnings_after(checks[0], run.record)
    elif outcomes is not None:
        result["warnings"] = [each.to_json() for each in _warnings(run, outcomes, checks[0])]
    if columns:
        result.update(_groups(run, rows, outcomes))
    return result


def _own(run: StoredClassifier | StoredRegressor, by: Names) -> Rows:
    if not by:
        return run.own_parts().test
    data = run.record["data"]
    data = {**data, "options": {**data["options"], "by": by}}
    try:
        return replace(run, record={**run.record, "data": data}).own_parts().test
    except InputError as error:
        if "which --by names" in str(error.__cause__):  # The data itself is as it was.
            raise InputError(str(error.__cause__)) from None
        raise


def _given(
    run: StoredClassifier | StoredRegressor, source: object, by: Names, options: dict[str, object]
) -> Rows:
    if isinstance(run, StoredRegressor):
        return labelled_rows(run, source, {**options, "by": by})
    rows = run.read(source, by=by, **options)
    watch = RangeWatch(run.schema.columns)
    watch.see(rows.inputs)
    watch.tell()
    if run.schema.clusters:
        return rows
    if rows.labels is None or pd.isna(rows.labels).all():
        name = "The frame" if isinstance(source, pd.DataFrame) else printable(source)
        raise InputError(f"{name} has no labels to score. Use `predict` for it.")
    if unlabelled := int(pd.isna(rows.labels).sum()):
        notice(f"Not scoring the {unlabelled:,} of {len(rows):,} rows that have no label.")
        rows = rows.take(pd.notna(rows.labels))
    run.schema.encode_labels(rows.labels)  # refuses unknown classes before the model loads
    return scorable(rows, run.schema)


def _warnings(run: StoredClassifier, outcomes: Outcomes, skill: Check) -> Iterator[RunWarning]:
    yield from warnings.learned_nothing(skill)
    if held := run.record.get("validation"):
        yield from warnings.differing_test(outcomes, held["error"], held["examples"], timed=False)
    yield from warnings.few_test_rows(outcomes.class_rows, run.schema.classes)


def _groups(run: StoredClassifier, rows: Rows, outcomes: Outcomes | None) -> dict[str, object]:
    positive, columns = positive_of(run), rows.extras.items()
    groups = [] if outcomes is None else [by_group(outcomes, *each, positive) for each in columns]
    return {
        "positive": None if positive is None else run.schema.classes[positive],
        "groups": [group for of_column in groups for group in of_column],
    }

"""Score an amount's card, and write its run."""

import time
from collections.abc import Iterator, Mapping, MutableMapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tfcvae._data import Rows
from tfcvae._errors import notice, printable
from tfcvae._explain.amounts.explainer import AmountExplainer
from tfcvae._explain.background import fit_reference
from tfcvae._explain.review.held_out import write_held_out
from tfcvae._fitting.amounts.baselines import baseline_scores
from tfcvae._fitting.amounts.fit import FittedAmount
from tfcvae._fitting.amounts.folds import cross_validate_amount
from tfcvae._fitting.preparation import Prepared
from tfcvae._jobs.load_run import RegressorRun, load_run
from tfcvae._report.page import write_page
from tfcvae._runs.folder import PAGE, RunFolder
from tfcvae._runs.stored_regressor import RUN_TYPE, write_regressor
from tfcvae._validate import warnings
from tfcvae._validate.amounts.checks import amount_checks, amount_warnings
from tfcvae._validate.amounts.scores import AmountOutcomes, scores_of_amounts
from tfcvae._validate.check import RunWarning, all_checks
from tfcvae._validate.drift.profile import Profile

_FLAT = "So the model makes little or no use of it. Check the constraint."


def write_amount_run(
    folder: RunFolder,
    job: Prepared,
    fitted: FittedAmount,
    described: Mapping[str, Any],
    started: float,
    *,
    serving: bool,
) -> RegressorRun:
    """Score the model, write all of its files, and move them into place."""
    from tfcvae._report.amounts.page import shown_rows

    staging, partition = folder.start_staging(), job.partition
    model, schema = fitted.predictor, fitted.schema
    reference = fit_reference(model, schema, partition.train, partition.validation)
    reference.save(staging)
    write_regressor(staging, model, schema, serving=serving)
    Profile.fit(model, schema, partition.train).save(staging)
    write_held_out(staging, model, schema, partition.test)

    of_folds, pooled = cross_validate_amount(job, fitted, described["data"].get("folds"))
    test = AmountOutcomes.of(model, schema, partition.test, quiet=False) if partition.test else None
    if folds := None if test else pooled:
        folds.save(staging)
    checks, validation = amount_checks(outcomes := test or folds), None
    if held := fitted.validation.get(model.loss.name):
        validation = {"examples": len(partition.validation), **held}
    timed = partition.train.times is not None
    told = [
        *(RunWarning("constraint_conflict", f"{each} {_FLAT}") for each in fitted.conflicts),
        *amount_warnings(outcomes, checks[0], validation if test else None, timed=timed),
        *_of_the_rows(job),
    ]
    scored_on = {"scored_on": "test rows" if test else "folds"} if outcomes else {}
    record = {
        **described,
        "settings": asdict(fitted.settings),
        "rows": {name: len(rows) for name, rows in vars(partition).items()},
        **fitted.to_record(),
        "scores": scores_of_amounts(model, outcomes) | scored_on,
        "validation": validation,
        "checks": all_checks((), checks),
        "warnings": [warning.to_json() for warning in told],
        **of_folds,
        "baselines": baseline_scores(job, test) if test else {},
    }
    explainer = AmountExplainer.of(model, schema, reference)
    write_amount_page(staging, explainer, record, *shown_rows(partition), folds)
    folder.commit(RUN_TYPE, {**record, "seconds": round(time.perf_counter() - started, 1)})
    return load_run(folder.path)


def _of_the_rows(job: Prepared) -> Iterator[RunWarning]:
    partition = job.partition
    yield from warnings.leak(partition.train)
    if len(partition.test):
        fitted = [partition.train, partition.validation]
        yield from warnings.repeated_rows(fitted, partition.test, job.schema.codes)
        yield from warnings.overlapping_test(fitted, partition.test)


def write_amount_page(
    folder: Path,
    explainer: AmountExplainer,
    record: MutableMapping[str, Any],
    rows: Rows | None,
    rows_are: str,
    folds: AmountOutcomes | None = None,
) -> None:
    """The checks that the page measures take the place of the `record`'s of the same names."""
    from tfcvae._report.amounts.page import amount_report

    try:
        report = amount_report(explainer, record, rows, rows_are, folds=folds)
        record["checks"] = all_checks(record.get("checks", ()), report.checks)
        write_page(folder / PAGE, report.html)
    except Exception as error:  # Whatever went wrong with the page, the model must be kept.
        notice(
            f"The report could not be written ({printable(repr(error))}). The run is whole "
            "without it, and `tfcvae report` tries again."
        )

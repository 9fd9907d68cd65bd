"""What a new run records of how far it can be trusted: scores, checks, warnings and folds."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfcvae._data.names import counted, listed
from tfcvae._data.schema.modalities.images import holds_photos
from tfcvae._explain.review.held_out import write_held_out
from tfcvae._fitting.fit import Fitted
from tfcvae._fitting.folds import cross_validate
from tfcvae._fitting.preparation import Prepared
from tfcvae._jobs.drift import write_profile
from tfcvae._jobs.scores import likelihoods, scored
from tfcvae._model.trees.starved import starvation
from tfcvae._validate import warnings
from tfcvae._validate.check import Check, RunWarning, all_checks
from tfcvae._validate.held_out import save_folds
from tfcvae._validate.near_copies import repeated_photos
from tfcvae._validate.scores import Outcomes

_FLAT = "So the model makes little or no use of it. Check --positive and the constraint."


def validated(folder: Path, job: Prepared, fitted: Fitted, folds: int | None) -> dict[str, Any]:
    """Entries for `run.json`. What `drift` and later scoring need is written into `folder`."""
    predictor, schema, partition = fitted.predictor, fitted.schema, job.partition
    of_folds, pooled = cross_validate(job, fitted, folds)
    found = scored(predictor, schema, partition.test, fitted.settings.positive, pooled)
    if pooled is not None and not len(partition.test):
        save_folds(folder, pooled)
    write_held_out(folder, predictor, schema, partition.test)
    # Cards were fitted again on the validation rows, so those say nothing of their confidence.
    write_profile(
        folder,
        predictor,
        schema,
        partition.train,
        None if predictor.cards else fitted.held,
        partition.validation.weights,
    )
    validation = None
    if fitted.held is not None:
        validation = {"examples": len(fitted.held), "error": job.held.scores(fitted.held)["error"]}
    checks = found.checks(weighted=bool(np.ptp(job.class_weights)))
    told = [RunWarning("constraint_conflict", f"{each} {_FLAT}") for each in fitted.conflicts]
    told += () if schema.clusters else _warnings(job, found.outcomes, checks, validation)
    told += [RunWarning("against_the_rates", each) for each in fitted.reversals]
    if not predictor.cards and (starved := starvation(predictor.tree.named(schema.classes))):
        told.append(RunWarning("starved_leaf", starved))
    return {
        "scores": found.scores | likelihoods(predictor, schema, partition.test),
        "validation": validation,
        "checks": all_checks((), checks),
        "warnings": [warning.to_json() for warning in told],
        **of_folds,
    }


def _warnings(
    job: Prepared, test: Outcomes | None, checks: list[Check], validation: dict[str, Any] | None
) -> Iterator[RunWarning]:
    """The gravest first."""
    partition, classes = job.partition, job.schema.classes
    if test is not None:
        yield from warnings.learned_nothing(checks[0])
    yield from warnings.leak(partition.train)
    if test is not None and len(partition.test):
        if validation:
            error, rows = validation["error"], validation["examples"]
            timed = partition.train.times is not None
            yield from warnings.differing_test(test, error, rows, timed=timed)
        fitted = [partition.train, partition.validation]
        if holds_photos(job.schema):
            yield from repeated_photos(fitted, partition.test)
        else:
            yield from warnings.repeated_rows(fitted, partition.test, job.schema.codes)
        yield from warnings.overlapping_test(fitted, partition.test)
    if len(partition.test) or job.data.options.test_share != 0:
        class_rows = np.zeros(len(classes), int) if test is None else test.class_rows
        yield from warnings.few_test_rows(class_rows, classes)
    elif test is not None:
        yield from _few_rows_in_folds(test.class_rows, classes)


def _few_rows_in_folds(class_rows: np.ndarray, classes: Sequence[str]) -> Iterator[RunWarning]:
    """The folds have already scored every row that they can, so more folds are no remedy."""
    few = [
        f"{classes[at]} ({counted(class_rows[at], 'row')})"
        for at in np.argsort(class_rows)
        if any(warnings.few_test_rows(class_rows[[at]], [classes[at]]))
    ]
    if few:
        yield RunWarning(
            "few_test_rows",
            f"Even cross-validation scores too few rows to judge {listed(few)}. Label more such "
            "rows, or merge rare classes.",
        )

"""The `predict` job: a run's answers for a source of any length, a batch at a time."""

from collections.abc import Iterable, Iterator

import pandas as pd

from tfcvae._data import DataOptions, Rows
from tfcvae._errors import InputError, notice
from tfcvae._runs.run import Progress, Run, answered, batches
from tfcvae._runs.stored_classifier import StoredClassifier, least_sure
from tfcvae._validate.check import failures


def predictions(
    run: Run,
    source: object,
    options: DataOptions,
    *,
    reasons: int = 0,
    most_uncertain: int | None = None,
    progress: Progress | None = None,
) -> Iterator[pd.DataFrame]:
    """The parts of `run.predict`'s table, then `reason_1`, `weight_1` and so on."""
    for failure in failures(run.record):
        notice(failure)
    chosen = batches(run.schema, source, options, progress)
    if most_uncertain:
        if not isinstance(run, StoredClassifier):
            raise InputError("--most-uncertain needs a classifier's run, and this is none.")
        chosen = batches(run.schema, least_sure(run, chosen, most_uncertain), options)
    if reasons:
        return _with_reasons(run, chosen, reasons)
    return (table for _, table in answered(run, chosen))


def _with_reasons(run: Run, chosen: Iterable[Rows], count: int) -> Iterator[pd.DataFrame]:
    from tfcvae._jobs.explain import reasons_for

    reasons = reasons_for(run, count)
    for rows, table in answered(run, chosen):
        yield pd.concat([table, reasons(rows, table["prediction"])], axis=1)

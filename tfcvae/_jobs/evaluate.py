"""The `evaluate` job: a run's scores on labelled rows."""

import pandas as pd

from tfcvae._errors import InputError, notice, printable
from tfcvae._jobs.scores import score
from tfcvae._runs.classifier import ClassifierRun
from tfcvae._runs.run import Run


def evaluate(
    run: Run, source: object = None, *, likelihood_samples: int = 0, **options: object
) -> dict[str, object]:
    """Without a `source`, the run's own test rows."""
    if not isinstance(run, ClassifierRun):
        raise InputError(
            f"{printable(run.folder)} is no classifier's run, so it has no error rate."
        )
    rows = run.own_parts().test if source is None else run.read(source, **options)
    if source is not None and not run.schema.clusters:
        if rows.labels is None or pd.isna(rows.labels).all():
            raise InputError(f"{printable(source)} has no labels to score. Use `predict` for it.")
        if unlabelled := int(pd.isna(rows.labels).sum()):
            notice(f"Not scoring the {unlabelled:,} of {len(rows):,} rows that have no label.")
            rows = rows.take(pd.notna(rows.labels))
        run.schema.encode_labels(rows.labels)  # refuses unknown classes before the model loads
    return score(run.model, run.schema, rows, likelihood_samples=likelihood_samples)

"""What a new classifier's run needs for explanations, and its first page."""

from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import pandas as pd

from tfcvae._data import Rows
from tfcvae._errors import notice, printable
from tfcvae._explain.background import fit_reference
from tfcvae._explain.explainer import Explainer
from tfcvae._explain.modalities import explainer_for
from tfcvae._explain.reference import Reference
from tfcvae._jobs.preparation import Prepared
from tfcvae._predictor.protocol import Predictor
from tfcvae._report.page import write_page
from tfcvae._report.writing import PAGE
from tfcvae._validate.check import all_checks


def write_reference(folder: Path, job: Prepared, predictor: Predictor) -> None:
    fit_reference(predictor, job.schema, job.parts.train, job.parts.validation).save(folder)


def write_explanations(
    folder: Path,
    job: Prepared,
    predictor: Predictor,
    history: list[dict[str, float]],
    record: MutableMapping[str, Any],
) -> None:
    from tfcvae._report.classifier import shown_rows

    explainer = explainer_for(predictor, job.schema, Reference.load(folder))
    write_first_page(folder, explainer, record, pd.DataFrame(history), *shown_rows(job.parts))


def write_first_page(
    folder: Path,
    explainer: Explainer,
    record: MutableMapping[str, Any],
    history: pd.DataFrame,
    rows: Rows | None,
    rows_are: str,
) -> None:
    """The checks that the page measures take the place of the `record`'s of the same names."""
    from tfcvae._report.classifier import report_of

    try:
        report = report_of(explainer, record, history, rows, rows_are)
        record["checks"] = all_checks(record.get("checks", ()), report.checks)
        write_page(folder / PAGE, report.html)
    except Exception as error:  # Whatever went wrong with the page, the model must be kept.
        notice(
            f"The report could not be written ({printable(repr(error))}). The run is whole "
            "without it, and `tfcvae report` tries again."
        )

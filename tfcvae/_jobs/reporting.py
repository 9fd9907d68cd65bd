"""What a new classifier's run needs for explanations, and its first page."""

from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import pandas as pd

from tfcvae._errors import notice, printable
from tfcvae._explain.background import fit_reference
from tfcvae._explain.modalities import explainer_for
from tfcvae._explain.reference import Reference
from tfcvae._jobs.preparation import Prepared
from tfcvae._predictor.protocol import Predictor
from tfcvae._report.page import write_page
from tfcvae._report.writing import PAGE


def write_reference(folder: Path, job: Prepared, predictor: Predictor) -> None:
    fit_reference(predictor, job.schema, job.parts.train, job.parts.validation).save(folder)


def write_explanations(
    folder: Path,
    job: Prepared,
    predictor: Predictor,
    history: list[dict[str, float]],
    record: MutableMapping[str, Any],
) -> None:
    """The checks that the page measures are added to the `record`'s."""
    from tfcvae._report.classifier import report_of, shown_rows

    parts = job.parts
    explainer = explainer_for(predictor, job.schema, Reference.load(folder))
    try:
        report = report_of(explainer, record, pd.DataFrame(history), *shown_rows(parts))
        record["checks"] = [*record.get("checks", ()), *(each.to_json() for each in report.checks)]
        write_page(folder / PAGE, report.html)
    except Exception as error:  # Whatever went wrong with the page, the model must be kept.
        notice(
            f"The report could not be written ({printable(repr(error))}). The run is whole "
            "without it, and `tfcvae report` tries again."
        )

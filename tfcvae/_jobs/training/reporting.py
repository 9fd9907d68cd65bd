"""Write a new classifier's first page."""

from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import pandas as pd

from tfcvae._data import Rows
from tfcvae._errors import notice, printable
from tfcvae._explain.explainer import Explainer
from tfcvae._report.page import write_page
from tfcvae._runs.folder import PAGE
from tfcvae._validate import held_out
from tfcvae._validate.check import all_checks


def write_first_page(
    folder: Path,
    explainer: Explainer,
    record: MutableMapping[str, Any],
    history: pd.DataFrame,
    rows: Rows | None,
    rows_are: str,
) -> None:
    """The checks that the page measures take the place of the `record`'s of the same names."""
    from tfcvae._report.classifier.page import report_of

    try:
        folds = held_out.load_folds(folder) if (folder / held_out.FILE).exists() else None
        report = report_of(explainer, record, history, rows, rows_are, folds=folds)
        record["checks"] = all_checks(record.get("checks", ()), report.checks)
        write_page(folder / PAGE, report.html)
    except Exception as error:  # Whatever went wrong with the page, the model must be kept.
        notice(
            f"The report could not be written ({printable(repr(error))}). The run is whole "
            "without it, and `tfcvae report` tries again."
        )

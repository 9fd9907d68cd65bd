"""The `compare` job: two runs on the same rows."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._data import DataOptions, write_csv
from tfcvae._errors import InputError, each_notice_once, notice, printable
from tfcvae._jobs.comparing.answers import PairedAmounts, PairedClasses
from tfcvae._jobs.comparing.rows import Compared, SharedRows, shared_rows
from tfcvae._jobs.load_run import ClassifierRun, as_run
from tfcvae._runs.run import Run, refuse_to_overwrite
from tfcvae._validate.check import RunWarning

_SIDES = ("first", "second")
_PAGES, _TABLE = (".html", ".htm"), ".csv"


def compare(
    first: Run | str | PathLike[str],
    second: Run | str | PathLike[str],
    data: object = None,
    *,
    out: str | PathLike[str] | None = None,
    **options: object,
) -> dict[str, Any]:
    """Score two runs on the same rows, and return what `compare --json` gives.

    Each difference is the second run's score less the first's.

    Args:
        first: A run, or its folder. It is usually the model in use.
        second: Another with the same classes, or another of the same amount.
        data: Labelled rows. By default, those that both runs held out.
        out: An .html file for a page, or a .csv file for the rows that swap sides.
        options: How to read `data`, as for `load_data`.
    """
    DataOptions.check_keywords(options, data)
    runs: list[Any] = [_opened(first), _opened(second)]
    pairing = _pairing(runs)
    path = None if out is None else _checked(Path(out), runs, data, options.get("images"))
    with each_notice_once():
        shared = shared_rows(runs, data, options)
        paired = pairing.of(runs, shared.rows)
    counts = [None if seen is None else int(seen.sum()) for seen in shared.seen]
    result = {
        **{side: str(run.folder) for side, run in zip(_SIDES, runs, strict=True)},
        "data": shared.source,
        "scored_on": "test rows" if data is None else "given rows",
        "examples": len(shared),
        "weighted": shared.rows[0].weights is not None,
        **paired.to_json(),
        "trained_on": dict(zip(_SIDES, counts, strict=True)),
        "warnings": [each.to_json() for each in _warnings(runs, counts, len(shared))],
    }
    if path and path.suffix.lower() == _TABLE:
        write_csv(_swapped(paired.table(), runs, shared), path)
    elif path:
        from tfcvae._report.comparison.page import comparison_page
        from tfcvae._report.page import write_page

        write_page(path, comparison_page(result, runs, shared.rows, (paired.first, paired.second)))
    return result


def _opened(run: object) -> Compared:
    if not isinstance(opened := as_run(run, "compare"), Compared):
        raise InputError(
            f"{printable(opened.folder)} predicts no class or amount, so it has no scores to "
            "compare. Give two runs that `train` wrote."
        )
    return opened


def _pairing(runs: Sequence[Any]) -> type[PairedClasses] | type[PairedAmounts]:
    classifiers = [run for run in runs if isinstance(run, ClassifierRun)]
    if not classifiers:
        return PairedAmounts
    if len(classifiers) < len(runs):
        raise InputError(
            f"{printable(classifiers[0].folder)} predicts classes, and the other run an amount. "
            "Compare two of a kind."
        )
    PairedClasses.check(runs)
    return PairedClasses


def _checked(path: Path, runs: Sequence[Run], *sources: object) -> Path:
    if path.suffix.lower() not in (*_PAGES, _TABLE) or path.is_dir() or not path.parent.is_dir():
        raise InputError(
            f"--out {printable(path)} can't be written. In a folder that exists, name an .html "
            "file for the page, or a .csv file for the rows that swap."
        )
    for run in runs:
        refuse_to_overwrite(run, path, *sources)
    return path


def _warnings(runs: Sequence[Run], counts: Sequence[int | None], rows: int) -> Iterator[RunWarning]:
    for side, run, count in zip(_SIDES, runs, counts, strict=True):
        called = f"the {side} run, {printable(run.folder)},"
        if count is None:
            notice(f"It can't be known whether {called} was trained on these rows.")
        elif count:
            yield RunWarning(
                "trained_on_rows",
                f"{count:,} of these {rows:,} rows ({count / rows:.1%}) are ones that {called} was "
                "trained on, so its scores flatter it. Give --data that neither run has seen, or "
                "leave it out to use the rows that both held out.",
            )


def _swapped(table: pd.DataFrame, runs: Sequence[Run], shared: SharedRows) -> pd.DataFrame:
    """Ids come from a column where either run has one."""
    rows = shared.rows[int(np.argmax([bool(run.schema.options.id) for run in runs]))]
    table.insert(0, "id", rows.ids)
    if rows.weights is not None:
        table["weight"] = rows.weights
    return table[table["first"] != table["second"]]

"""Write the page of a run of any kind."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Protocol, runtime_checkable

from tfcvae._cvae.recognising import is_a_cvae
from tfcvae._data import DataOptions
from tfcvae._errors import InputError, printable
from tfcvae._files import check_ending
from tfcvae._jobs.load_run import load_run
from tfcvae._report.page import Report, save_figures, write_page
from tfcvae._runs.checksums import PLACES
from tfcvae._runs.folder import PAGE
from tfcvae._runs.outputs import check_not_data, check_not_in_a_run
from tfcvae._runs.run import Run
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._runs.stored_regressor import StoredRegressor


class _Unsaved(Protocol):
    def report(self, data: object, options: Mapping[str, object], *, no_rows: bool) -> Report: ...


@runtime_checkable
class Estimator(Protocol):
    """A `CVAEClassifier` or a `ScorecardRegressor`, which lies in a higher layer."""

    def _unsaved(self) -> _Unsaved: ...


def write_report(
    run: Run | Estimator | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    data: object = None,
    figures: str | PathLike[str] | None = None,
    no_rows: bool = False,
    **options: object,
) -> Path:
    """Write one offline HTML page about a run, and return its path.

    Args:
        run: A run, its folder, a fitted `CVAE`, or a fitted estimator.
        out: The page. By default `report.html`, in the run's folder or else in this one.
        data: The rows to show and check, in place of the run's own. For an estimator, also
            `(X, y)`, and for a `CVAE` that or a `tf.data.Dataset`.
        figures: A folder that also gets the figures, as SVG and PNG.
        no_rows: Show no real row, text, photo or id. The scores and checks still use them.
        options: How to read `data`, as for `load_data`.
    """
    DataOptions.check_keywords(options, data)
    if is_a_cvae(run):
        from tfcvae._jobs.save_run import ModelInKeras

        run = ModelInKeras(run)
    finished = run if isinstance(run, Run | Estimator) else load_run(run)
    path = Path(out or (finished.folder / PAGE if isinstance(finished, Run) else PAGE))
    check_page_path(path)
    if figures is not None and Path(figures).is_file():
        raise InputError(f"{printable(figures)} is a file. Give --figures a folder.")
    check_not_data(path, data)
    if figures is not None:
        check_not_in_a_run(Path(figures), "--figures")
        own = finished.record["data"] if isinstance(finished, Run) else {}
        for source in (data, options.get("images"), *map(own.get, PLACES)):
            for picture in Path(figures).glob("*.png"):
                check_not_data(picture, source, "--figures")
    if isinstance(finished, Run):
        rows = None if data is None else finished.read(data, **options)
        report = _builder(finished)(finished, rows, options=options, no_rows=no_rows)
    else:
        report = finished._unsaved().report(data, options, no_rows=no_rows)
    write_page(path, report.html)
    if figures is not None:
        save_figures(Path(figures), report.figures())
    return path


def _builder(run: Run) -> Callable[..., Report]:
    """Each kind of page has imports of its own, which the other needn't wait for."""
    if isinstance(run, StoredClassifier):
        from tfcvae._report.classifier import page

        return page.build
    if isinstance(run, StoredRegressor):
        from tfcvae._report.amounts import page as of_amount

        return of_amount.build
    from tfcvae._report.embedding.page import build

    return build


def check_page_path(path: Path) -> None:
    """A slip of `--out` must not put a page in place of the data or the model."""
    shown = printable(path)
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{shown} can't be written. Name an .html file in a folder that exists.")
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{shown} exists and is not a page. Name an .html file.")
    check_ending(path, (".html", ".htm"))
    check_not_in_a_run(path, but=PAGE)

"""Write the page of a run of any kind."""

from importlib import import_module
from os import PathLike
from pathlib import Path

from tfcvae._errors import InputError, printable
from tfcvae._report.page import Report, save_figures, write_page
from tfcvae._runs.run import Run, load_run

PAGE = "report.html"
# A run's kind, and the module whose `build(run, rows)` makes its `Report`.
_BUILDERS = {"cvae": "classifier", "embedding": "embedding"}


def write_report(
    run: Run | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    data: object = None,
    figures: str | PathLike[str] | None = None,
    **options: object,
) -> Path:
    """Write one offline HTML page about a run, and return its path.

    Args:
        run: A run, or its folder.
        out: The page. By default `report.html` in the run's folder.
        data: The rows to show and check, in place of the run's own.
        figures: A folder that also gets the figures, as SVG and PNG.
        options: How to read `data`, as for `load_data`.
    """
    finished: Run = run if isinstance(run, Run) else load_run(run)
    path = finished.folder / PAGE if out is None else Path(out)
    check_page_path(path)
    if figures is not None and Path(figures).is_file():
        raise InputError(f"{printable(figures)} is a file. Give --figures a folder.")
    rows = None if data is None else finished.read(data, **options)
    builder = import_module(f"tfcvae._report.{_BUILDERS[finished.record['kind']]}")
    report: Report = builder.build(finished, rows)
    write_page(path, report.html)
    if figures is not None:
        save_figures(Path(figures), report.figures())
    return path


def check_page_path(path: Path) -> None:
    """A slip of `--out` must not put a page in place of the data or the model."""
    shown = printable(path)
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{shown} can't be written. Name an .html file in a folder that exists.")
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{shown} exists and is not a page. Name an .html file.")

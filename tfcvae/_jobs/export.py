"""The `export` job: a run as the next version for a server, or as one file for another system."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from tfcvae._data import TextColumn
from tfcvae._errors import InputError, notice, printable
from tfcvae._export.forms import forms_of
from tfcvae._export.formula import Formula
from tfcvae._export.sql.query import as_sql
from tfcvae._export.sql.reasons import SqlReasons
from tfcvae._files import atomic_write, check_ending, opening, scratch_folder, writing
from tfcvae._model import saved
from tfcvae._model.cards.columns import ColumnCards
from tfcvae._model.generator import Generator, NoNetworkError
from tfcvae._model.trees.starved import starvation
from tfcvae._novelty.ranking import Novelty
from tfcvae._runs.run import Run, refuse_to_overwrite
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._runs.stored_regressor import StoredRegressor, write_amount_model
from tfcvae._runs.writing import write_saved_model
from tfcvae._settings.checks import check_count

Exportable = StoredClassifier | StoredRegressor
_ENDINGS = {"sql": [".sql"], "onnx": [".onnx"], "litert": [".tflite"]}


def export(
    run: Run,
    to: Path,
    form: str = "savedmodel",
    *,
    keep: Sequence[str] = (),
    reasons: int | None = None,
) -> Path:
    """Return the path that was written.

    An SQL query passes the columns `keep` through, and gives each row up to so many `reasons`.
    """
    if not isinstance(run, Exportable):
        raise InputError(
            f"{printable(run.folder)} is no classifier's run, so it has no SavedModel."
        )
    if (keep or reasons is not None) and form != "sql":
        raise InputError(f"{'--keep' if keep else '--reasons'} needs --format sql.")
    if isinstance(run, StoredClassifier) and not run.predictor.cards and starvation(run.tree):
        notice(starvation(run.tree))
    if form == "savedmodel":
        refuse_to_overwrite(run, to, flag="--to", but="serving")
        return _next_version(run, to)
    if to.is_dir():
        raise InputError(f"{printable(to)} is a folder. For --format {form}, give --to a file.")
    refuse_to_overwrite(run, to, flag="--to")
    check_ending(to, _ENDINGS[form], "--to")
    if form == "sql":
        content = _sql(run, keep, reasons)
    else:
        content = {"onnx": _onnx, "litert": _litert}[form](run)
    with writing(to):
        to.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(to) as stream:
            stream.write(content)
    return to


def _next_version(run: Exportable, base: Path) -> Path:
    """The server polls `base` and never reloads a version, so each appears whole, by a rename."""
    with writing(base):
        base.mkdir(parents=True, exist_ok=True)
        with scratch_folder(base) as scratch:
            model = scratch / "new"
            write: Any = (
                write_amount_model if isinstance(run, StoredRegressor) else write_saved_model
            )
            write(model, run.predictor, run.schema, Novelty.load(run.folder))
            versions = [int(path.name) for path in base.iterdir() if path.name.isdecimal()]
            return model.rename(base / str(max(versions, default=0) + 1))


def column_forms(run: Run, form: str) -> dict[str, str]:
    """How each column that an SQL or ONNX export reads must be written. Others have no forms."""
    if not isinstance(run, Exportable) or form not in ("sql", "onnx"):
        return {}
    return forms_of(_formula(run, form), for_sql=form == "sql")


def _formula(run: Exportable, form: str) -> Formula:
    if isinstance(run, StoredRegressor):
        return Formula.of_amount(run.predictor, run.schema)
    schema, others = run.schema, "--format savedmodel takes any classifier"
    if schema.backbone or any(isinstance(column, TextColumn) for column in schema.columns):
        raise InputError(
            f"--format {form} reads numbers, dates and categories, and no text or photos. {others}."
        )
    if (cards := run.predictor.scorecards) is None:
        raise InputError(
            f"--format {form} needs scorecards, and this run's splits test a network. Train a "
            f"table with --splits scorecard; {others}."
        )
    return Formula.of(cast(ColumnCards, cards), run.tree, schema)


def _sql(run: Exportable, keep: Sequence[str], count: int | None) -> bytes:
    formula, reasons = _formula(run, "sql"), None
    if count is not None:
        check_count("--reasons", count)
        names = [given.name for given in formula.inputs]
        reasons = SqlReasons(min(count, len(names)), *run.schema.reason_texts(names))
    return as_sql(formula, keep, reasons).encode()


def _onnx(run: Exportable) -> bytes:
    formula = _formula(run, "onnx")
    from tfcvae._export.onnx.model import as_onnx

    return as_onnx(formula)


def _litert(run: Exportable) -> bytes:
    """The run's stored graph will do, unless it has none or leaves the scorecards to NumPy."""
    if isinstance(run, StoredRegressor) or not isinstance(run.predictor, Generator):
        raise NoNetworkError.lacking(
            "LiteRT graph", " A table's scorecards export as --format onnx."
        )
    if saved.FILE in run.record["files"] and not run.tree.columns:
        with opening(run.folder / saved.FILE), np.load(run.folder / saved.FILE) as arrays:
            return bytes(arrays["encoder"])
    from tfcvae._cvae.litert import whole_encoder

    return whole_encoder(run.model)

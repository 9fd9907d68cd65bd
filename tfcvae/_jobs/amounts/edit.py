"""Edit an amount's run: drop terms and fit the rest again, or reword them."""

import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tfcvae._data import Data, Partition, Rows, Schema
from tfcvae._errors import InputError
from tfcvae._explain.amounts.explainer import AmountExplainer
from tfcvae._explain.reference import Reference
from tfcvae._files import opening
from tfcvae._fitting.amounts.fit import FittedAmount, fit_amount
from tfcvae._fitting.preparation import Prepared
from tfcvae._jobs.amounts.evaluate import labelled_rows
from tfcvae._jobs.amounts.train import write_amount_page, write_amount_run
from tfcvae._jobs.editing import terms
from tfcvae._jobs.editing.dropping import without_inputs
from tfcvae._jobs.editing.record import OF_THE_FOLDER, Edit, own_partition
from tfcvae._jobs.load_run import RegressorRun, load_run
from tfcvae._model.amount_card import AmountCard
from tfcvae._runs.folder import PAGE, RunFolder, claim
from tfcvae._runs.stored_regressor import RUN_TYPE, write_regressor
from tfcvae._runs.writing import SERVING
from tfcvae._scorecard.columns.fit import refit_card
from tfcvae._settings.edits import Changes
from tfcvae._validate.amounts.scores import AmountOutcomes


def edit_amount(
    old: RegressorRun,
    path: Path,
    changes: Changes,
    data: object,
    options: Mapping[str, object],
    *,
    overwrite: bool,
    serving: bool,
) -> RegressorRun:
    started, known = time.perf_counter(), terms.terms_of(old)
    if changes.sets_cutoff:
        raise InputError(
            "A cut-off parts two classes, and this run predicts an amount. Compare `predict`'s "
            "column `prediction` with your limit, or train on a label of two classes."
        )
    if changes.adverse or changes.scale is not None or changes.card is not None:
        raise InputError(
            "--adverse, --scale and --card are for a card of two classes, and this run predicts an "
            "amount."
        )
    worded = terms.wordings(changes.names, known) if changes.names else {}
    dropped = terms.picked(changes.drop_terms, known, "--drop-terms") if changes.drop_terms else []
    given = None if data is None else labelled_rows(old, data, options)
    partition = own_partition(old, needed_by=changes.refitting_flag)
    rows = partition.test if given is None and partition else given
    name = Path(data).name if isinstance(data, str | PathLike) else "given rows"
    asked = Edit(drop_terms=dropped, names=worded)
    if rows:
        before = _scores(old.predictor, old.schema, rows)
        asked = replace(asked, scored_on="test rows" if given is None else name, before=before)

    def edits(model: AmountCard, schema: Schema) -> list[dict[str, Any]]:
        done = replace(asked, after=_scores(model, schema, rows)) if rows else asked
        return [*old.record.get("edits", ()), done.to_json(old.folder.resolve().name)]

    if not (dropped and partition):
        schema = terms.reworded(old.schema, worded)
        with claim(path, overwrite=overwrite) as folder:
            return _write_copy(
                folder, old, schema, edits(old.predictor, schema), partition, serving
            )
    job, fitted = _refitted(old, partition, dropped)
    fitted = replace(fitted, schema=terms.reworded(fitted.schema, worded))
    described = {
        "data": {**old.record["data"], "folds": None},  # The old folds were of other terms.
        "chosen": old.record["chosen"],
        "edits": edits(fitted.predictor, fitted.schema),
    }
    with claim(path, overwrite=overwrite) as folder:
        return write_amount_run(folder, job, fitted, described, started, serving=serving)


def _scores(model: AmountCard, schema: Schema, rows: Rows) -> dict[str, Any]:
    return AmountOutcomes.of(model, schema, rows).point_scores()


def _refitted(
    old: RegressorRun, partition: Partition, dropped: Sequence[str]
) -> tuple[Prepared, FittedAmount]:
    """A column takes its pairs with it. No new term comes in, and the loss stays."""
    schema = old.schema
    data = Data(old.record["data"]["name"], schema.kind, partition.train, options=schema.options)
    job = Prepared(data, partition, schema, old.settings, {}, np.ones(0), ())
    job = without_inputs(job, dropped) if schema.columns else job  # An array keeps its shape.
    names, cards = [scale.name for scale in job.schema.scales], old.predictor.cards
    kept = [tuple(map(names.index, term)) for term in cards.terms_for(np.ones(1, int), dropped)]
    gone = [
        *dropped,
        *(term for edit in old.record.get("edits", ()) for term in edit["drop_terms"]),
    ]
    barred = [at for at, name in enumerate(names) if name in gone]
    return job, fit_amount(job, partial(refit_card, kept), barred)


def _write_copy(
    folder: RunFolder,
    old: RegressorRun,
    schema: Schema,
    edits: list[dict[str, Any]],
    partition: Partition | None,
    serving: bool,
) -> RegressorRun:
    """The predictions stay, and so do all files that hold no wording."""
    from tfcvae._report.amounts.page import shown_rows

    staging = folder.start_staging()
    for name in set(old.record["files"]) - {PAGE, SERVING}:
        with opening(old.folder / name):
            source = (old.folder / name).open("rb")
        with source, (staging / name).open("wb") as target:
            shutil.copyfileobj(source, target)
    write_regressor(staging, old.predictor, schema, serving=serving)
    record = {key: value for key, value in old.record.items() if key not in OF_THE_FOLDER}
    record["edits"] = edits
    explainer = AmountExplainer.of(old.predictor, schema, Reference.load(old.folder))
    rows, rows_are = shown_rows(partition) if partition else (None, "given rows")
    write_amount_page(staging, explainer, record, rows, rows_are, old.folds)
    folder.commit(RUN_TYPE, record)
    return load_run(folder.path)

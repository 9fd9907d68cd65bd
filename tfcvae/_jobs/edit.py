"""The `edit` job: a new run from an old one, with a cut-off, other points, or new wordings."""

import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._data import DataOptions, Partition, Rows, Schema
from tfcvae._errors import InputError, printable
from tfcvae._explain.examples import texts as real_texts
from tfcvae._explain.modalities import explainer_for
from tfcvae._explain.reference import Reference
from tfcvae._files import opening
from tfcvae._fitting.fit import of_cards
from tfcvae._fitting.preparation import Prepared
from tfcvae._fitting.splits import check_points_card
from tfcvae._jobs.amounts.edit import edit_amount
from tfcvae._jobs.editing import terms
from tfcvae._jobs.editing.cutoffs import cheapest_threshold, with_cutoff
from tfcvae._jobs.editing.dropping import Refitted, check_droppable, own_job, without_terms
from tfcvae._jobs.editing.points import check_one_card, from_file, own_cards, with_scale
from tfcvae._jobs.editing.record import CROSS_VALIDATED, OF_THE_FOLDER, Edit, own_partition
from tfcvae._jobs.load_run import ClassifierRun, RegressorRun, load_run
from tfcvae._jobs.scores import positive_of, rescored, scorable
from tfcvae._jobs.train import write_run
from tfcvae._jobs.training.reporting import write_first_page
from tfcvae._model.predictor import Predictor
from tfcvae._runs.folder import PAGE, RunFolder, check_free, claim
from tfcvae._runs.run import Run
from tfcvae._runs.stored_classifier import RUN_TYPE
from tfcvae._runs.writing import SERVING, write_classifier
from tfcvae._settings.edits import Changes
from tfcvae._settings.fields import as_names
from tfcvae._settings.score_scale import ScoreScale
from tfcvae._validate.held_out import under_cutoff


def edit(
    run: Run | str | PathLike[str],
    out: str | PathLike[str],
    *,
    threshold: float | None = None,
    costs: Sequence[float] | None = None,
    drop_terms: str | Sequence[str] = (),
    names: Mapping[str, str] | Sequence[str] = (),
    adverse: Mapping[str, str] | Sequence[str] = (),
    scale: str | Sequence[float] | None = None,
    card: str | PathLike[str] | None = None,
    data: object = None,
    overwrite: bool = False,
    serving: bool = True,
    **options: object,
) -> Any:
    """Write a changed copy of a run that `train` wrote, and return it. The old run stays as it is.

    Args:
        run: A run, or its folder.
        out: The new run's folder.
        threshold: Of two classes, give the positive one above this probability.
        costs: Or choose that from the costs of a false positive and of a false negative.
        drop_terms: Scorecards lose these, and their other terms are fitted again.
        names: By term, the wording that reasons give.
        adverse: By column, the reason that a row of the positive class gets in its place.
        scale: Round the card to whole points, as `train --scale` does.
        card: A changed copy of the run's `card.csv`, or of `scorecard.csv` if it has no bins.
        data: Labelled rows for the scores before and after, in place of the run's test rows.
        overwrite: Replace a run in `out`.
        serving: False writes no SavedModel, which spares scorecards from starting TensorFlow.
        options: How to read `data`, as for `load_data`.
    """
    DataOptions.check_keywords(options, data)
    started, path = time.perf_counter(), Path(out)
    changes = Changes(
        threshold=threshold,
        costs=costs,
        drop_terms=drop_terms,
        names=names,
        adverse=adverse,
        scale=scale,
        card=card,
    )
    old = load_run(run.folder if isinstance(run, Run) else run)  # whose model this may change
    _check_folders(old, path, overwrite)
    if isinstance(old, RegressorRun):
        return edit_amount(old, path, changes, data, options, overwrite=overwrite, serving=serving)
    _check_changes(old, changes)
    worded = terms.wordings(names, terms.terms_of(old)) if names else {}
    given = None if data is None else _labelled(old, data, options)
    declines = terms.wordings(adverse, terms.columns_of(old), "--adverse") if adverse else {}
    partition = own_partition(old, needed_by=changes.refitting_flag)
    weights = _class_weights(old, partition)
    asked = replace(_cutoff_asked(old, changes, weights), names=worded, adverse=declines)
    refitted = None
    if changes.refitting_flag and partition:
        refitted, asked = _refitted(old, own_job(old, partition, weights), changes, asked)

    rows = partition.test if given is None and partition else given
    if rows is not None and len(rows) and not old.schema.clusters:
        name = Path(data).name if isinstance(data, str | PathLike) else "given rows"
        asked = replace(
            asked,
            scored_on="test rows" if given is None else name,
            before=asked.scores(old.predictor, old.schema, rows),
        )
    elif old.folds is not None and not refitted:
        before = asked.scores_of(under_cutoff(old.folds, old.predictor.tree), old.schema)
        asked = replace(asked, scored_on=CROSS_VALIDATED, before=before)
    with claim(path, overwrite=overwrite) as folder:
        editing = _Editing(old, partition, asked, rows, folder, serving)
        return editing.write_refitted(refitted, started) if refitted else editing.write_copy()


def _refitted(
    old: ClassifierRun, job: Prepared, changes: Changes, asked: Edit
) -> tuple[Refitted, Edit]:
    """Return the model with its new points, and the edit with what was done to them."""
    if changes.drop_terms:
        new = without_terms(old, job, changes.drop_terms)
    else:
        new = Refitted([], job, own_cards(old))
    if changes.card is not None:
        cards, lines = from_file(job, new.cards, Path(changes.card), old.tree.points_needed(0))
        new, asked = replace(new, cards=cards), replace(asked, card=lines)
    if changes.scale is not None:
        scaled, cards = with_scale(new.job, new.cards, as_names(changes.scale))
        bins = None if job.settings.most_bins else scaled.settings.most_bins
        asked = replace(asked, scale=astuple(ScoreScale.of(changes.scale)), bins=bins)
        new = replace(new, job=scaled, cards=cards)
    return new, replace(asked, drop_terms=new.terms)


def _check_folders(old: Run, out: Path, overwrite: bool) -> None:
    if not isinstance(old, ClassifierRun | RegressorRun):
        raise InputError(f"{printable(old.folder)} is no classifier's run, so it can't be edited.")
    if out.resolve().is_relative_to(old.folder.resolve()):
        raise InputError("An edit leaves the old run as it is. Give --out a folder outside it.")
    check_free(out, overwrite=overwrite)


def _check_changes(old: ClassifierRun, changes: Changes) -> None:
    if changes.sets_cutoff:
        classes = len(old.schema.classes)
        if classes != 2 or old.schema.clusters:
            has = "clusters" if old.schema.clusters else classes
            raise InputError(f"A cut-off parts two classes, and this run has {has}.")
        if len(old.tree.classes_below(0)) < 2:
            raise InputError("All of this tree's leaves have one class, so no cut-off can apply.")
    if changes.drop_terms:
        check_droppable(old)
    if changes.adverse and not (old.schema.has_columns and positive_of(old) is not None):
        raise InputError(
            "--adverse words a column's reason for the positive one of two classes, so it needs a "
            "table with two. For other runs, use --name."
        )
    if changes.card is not None:
        check_one_card(old, "--card")
    if changes.scale is not None:
        check_one_card(old, "--scale")
        check_points_card(old.schema, "--scale")
        if changes.card is not None and not old.settings.most_bins:
            raise InputError("--scale fits curves again in bins, which would undo --card.")


def _labelled(run: ClassifierRun, source: object, options: Mapping[str, object]) -> Rows:
    rows = run.read(source, **options)
    if rows.labels is None or pd.isna(rows.labels).all():
        raise InputError("--data has no labels, and is only for scoring the edit. Leave it out.")
    run.schema.encode_labels(rows.labels)
    return scorable(rows.take(pd.notna(rows.labels)), run.schema)


def _class_weights(run: ClassifierRun, partition: Partition | None) -> np.ndarray:
    """Those that the run was trained with."""
    classes = len(run.schema.classes)
    if run.settings.class_weight != "balanced":
        return np.array(run.record.get("class_weights", np.ones(classes)))
    rows = run.tree.counts[0]
    if partition:
        labels = run.schema.encode_labels(partition.train.labels)
        rows = np.bincount(labels[labels >= 0], partition.train.stands_for[labels >= 0], classes)
    return rows.mean() / np.where(rows > 0, rows, 1)


def _cutoff_asked(run: ClassifierRun, changes: Changes, class_weights: np.ndarray) -> Edit:
    if not changes.sets_cutoff or (positive := positive_of(run)) is None:
        return Edit()
    name = run.schema.classes[positive]
    if changes.threshold is not None:
        return Edit(threshold=float(changes.threshold), positive=name)
    costs = [float(cost) for cost in changes.costs or ()]
    return Edit(
        threshold=cheapest_threshold(costs, positive, class_weights),
        positive=name,
        costs=dict(zip(("false_positive", "false_negative"), costs, strict=True)),
    )


@dataclass(frozen=True)
class _Editing:
    old: ClassifierRun
    partition: Partition | None  # its own rows, if they can be read
    asked: Edit
    rows: Rows | None  # that score the edit
    folder: RunFolder
    serving: bool

    def write_refitted(self, refitted: Refitted, started: float) -> ClassifierRun:
        """Write it as a new run is written. The old folds were of other terms, so they go."""
        job, record = refitted.job, self.old.record
        fitted = of_cards(job, refitted.cards)
        schema = self._worded(fitted.schema)
        predictor = self._cut(fitted.predictor, schema, job.partition)
        described = {
            "data": {**record["data"], "folds": None},
            "chosen": record["chosen"]
            | ({"scale": job.settings.scale} if self.asked.scale else {}),
            "edits": self._edits(predictor, schema),
        }
        fitted = replace(fitted, predictor=predictor, schema=schema)
        return write_run(self.folder, job, fitted, described, started, serving=self.serving)

    def write_copy(self) -> ClassifierRun:
        """The probabilities stay, and so do all files that don't hold the cut-off or a wording."""
        from tfcvae._report.classifier.page import shown_rows

        old, staging = self.old, self.folder.start_staging()
        schema, history = self._worded(old.schema), old.history
        record = {key: value for key, value in old.record.items() if key not in OF_THE_FOLDER}
        predictor = old.predictor
        if self.asked.threshold is not None:
            predictor = self._cut(predictor, schema, self.partition)
            test = self.partition.test if self.partition else Rows(np.empty(0), None, np.empty(0))
            record |= rescored(predictor, schema, test, record, old.folds)
        deleted = () if (old.folder / real_texts.FILE).exists() else (real_texts.FILE,)
        for name in set(old.record["files"]) - {PAGE, SERVING, *deleted}:
            with opening(old.folder / name):
                source = (old.folder / name).open("rb")
            with source, (staging / name).open("wb") as target:
                shutil.copyfileobj(source, target)
        write_classifier(
            staging, predictor, schema, history.to_dict("records"), serving=self.serving
        )
        # The scores before came from the old run's saved predictor, and this one rounds alike.
        files = [path.name for path in staging.iterdir()]
        saved = ClassifierRun(staging, {"files": files}, schema).predictor
        record["edits"] = self._edits(saved, schema)
        explainer = explainer_for(predictor, schema, Reference.load(old.folder))
        shown = shown_rows(self.partition) if self.partition else (None, "given rows")
        write_first_page(staging, explainer, record, history, *shown)
        self.folder.commit(RUN_TYPE, record)
        return load_run(self.folder.path)

    def _worded(self, schema: Schema) -> Schema:
        named = terms.reworded(schema, self.asked.names)
        return terms.with_adverse(named, self.asked.adverse, positive_of(self.old))

    def _cut(self, predictor: Predictor, schema: Schema, partition: Partition | None) -> Predictor:
        """The model with the new cut-off, or else with any that the old run has."""
        train = partition.train if partition else None
        if (threshold := self.asked.threshold) is not None:
            positive = schema.class_index(self.asked.positive)
            return with_cutoff(predictor, schema, positive, threshold, train)
        if kept := self.old.tree.cutoff:
            return with_cutoff(predictor, schema, kept.positive, kept.probability, train)
        return predictor

    def _edits(self, predictor: Predictor, schema: Schema) -> list[dict[str, Any]]:
        done = self.asked
        if done.scored_on == CROSS_VALIDATED and (folds := self.old.folds) is not None:
            done = replace(done, after=done.scores_of(under_cutoff(folds, predictor.tree), schema))
        elif done.before and self.rows is not None:
            done = replace(done, after=done.scores(predictor, schema, self.rows))
        return [*self.old.record.get("edits", ()), done.to_json(self.old.folder.resolve().name)]

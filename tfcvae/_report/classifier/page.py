"""A classifier's page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from tfcvae._data import Partition, Rows
from tfcvae._data.rows import concatenated
from tfcvae._errors import InputError, notice
from tfcvae._explain.explainer import Explainer
from tfcvae._explain.modalities import explainer_of
from tfcvae._explain.modalities.redrawn import RedrawingExplainer
from tfcvae._explain.results import brief, spell
from tfcvae._explain.splits.contrasts import BANDS_A_SIDE
from tfcvae._model.trees.drawing import lay_out
from tfcvae._novelty.ranking import UNUSUAL
from tfcvae._report import pictures
from tfcvae._report.classifier.backbone import BackboneContents
from tfcvae._report.classifier.contents import Contents
from tfcvae._report.classifier.document import Document, fold_sketches
from tfcvae._report.classifier.images import ImageContents
from tfcvae._report.classifier.photo_parts import PartsContents
from tfcvae._report.classifier.redrawn import RedrawnContents
from tfcvae._report.classifier.table import ArrayContents, TableContents
from tfcvae._report.classifier.text import SentenceContents, TextContents
from tfcvae._report.page import Report, render
from tfcvae._report.privacy import numbered, shows_ids
from tfcvae._report.unscored import why_no_scores
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._validate.scores import Outcomes

CONTENTS: dict[str, type[Contents]] = {
    "images": ImageContents,
    "backbone": BackboneContents,
    "parts": PartsContents,
    "features": ArrayContents,
    "table": TableContents,
    "text": TextContents,
    "sentences": SentenceContents,
}
HELPERS = {
    "brief": brief,
    "spell": spell,
    "pictures": pictures,
    "bands_a_side": BANDS_A_SIDE,
    "unusual": UNUSUAL,
}
_GIVEN, _TEST, _TRAINING = "given rows", "test rows", "training rows"
_FOLDS = "cross-validated rows"


def build(
    run: StoredClassifier, rows: Rows | None, *, options: Mapping[str, object], no_rows: bool
) -> Report:
    explainer, called = explainer_of(run), _GIVEN
    if rows is None:
        try:
            rows, called = shown_rows(run.own_parts())
        except InputError as error:
            notice(f"The page will have no examples or checks. {error}")
    return report_of(
        explainer,
        run.record,
        run.history,
        rows,
        called,
        options=options,
        no_rows=no_rows,
        folds=run.folds,
    )


def shown_rows(partition: Partition) -> tuple[Rows, str]:
    """Without test rows, a page has all of the rows that cross-validation dealt into folds."""
    if len(partition.test):
        return partition.test, _TEST
    return concatenated(partition.train, partition.validation), _TRAINING


def report_of(
    explainer: Explainer,
    record: Mapping[str, Any],
    history: pd.DataFrame,
    rows: Rows | None,
    rows_are: str,
    *,
    options: Mapping[str, object] | None = None,
    no_rows: bool = False,
    folds: Outcomes | None = None,
) -> Report:
    """`rows_are` is what the page calls its rows, and `options` are those that read them.

    `folds` holds the held-out predictions that score a run with no test rows.
    """
    if rows is not None and not shows_ids(explainer.schema, record, options or {}):
        rows = numbered(rows)
    page = contents_type(explainer)(
        explainer,
        record,
        history,
        rows,
        is_held_out=rows_are != _TRAINING,
        no_rows=no_rows,
        folds=folds,
    )
    scored_on = rows_are if page.scores_its_rows else _TEST if folds is None else _FOLDS
    html = render(
        page.cards_template if explainer.predictor.scorecards else page.template,
        **HELPERS,
        name=Path(record["data"]["name"]).name,
        page=page,
        no_rows=no_rows,
        layout=lay_out(explainer.tree),
        rows_are=rows_are,
        scored_on=scored_on,
        why_no_scores=why_no_scores(record),
        baselines=record["baselines"] if scored_on == _TEST else {},
        documented=Document.of(record, explainer.schema, explainer.predictor),
        sketches=fold_sketches(record),
        is_given=rows_are == _GIVEN,
    )
    return Report(html, page.figures, page.evaluation.verdicts if page.evaluation else ())


def contents_type(explainer: Explainer) -> type[Contents]:
    is_redrawn = isinstance(explainer, RedrawingExplainer)
    return RedrawnContents if is_redrawn else CONTENTS[explainer.schema.modality]

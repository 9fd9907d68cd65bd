"""The `explain` job, and `predict`'s reasons."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from tfcvae._data import Rows, write_csv
from tfcvae._data.picking import row_at, row_called
from tfcvae._errors import InputError, notice, printable
from tfcvae._explain.amounts.explainer import AmountExplainer
from tfcvae._explain.amounts.results import AmountExplanation
from tfcvae._explain.counterfactuals.limits import Asked
from tfcvae._explain.explainer import REASONS
from tfcvae._explain.modalities import explainer_of
from tfcvae._explain.results import Counterfactual, Explanation
from tfcvae._report.page import save_figure, write_page
from tfcvae._report.privacy import numbered, shows_ids
from tfcvae._runs.run import Run, refuse_to_overwrite
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._runs.stored_regressor import StoredRegressor
from tfcvae._validate.check import failures

_Explained = TypeVar("_Explained", Explanation, AmountExplanation)
_PICTURES = (".png", ".svg")
_FORMS = (".html", ".json", ".csv", *_PICTURES)


@dataclass(frozen=True, kw_only=True)
class Question:
    """Which rows to explain, by at most one of the first four fields, and how."""

    index: int | None = None
    row_id: str | None = None
    predicted: str | None = None
    all: bool = False
    to: str | None = None
    fixed: str | None = None
    up_only: str | None = None
    down_only: str | None = None
    alternatives: int | None = None
    reasons: int | None = None

    @property
    def asked(self) -> Asked:
        return Asked(
            fixed=self.fixed or (),
            up_only=self.up_only or (),
            down_only=self.down_only or (),
            alternatives=self.alternatives or 0,
        )

    @property
    def is_of_many(self) -> bool:
        return self.all or self.predicted is not None


def answer(run: StoredClassifier, rows: Rows, question: Question) -> list[Explanation]:
    target = None if question.to is None else run.schema.class_index(question.to)
    explainer = explainer_of(run)
    limits, chosen = explainer.checked_limits(question.asked), _chosen(run, rows, question)
    for failure in failures(run.record):
        notice(failure)
    if explainer.no_counterfactuals:
        notice(explainer.no_counterfactuals)
    if not len(chosen):
        return []
    explainer.tell_of_unseen(chosen)
    targets, count = (
        None if target is None else np.full(len(chosen), target),
        question.reasons or REASONS,
    )
    return list(explainer.explain(chosen, reasons=count, targets=targets, limits=limits))


def _chosen(run: StoredClassifier, rows: Rows, question: Question) -> Rows:
    if question.predicted is not None:
        label = run.schema.class_index(question.predicted)
        decided = run.predictor.decide(run.schema.transform(rows.inputs, quiet=True))
        return rows.take(np.flatnonzero(decided.labels == label))
    return picked_rows(rows, question)


def picked_rows(rows: Rows, question: Question) -> Rows:
    """Return the rows that a question picks by their place or their id."""
    if question.all:
        return rows
    if question.row_id is not None:
        return row_called(rows, question.row_id)
    if question.index is None and len(rows) > 1:
        notice(
            f"Explaining the first of {len(rows):,} rows. Choose others with --index, --row-id, "
            "--predicted or --all."
        )
    return row_at(rows, question.index or 0)


def check_output(out: Path, run: Run, source: str | None, question: Question) -> None:
    shown, form = printable(out), out.suffix.lower()
    if form not in _FORMS or out.is_dir() or not out.parent.is_dir():
        raise InputError(
            f"--out {shown} can't be written. Name a file in a folder that exists, ending in "
            f"{', '.join(_FORMS)}."
        )
    if form in _PICTURES and question.is_of_many:
        raise InputError(f"A {form} file holds one row. For several, use .html, .json or .csv.")
    refuse_to_overwrite(run, out, source)


def for_a_page(
    run: Run,
    rows: Rows,
    explained: Sequence[_Explained],
    options: Mapping[str, object],
) -> Sequence[_Explained]:
    """Call each explained row by its position in `rows`, unless a page may show its id."""
    if shows_ids(run.schema, run.record, options):
        return explained
    positions = dict(zip(rows.ids, numbered(rows).ids, strict=True))
    return [replace(each, id=positions[each.id]) for each in explained]


def write_output(
    out: Path, run: StoredClassifier, explained: Sequence[Explanation], as_json: dict[str, object]
) -> None:
    form = out.suffix.lower()
    if form == ".html":
        from tfcvae._report.classifier.page import explanations_page

        write_page(out, explanations_page(run, explained, Path(str(as_json["data"])).name))
    elif form == ".json":
        write_page(out, json.dumps(as_json, allow_nan=False) + "\n")
    elif form == ".csv":
        write_csv(_as_table(explained), out)
    else:
        from tfcvae._report.figures import explanation_figure

        save_figure(out, lambda: explanation_figure(explained[0]))


def _as_table(explained: Sequence[Explanation]) -> pd.DataFrame:
    plain = ("id", "prediction", "confidence", "leaf", "novelty")
    changed = [each.counterfactual for each in explained if each.counterfactual]
    shape = len(explained), max([1, *(len(each.reasons) for each in explained)])
    wordings, weights = np.full(shape, None), np.full(shape, np.nan)
    others = [map(_spelled, each.alternatives or ()) for each in explained]
    for row, each in enumerate(explained):
        for rank, reason in enumerate(each.reasons):
            wordings[row, rank], weights[row, rank] = str(reason), reason.weight
    return pd.DataFrame(
        {
            **{key: [getattr(each, key) for each in explained] for key in plain},
            **_reason_columns(wordings, weights),
            "target": [each.target for each in changed],
            "verified": [each.verified for each in changed],
            "changes": [*map(_spelled, changed)],
            "leaf_name": [each.leaf_name for each in explained],
            **{f"alternative_{rank}": ways for rank, ways in enumerate(zip_longest(*others), 1)},
        }
    )


def _spelled(way: Counterfactual) -> str:
    return "; ".join(map(str, way.changes))


def reasons_for(run: Run, count: int) -> Callable[[Rows, pd.Series], pd.DataFrame]:
    """From rows and their predictions to `reason_1`, `weight_1` and so on.

    The columns are the same whichever rows come.
    """
    if isinstance(run, StoredRegressor):
        of_amount = AmountExplainer.of_run(run)
        return lambda rows, _: of_amount.reason_columns(rows, count)
    if not isinstance(run, StoredClassifier):
        raise InputError("--reasons needs a classifier's run. For an embedding, use `explain`.")
    explainer, cards = explainer_of(run), run.predictor.scorecards

    def reasons(rows: Rows, predicted: pd.Series) -> pd.DataFrame:
        labels = pd.Index(run.schema.classes).get_indexer(pd.Index(predicted))
        shape = len(rows), min(count, explainer.most_reasons)
        wordings, weights = np.full(shape, None), np.full(shape, np.nan)
        rivals = np.full(len(rows), None)
        for place in explainer.slices(rows):
            found = explainer.reasons(explainer.batch(rows.take(place), labels[place]), count)
            wordings[place], weights[place] = found.wordings(run.schema.wordings), found.weight
            rivals[place] = found.rather_than
        has_rivals = explainer.names_rivals or (cards and cards.comparison.is_by_class)
        against = {"rather_than": rivals} if has_rivals else {}
        return pd.DataFrame(against | _reason_columns(wordings, weights))

    return reasons


def _reason_columns(wordings: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    columns = {}
    for rank, (wording, weight) in enumerate(zip(wordings.T, weights.T, strict=True), 1):
        columns[f"reason_{rank}"], columns[f"weight_{rank}"] = wording, weight.round(4)
    return columns

"""The `explain` job, and `predict`'s reasons."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._data import Rows, write_csv
from tfcvae._data.picking import row_at, row_called
from tfcvae._errors import InputError, notice, printable
from tfcvae._explain.editing import checked_fixed
from tfcvae._explain.explainer import REASONS, Explainer
from tfcvae._explain.results import Explanation, Reason
from tfcvae._explain.subject import Subject, class_index
from tfcvae._report.classifier import explanations_page
from tfcvae._report.page import save_figure, write_page
from tfcvae._runs.classifier import ClassifierRun
from tfcvae._runs.run import refuse_to_overwrite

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
    reasons: int | None = None

    @property
    def is_of_many(self) -> bool:
        return self.all or self.predicted is not None


def answer(run: ClassifierRun, rows: Rows, question: Question) -> list[Explanation]:
    """Whatever can be refused is refused before the model loads."""
    target = None if question.to is None else class_index(run.schema, question.to)
    fixed = checked_fixed(run.schema, question.fixed or ())
    chosen = _chosen(run, rows, question)
    if not len(chosen):
        return []
    run.schema.transform(chosen.inputs)  # for its notices of what training never saw
    explainer, count = Explainer(Subject.of(run)), question.reasons or REASONS
    return list(explainer.explain(chosen, reasons=count, targets=target, fixed=fixed))


def _chosen(run: ClassifierRun, rows: Rows, question: Question) -> Rows:
    if question.all:
        return rows
    if question.predicted is not None:
        label = class_index(run.schema, question.predicted)
        decided = run.predictor.decide(run.schema.transform(rows.inputs, quiet=True))
        return rows.take(np.flatnonzero(decided.labels == label))
    if question.row_id is not None:
        return row_called(rows, question.row_id)
    if question.index is None and len(rows) > 1:
        notice(
            f"Explaining the first of {len(rows):,} rows. Choose others with --index, --row-id, "
            "--predicted or --all."
        )
    return row_at(rows, question.index or 0)


def check_output(out: Path, run: ClassifierRun, source: str | None, question: Question) -> None:
    shown, form = printable(out), out.suffix.lower()
    if form not in _FORMS or out.is_dir() or not out.parent.is_dir():
        raise InputError(
            f"--out {shown} can't be written. Name a file in a folder that exists, ending in "
            f"{', '.join(_FORMS)}."
        )
    if form in _PICTURES and question.is_of_many:
        raise InputError(f"A {form} file holds one row. For several, use .html, .json or .csv.")
    refuse_to_overwrite(run, out, source)


def write_output(out: Path, explained: Sequence[Explanation], as_json: dict[str, Any]) -> None:
    form = out.suffix.lower()
    if form == ".html":
        write_page(out, explanations_page(explained, Path(as_json["data"]).name))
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
    return pd.DataFrame(
        {
            **{key: [getattr(each, key) for each in explained] for key in plain},
            **_reason_columns([each.reasons for each in explained], 1),
            "target": [each.target for each in changed],
            "verified": [each.verified for each in changed],
            "changes": ["; ".join(map(str, each.changes)) for each in changed],
            "leaf_name": [each.leaf_name for each in explained],
        }
    )


def predict_with_reasons(run: Any, source: Any, count: int, **options: Any) -> pd.DataFrame:
    """`predict`'s table, then `reason_1`, `weight_1` and so on."""
    if not isinstance(run, ClassifierRun):
        raise InputError("--reasons needs a classifier's run. For an embedding, use `explain`.")
    rows = run.read(source, **options)
    table, explainer = run.predict(rows), Explainer(Subject.of(run))
    labels = run.tree.label[table["leaf"].to_numpy()]
    count = min(count, explainer.most_reasons)
    reasons: list[tuple[Reason, ...]] = []
    for place, part in explainer.parts(rows):
        reasons += explainer.reasons(part, labels[place], count)[0]
    return pd.concat([table, pd.DataFrame(_reason_columns(reasons, count))], axis=1)


def _reason_columns(reasons: Sequence[tuple[Reason, ...]], least: int) -> dict[str, list[Any]]:
    """At least `least` pairs, so that the columns don't depend on which rows came."""
    columns: dict[str, list[Any]] = {}
    for rank in range(max([least, *map(len, reasons)])):
        at_rank = [each[rank] if rank < len(each) else None for each in reasons]
        columns[f"reason_{rank + 1}"] = [reason and str(reason) for reason in at_rank]
        columns[f"weight_{rank + 1}"] = [reason and round(reason.weight, 4) for reason in at_rank]
    return columns

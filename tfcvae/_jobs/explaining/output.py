"""Write what `explain --out` asks for: a page, a review queue, JSON, CSV or a picture."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._data import write_csv
from tfcvae._errors import InputError, notice, printable
from tfcvae._explain.results import Counterfactual, Explanation
from tfcvae._jobs.amounts.explain import amounts_table
from tfcvae._jobs.explain import Inquiry, Question, reason_columns
from tfcvae._report.page import save_figure, write_page
from tfcvae._report.privacy import shows_ids
from tfcvae._runs.run import Run, refuse_to_overwrite

_PICTURES = (".png", ".svg")
_FORMS = (".html", ".json", ".csv", *_PICTURES)


def check_output(out: Path, run: Run, source: str | None, question: Question) -> None:
    shown, form = printable(out), out.suffix.lower()
    if form not in _FORMS or out.is_dir() or not out.parent.is_dir():
        raise InputError(
            f"--out {shown} can't be written. Name a file in a folder that exists, ending in "
            f"{', '.join(_FORMS)}."
        )
    if form in _PICTURES and run.schema.options.is_amount:
        raise InputError("An amount's explanation is no picture. Give --out .html, .json or .csv.")
    if form in _PICTURES and question.is_of_many:
        raise InputError(f"A {form} file holds one row. For several, use .html, .json or .csv.")
    refuse_to_overwrite(run, out, source)


def write_output(
    out: Path,
    inquiry: Inquiry,
    name: str,
    options: Mapping[str, object],
    as_json: Callable[[], object],
) -> None:
    """`name` is the rows' source, and `options` are the flags that read it."""
    form = out.suffix.lower()
    if form == ".html":
        write_page(out, _page(inquiry, Path(name).name, options))
    elif form == ".json":
        write_page(out, json.dumps(as_json(), allow_nan=False) + "\n")
    elif form == ".csv":
        as_table = amounts_table if inquiry.run.schema.options.is_amount else _as_table
        write_csv(as_table(inquiry.explained), out)
    else:
        from tfcvae._report.figures import explanation_figure

        save_figure(out, lambda: explanation_figure(inquiry.explained[0]))


def _page(inquiry: Inquiry, name: str, options: Mapping[str, object]) -> str:
    """Each row is called by its position in the source, unless a page may show its id."""
    from tfcvae._explain.review.held_out import held_out_of
    from tfcvae._explain.review.triage import triage
    from tfcvae._report.queue.contents import Queue
    from tfcvae._report.queue.page import empty_page, queue_page, rows_page

    run, rows, explainer = inquiry.run, inquiry.rows, inquiry.of_inputs
    schema, predicted = run.schema, inquiry.question.predicted
    if not (has_ids := shows_ids(schema, run.record, options)):
        rows = replace(rows, ids=inquiry.positions.astype(str).astype(object))
    if not inquiry.question.is_of_many:
        shown = [replace(inquiry.explained[0], id=rows.ids[0])]
        return rows_page(run, inquiry.explainer, shown, name)
    if not len(rows):
        notice("No row is predicted as that class, so the queue is empty.")
        return empty_page(run, name, predicted)

    def explain(places: np.ndarray, counterfactuals: bool) -> list[Any]:
        found = zip(inquiry.explain(places, counterfactuals), rows.ids[places], strict=True)
        return [replace(each, id=called) for each, called in found]

    # Where the source lacks the run's column of ids, its rows are called by their positions.
    is_numbered = np.array_equal(inquiry.rows.ids, inquiry.positions.astype(str))
    id_column = str(options.get("id") or "") or (None if is_numbered else schema.options.id)
    cutoff, ranking = (
        None if schema.options.is_amount else explainer.tree.cutoff,
        explainer.reference.novelty,
    )
    assert ranking is not None
    queue = Queue(
        explainer=explainer,
        rows=rows,
        positions=inquiry.positions,
        triage=triage(run.predictor, schema, ranking, rows),
        held_out=held_out_of(run, cutoff),
        cutoff=cutoff,
        explain=explain,
        id_column=id_column if has_ids else None,
        hidden_id_column=None if has_ids else id_column,
        only=None if predicted is None else schema.class_index(predicted),
    )
    return queue_page(run, inquiry.explainer, queue, name)


def _as_table(explained: Sequence[Explanation]) -> pd.DataFrame:
    plain = ("id", "prediction", "confidence", "leaf", "novelty")
    scores = [each.score for each in explained if each.score is not None]
    changed = [each.counterfactual for each in explained if each.counterfactual]
    shape = len(explained), max([1, *(len(each.reasons) for each in explained)])
    wordings, kinds, weights = np.full(shape, None), np.full(shape, None), np.full(shape, np.nan)
    others = [map(_spelled, each.alternatives or ()) for each in explained]
    for row, each in enumerate(explained):
        for rank, reason in enumerate(each.reasons):
            wordings[row, rank], weights[row, rank] = str(reason), reason.weight
            kinds[row, rank] = reason.kind
    return pd.DataFrame(
        {
            **{key: [getattr(each, key) for each in explained] for key in plain},
            **reason_columns(wordings, weights, kinds),
            "target": [each.target for each in changed],
            "verified": [each.verified for each in changed],
            "changes": [*map(_spelled, changed)],
            "leaf_name": [each.leaf_name for each in explained],
            **({"score": scores} if scores else {}),
            **{f"alternative_{rank}": ways for rank, ways in enumerate(zip_longest(*others), 1)},
        }
    )


def _spelled(way: Counterfactual) -> str:
    return "; ".join(map(str, way.changes))

"""A classifier's page, and the page that `explain --out` writes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfcvae._data import Rows, Split
from tfcvae._errors import InputError, notice
from tfcvae._explain import checks, patches
from tfcvae._explain.contrasts import BANDS_A_SIDE, describe_side
from tfcvae._explain.results import Explanation, brief, spell
from tfcvae._explain.subject import Subject
from tfcvae._explain.traversal import stops
from tfcvae._report import pictures
from tfcvae._report.charts import calibration_chart, learning_charts
from tfcvae._report.findings import Findings, find
from tfcvae._report.page import Report, render
from tfcvae._runs.classifier import ClassifierRun
from tfcvae._tree.drawing import lay_out

_WIDEST_CONFUSION, _COMMON_MISTAKES = 40, 20
_HELPERS = {"brief": brief, "spell": spell, "describe_side": describe_side, "pictures": pictures}
_GIVEN, _TEST, _TRAINING = "given rows", "test rows", "training rows"


def build(run: ClassifierRun, rows: Rows | None) -> Report:
    subject, called = Subject.of(run), _GIVEN
    if rows is None:
        try:
            rows, called = shown_rows(run.own_parts())
        except InputError as error:
            notice(f"The page will have no examples or checks. {error}")
    return report_of(find(subject, run.record, run.history, rows), called)


def shown_rows(parts: Split) -> tuple[Rows, str]:
    return (parts.test, _TEST) if len(parts.test) else (parts.train, _TRAINING)


def report_of(findings: Findings, rows_are: str) -> Report:
    """`rows_are` is what the page calls its rows."""

    def figures() -> Any:
        from tfcvae._report.figures import report_figures

        return report_figures(findings)

    subject, record, evidence = findings.subject, findings.record, findings.evidence
    is_rescored = evidence.confusion is not None
    html = render(
        "classifier.html",
        **_HELPERS,
        name=Path(record["data"]["name"]).name,
        subject=subject,
        tree=subject.tree,
        layout=lay_out(subject.tree),
        findings=findings,
        evidence=evidence,
        record=record,
        rows_are=rows_are,
        scored_on=rows_are if is_rescored else _TEST,
        scores=_scores(findings.confusion),
        baselines=record["baselines"] if rows_are == _TEST or not is_rescored else {},
        stops={split: stops(subject, split).tolist() for split in findings.splits},
        bands_a_side=BANDS_A_SIDE,
        checks=checks,
        hottest=(patches if subject.schema.backbone else checks).HOTTEST,
        learning=learning_charts(findings.history, record["kept_epoch"]),
        calibration=evidence.calibration and calibration_chart(evidence.calibration),
    )
    return Report(html, figures)


def explanations_page(explanations: Sequence[Explanation], name: str) -> str:
    return render("explanations.html", **_HELPERS, explanations=explanations, name=name)


def _scores(confusion: np.ndarray) -> dict[str, Any] | None:
    rows, right = confusion.sum(axis=1), confusion.diagonal()
    if not rows.any():
        return None
    shares = confusion / np.maximum(rows, 1)[:, None]
    mistakes = confusion - np.diag(right)
    commonest = np.argsort(-mistakes, axis=None, kind="stable")[:_COMMON_MISTAKES]
    pairs = [divmod(int(cell), len(rows)) for cell in commonest if mistakes.flat[cell]]
    return {
        "rows": rows.sum(),
        "error": 1 - right.sum() / rows.sum(),
        "balanced_error": 1 - shares.diagonal()[rows > 0].mean(),
        "recall": np.where(rows > 0, shares.diagonal(), np.nan),
        "confusion": confusion,
        # Mistakes are shaded among themselves, or the diagonal would wash them all out.
        "shade": np.sqrt(mistakes / max(1, mistakes.max())) + np.diag(shares.diagonal()),
        "pairs": pairs if len(rows) > _WIDEST_CONFUSION else None,
    }

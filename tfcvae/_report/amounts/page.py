"""An amount's page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tfcvae._data import Partition, Rows
from tfcvae._drawing import as_svg, shortened
from tfcvae._errors import InputError, notice
from tfcvae._explain.amounts.checking import CheckedAmount, check_amount_explanations
from tfcvae._explain.amounts.explainer import AmountExplainer
from tfcvae._explain.amounts.results import AmountExplanation
from tfcvae._explain.results import spell
from tfcvae._novelty.ranking import UNUSUAL
from tfcvae._report.amounts.charts import actual_chart, is_mostly_one_value, residuals_chart
from tfcvae._report.amounts.views import AmountViews
from tfcvae._report.classifier.document import Document, fold_sketches
from tfcvae._report.page import Report, render
from tfcvae._report.privacy import numbered, shows_ids
from tfcvae._report.scorecards.figures import curves_figure, ranking_figure
from tfcvae._report.unscored import why_no_scores
from tfcvae._runs.stored_regressor import StoredRegressor
from tfcvae._validate.amounts.checks import amount_checks
from tfcvae._validate.amounts.scores import AmountOutcomes
from tfcvae._validate.check import FAIL, PASS, SKIPPED, WEAK, CheckRecord, all_checks

_GIVEN, _TEST, _TRAINING, _FOLDS = (
    "given rows",
    "test rows",
    "training rows",
    "cross-validated rows",
)
_WORST = 6
HELPERS = {"spell": spell, "unusual": UNUSUAL}


@dataclass(frozen=True, eq=False)
class AmountContents:
    """This is what the page and its figures show, each worked out once and only if it is wanted."""

    explainer: AmountExplainer
    record: Mapping[str, Any]
    rows: Rows | None = None
    rows_are: str = _GIVEN
    no_rows: bool = False  # The rows are then measured, and none is shown.
    folds: AmountOutcomes | None = None  # the held-out predictions of a run that has no test rows

    has_class_cards = has_network = False

    @cached_property
    def views(self) -> AmountViews:
        return AmountViews.of(self.explainer, self.record["settings"])

    @cached_property
    def _scorable(self) -> Rows | None:
        """The model has learned its training rows, so those are never scored."""
        rows = self.rows
        if rows is None or rows.labels is None or self.rows_are == _TRAINING:
            return None
        return rows.take(~np.isnan(rows.labels) & (rows.stands_for * rows.covers > 0)) or None

    @cached_property
    def outcomes(self) -> AmountOutcomes | None:
        if self._scorable is None:
            return self.folds
        return AmountOutcomes.of(self.explainer.model, self.explainer.schema, self._scorable)

    @property
    def scored_on(self) -> str:
        return self.rows_are if self._scorable else _TEST if self.folds is None else _FOLDS

    @cached_property
    def scores(self) -> Mapping[str, Any]:
        return {**self.record["scores"], **(self.outcomes.scores() if self.outcomes else {})}

    @cached_property
    def checked(self) -> CheckedAmount | None:
        return check_amount_explanations(self.explainer, self.rows) if self.rows else None

    @cached_property
    def checks(self) -> list[CheckRecord]:
        """The worst come first. Those that these rows can't measure are as the run recorded."""
        measured = list(self.checked.checks) if self.checked else []
        measured += amount_checks(self.outcomes) if self.outcomes else []
        found = all_checks(self.record.get("checks", ()), measured)
        return sorted(found, key=lambda check: (FAIL, WEAK, PASS, SKIPPED).index(check["verdict"]))

    @property
    def examples(self) -> list[AmountExplanation]:
        return self.checked.examples if self.checked and not self.no_rows else []

    @cached_property
    def misses(self) -> list[AmountExplanation]:
        """These rows have the largest errors. For claims, that would only list the claims."""
        rows, outcomes = self._scorable, self.outcomes
        if self.no_rows or rows is None or outcomes is None or is_mostly_one_value(outcomes):
            return []
        return list(
            self.explainer.explain(rows.take(np.argsort(-np.abs(outcomes.residuals))[:_WORST]))
        )

    def _charts(self) -> dict[str, Any]:
        if (outcomes := self.outcomes) is None:
            return {}
        actual = partial(actual_chart, outcomes, self.views.label, shows_rows=not self.no_rows)
        return {"actual": actual, "residuals": partial(residuals_chart, outcomes)}

    def charts(self) -> Iterator[tuple[str, str]]:
        """Give the title and the SVG of each chart on the page."""
        titles = "Actual against predicted", "Residuals by band"
        return zip(titles, map(as_svg, self._charts().values()), strict=False)

    def figures(self) -> Iterator[tuple[str, Figure]]:
        yield from ((name, draw()) for name, draw in self._charts().items())
        views = self.views
        if (panel := views.panels[0]).charts:
            title = f"What moves {shortened(views.label)}"
            yield "ranking", ranking_figure(title, panel, views.rulers)
            yield "curves", curves_figure(title, panel, views.rulers, views.mark)


def shown_rows(partition: Partition) -> tuple[Rows, str]:
    return (partition.test, _TEST) if len(partition.test) else (partition.train, _TRAINING)


def build(
    run: StoredRegressor, rows: Rows | None, *, options: Mapping[str, object], no_rows: bool
) -> Report:
    explainer, called = AmountExplainer.of_run(run), _GIVEN
    if rows is None:
        try:
            rows, called = shown_rows(run.own_parts())
        except InputError as error:
            notice(f"The page will have no examples or checks. {error}")
    return amount_report(
        explainer, run.record, rows, called, options=options, no_rows=no_rows, folds=run.folds
    )


def amount_report(
    explainer: AmountExplainer,
    record: Mapping[str, Any],
    rows: Rows | None,
    rows_are: str,
    *,
    options: Mapping[str, object] | None = None,
    no_rows: bool = False,
    folds: AmountOutcomes | None = None,
) -> Report:
    """`rows_are` is what the page calls its rows, and `options` are those that read them."""
    if rows is not None and not shows_ids(explainer.schema, record, options or {}):
        rows = numbered(rows)
    page = AmountContents(explainer, record, rows, rows_are, no_rows, folds)
    html = render(
        "amount.html",
        **HELPERS,
        name=Path(record["data"]["name"]).name,
        page=page,
        no_rows=no_rows,
        why_no_scores=why_no_scores(record),
        baselines=record["baselines"] if page.scored_on == _TEST else {},
        documented=Document.of(record, explainer.schema, explainer.model),
        sketches=fold_sketches(record),
    )
    return Report(html, page.figures, page.checked.checks if page.checked else ())

"""Write the page of some explained rows, or the review queue that extends it."""

from collections.abc import Sequence
from typing import Any

from tfcvae._explain.amounts.explainer import AmountExplainer
from tfcvae._explain.explainer import Explainer
from tfcvae._report.amounts import page as amounts
from tfcvae._report.classifier import page as classes
from tfcvae._report.page import render
from tfcvae._report.queue.contents import Queue
from tfcvae._runs.run import Run
from tfcvae._validate.check import checks_of


def rows_page(
    run: Run, explainer: Explainer | AmountExplainer, explained: Sequence[Any], name: str
) -> str:
    template, context = _frame(run, explainer)
    return render(template, **context, name=name, explanations=explained)


def queue_page(run: Run, explainer: Explainer | AmountExplainer, queue: Queue, name: str) -> str:
    template, context = _frame(run, explainer)
    return render(
        "queue.html", **context, name=name, explanations=(), queue=queue, rows_template=template
    )


def empty_page(run: Run, name: str, predicted: str | None) -> str:
    return render("empty_queue.html", checks=checks_of(run.record), name=name, predicted=predicted)


def _frame(run: Run, explainer: Explainer | AmountExplainer) -> tuple[str, dict[str, Any]]:
    """Name the template that draws this run's explanations, and give what it needs."""
    if isinstance(explainer, AmountExplainer):
        of_amount = amounts.AmountContents(explainer, run.record)
        return "amount_rows.html", {**amounts.HELPERS, "page": of_amount}
    page = classes.contents_type(explainer)(explainer, run.record, run.history, None)
    template = page.card_rows_template if explainer.predictor.scorecards else page.rows_template
    return template, {**classes.HELPERS, "page": page}

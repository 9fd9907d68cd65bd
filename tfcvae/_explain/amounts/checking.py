"""Check an amount's reasons and counterfactuals on some rows, each against a control."""

from dataclasses import dataclass

import numpy as np

from tfcvae._data import Rows
from tfcvae._explain.amounts.explainer import AmountExplainer
from tfcvae._explain.amounts.results import AmountExplanation
from tfcvae._explain.explainer import Batch
from tfcvae._novelty.ranking import UNUSUAL
from tfcvae._validate.check import FAIL, PASS, WEAK, Check
from tfcvae._validate.intervals import share_of

_SAMPLE, _EXAMPLES, _TOP = 1000, 12, 3
_WEAK_BELOW = 0.5
_NO_POINTS = "The card gives these rows no points."


@dataclass(frozen=True, eq=False)
class CheckedAmount:
    examples: list[AmountExplanation]  # from the lowest prediction to the highest
    checks: list[Check]
    unusual: float | None  # the share of the rows that novelty flags


def check_amount_explanations(explainer: AmountExplainer, rows: Rows) -> CheckedAmount:
    """The examples span the predictions, and each aims a quarter of the way across them."""
    table = explainer.table
    rows = rows.take(np.random.default_rng(0).permutation(len(rows))[:_SAMPLE])
    sample = table.batch(rows.take(table.slices(rows)[0]))
    rates = sample.decided.expected[:, 0]
    shares = (np.arange(count := min(_EXAMPLES, len(rates))) + 0.5) / count
    chosen = sample.rows.take(np.argsort(rates, kind="stable")[(shares * len(rates)).astype(int)])
    wanted = chosen.covers * np.quantile(rates, shares + np.where(shares < 0.5, 0.25, -0.25))
    targets = np.array([float(f"{each:.3g}") for each in wanted]) if np.ptp(rates) else None
    examples = list(explainer.explain(chosen, targets=targets))
    novelty = table.novelty(sample)
    checks = [
        _of_reasons(explainer, sample),
        _of_counterfactuals(explainer, sample, chosen, examples),
        Check.skipped("splits", "An amount has one scorecard, which is shown exactly."),
    ]
    unusual = None if novelty is None else float(np.mean(novelty > UNUSUAL))
    return CheckedAmount(examples, checks, unusual)


def _of_reasons(explainer: AmountExplainer, sample: Batch) -> Check:
    """A row's top reasons are exact, so the question is how much of its points they hold."""
    cards = explainer.model.cards
    sizes = np.abs(cards.by_column(sample.x)[..., 0])[:, cards.importances[0] > 0]
    if not len(sizes := sizes[sizes.sum(axis=1) > 0]):
        return Check.skipped("reasons", _NO_POINTS)
    shares = np.sort(sizes, axis=1)[:, -_TOP:].sum(axis=1) / sizes.sum(axis=1)
    value, half = float(shares.mean()), float(1.96 * shares.std() / np.sqrt(len(shares)))
    message = (
        f"The share of a row's points that its top {_TOP} reasons hold, against that of as many "
        "other columns at random."
    )
    is_weak = value < _WEAK_BELOW
    return Check(
        name="reasons",
        value=value,
        interval=(max(value - half, 0), min(value + half, 1)),
        control=min(_TOP / sizes.shape[1], 1),
        verdict=WEAK if is_weak else PASS,
        message=message + " Many columns share the points, so ask for more reasons." * is_weak,
    )


def _of_counterfactuals(
    explainer: AmountExplainer, sample: Batch, rows: Rows, examples: list[AmountExplanation]
) -> Check:
    """The control gives the row as many cells of another row, in columns that have points."""
    table, model, random = explainer.table, explainer.model, np.random.default_rng(0)
    if not (ways := [each.counterfactual for each in examples if each.counterfactual]):
        return Check.skipped("counterfactuals", _NO_POINTS)
    used, tried = np.flatnonzero(model.cards.importances[0]), table.batch(rows).x.copy()
    for row, way in zip(tried, ways, strict=True):
        donor = random.choice(sample.x)
        for column in random.permutation(used)[: len(way.changes)]:
            span = table.features.span(column)
            row[span] = donor[span]
    targets, now = np.array(
        [[w.target, e.prediction] for w, e in zip(ways, examples, strict=True)]
    ).T
    then = rows.covers * model.decide(tried).expected[:, 0]
    found = share_of(np.array([way.verified for way in ways]))
    control = float(np.mean((then - targets) * (targets - now) > 0))
    verdict = FAIL if found.value <= control else WEAK if found.value < _WEAK_BELOW else PASS
    return Check(
        name="counterfactuals",
        value=found.value,
        interval=found.interval(),
        control=control,
        verdict=verdict,
        message="The rows for which a verified change moves the prediction past a quarter of the "
        "other rows', against as many cells changed at random.",
    )

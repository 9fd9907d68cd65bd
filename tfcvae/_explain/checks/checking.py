"""Run the checks of a model's explanations on some rows, and give each its verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfcvae._data import Rows
from tfcvae._data.names import counted
from tfcvae._explain.background import sample_of
from tfcvae._explain.checks.verdicts import (
    CounterfactualCheck,
    ReasonCheck,
    SplitCheck,
    worst,
)
from tfcvae._explain.explainer import Batch, Explainer
from tfcvae._explain.results import Explanation
from tfcvae._validate.check import FAIL, PASS, WEAK, Check
from tfcvae._validate.intervals import share_interval

# Every `train` pays for the checks, so they take a sample, and less of one for large inputs.
SAMPLE, _ROWS_A_CHECK, EXAMPLES, _CHANGED = 2000, 200, 16, 24
_FULL_EFFORT_SIZE = 4096
SPLITS = 127


@dataclass(frozen=True, kw_only=True, eq=False)
class Checked:
    sample: Batch  # in no order
    # The examples come from each leaf in turn. Their counterfactuals are the ones that are checked.
    examples: list[Explanation]
    splits: dict[int, SplitCheck]
    reasons: ReasonCheck
    counterfactuals: CounterfactualCheck | None
    checks: list[Check]  # the three above, as the JSON has them


def check_explanations(
    explainer: Explainer, rows: Rows, *, effort: float | None = None, sample_size: int | None = None
) -> Checked:
    """Run the three checks. `effort`, up to 1, scales the number of rows that are tried."""
    effort = effort or min(1.0, _FULL_EFFORT_SIZE / math.prod(explainer.schema.shape))
    some = sample_of(rows, explainer.schema, sample_size or max(200, round(SAMPLE * effort)))
    sample = explainer.batch(some.take(np.random.default_rng(0).permutation(len(some))))
    most, has_changes = max(40, round(_ROWS_A_CHECK * effort)), not explainer.no_counterfactuals

    count = (_CHANGED if has_changes else EXAMPLES) * effort**0.25
    varied = sample.rows.take(_varied(sample, max(4, round(count))))
    examples = list(explainer.explain(varied, counterfactuals=has_changes))
    changes = explainer.check_counterfactuals(varied, examples)
    reasons = explainer.check_reasons(explainer.batch(sample.rows.take(slice(most // 2))))
    splits = explainer.check_splits(sample, network_splits(explainer), most)
    checks = [
        reasons.as_check(explainer.reasons_method),
        changes.as_check()
        if changes
        else Check.skipped("counterfactuals", explainer.no_counterfactuals),
        _of_splits(splits, explainer.splits_method) if splits else _no_splits(explainer),
    ]
    return Checked(
        sample=sample,
        examples=examples,
        splits={each.split: each for each in splits},
        reasons=reasons,
        counterfactuals=changes,
        checks=checks,
    )


def shown_splits(explainer: Explainer) -> list[int]:
    """Return the splits that are shown, which are those nearest the root."""
    tree = explainer.tree
    return sorted(tree.splits.tolist(), key=lambda split: len(tree.path(split)))[:SPLITS]


def network_splits(explainer: Explainer) -> list[int]:
    """Return the shown splits that are no scorecards, and so need a check of what is shown."""
    tree = explainer.tree
    return [split for split in shown_splits(explainer) if tree.dim[split] >= len(tree.columns)]


def _varied(sample: Batch, count: int) -> np.ndarray:
    """Pick rows from each leaf in turn, by chance and not for their looks."""
    reached = pd.Series(sample.decided.leaves)
    return np.argsort(reached.groupby(reached).cumcount().to_numpy(), kind="stable")[:count]


def _no_splits(explainer: Explainer) -> Check:
    if not len(explainer.tree.splits):
        return Check.skipped("splits", "The tree has no split.")
    if network_splits(explainer) and explainer.no_traversals:
        return Check.skipped("splits", explainer.no_traversals)
    if network_splits(explainer):
        return Check.skipped("splits", "No split has both the rows and the description to try.")
    return Check.skipped("splits", "Each split is a scorecard, which is shown exactly.")


def _of_splits(splits: Sequence[SplitCheck], method: str) -> Check:
    """Make one check of all splits. Their rows are pooled, and the worst verdict stands."""
    rows, verdicts = sum(each.rows for each in splits), [each.verdict for each in splits]
    moved = sum(each.moved * each.rows for each in splits) / rows
    controls = [(each.control, each.rows) for each in splits if each.control is not None]
    tally = [
        f"{verdicts.count(verdict)} {'is' if verdicts.count(verdict) == 1 else 'are'} {word}"
        for verdict, word in ((FAIL, "no better than the control"), (WEAK, "weak"))
        if verdict in verdicts
    ]
    verdict = worst(verdicts)
    told = "" if verdict == PASS else f" Of {counted(len(splits), 'split')}, {' and '.join(tally)}."
    return Check(
        name="splits",
        value=moved,
        # A row may pass several splits, but it counts as only one independent observation.
        interval=share_interval(moved * (most := max(each.rows for each in splits)), most),
        control=sum(a * b for a, b in controls) / sum(b for _, b in controls) if controls else None,
        verdict=verdict,
        message=method + told,
    )

"""The `explain` job, and `predict`'s reasons."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._data import Rows
from tfcvae._data.picking import row_at, row_called
from tfcvae._errors import InputError, notice
from tfcvae._explain.amounts.explainer import AmountExplainer
from tfcvae._explain.counterfactuals.limits import Asked, Limits
from tfcvae._explain.explainer import REASONS, Explainer
from tfcvae._explain.modalities import explainer_of
from tfcvae._jobs.amounts.explain import regressor_of
from tfcvae._model.cards.base import FAVOURS
from tfcvae._runs.run import Run
from tfcvae._runs.stored_classifier import StoredClassifier
from tfcvae._runs.stored_regressor import StoredRegressor
from tfcvae._validate.check import failures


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


@dataclass(frozen=True, eq=False)
class Inquiry:
    """This is a checked question about some rows, to a run of classes or of an amount."""

    run: StoredClassifier | StoredRegressor
    explainer: Explainer | AmountExplainer
    question: Question
    rows: Rows  # those that the question picks
    positions: np.ndarray  # theirs in the source
    limits: Limits
    targets: np.ndarray | None

    def explain(self, places: np.ndarray, counterfactuals: bool) -> list[Any]:
        """Explain the rows at these places. An amount has no counterfactual without a target."""
        has_targets = counterfactuals and self.targets is not None
        how: dict[str, Any] = {
            "reasons": self.question.reasons or REASONS,
            "limits": self.limits,
            "targets": np.asarray(self.targets)[places] if has_targets else None,
        }
        if isinstance(self.explainer, Explainer):
            how["counterfactuals"] = counterfactuals
        return list(self.explainer.explain(self.rows.take(places), **how))

    @cached_property
    def explained(self) -> list[Any]:
        return self.explain(np.arange(len(self.rows)), True)

    @property
    def of_inputs(self) -> Explainer:
        """The explainer that knows the columns and novelty, which are the same for any label."""
        return self.explainer if isinstance(self.explainer, Explainer) else self.explainer.table


def inquire(run: StoredClassifier | StoredRegressor, rows: Rows, question: Question) -> Inquiry:
    """Check the question and pick its rows, with any notices. Nothing is explained yet."""
    explainer: Explainer | AmountExplainer
    if given := regressor_of(run):
        if question.predicted is not None:
            raise InputError(
                "This run predicts an amount, and --predicted picks a class. Use --all."
            )
        explainer, positions = given.explainer, _picked(rows, question)
        limits, targets = given.checked(question.to, question.asked, len(positions))
    else:
        assert isinstance(run, StoredClassifier)
        target = None if question.to is None else run.schema.class_index(question.to)
        explainer = explainer_of(run)
        limits, positions = explainer.checked_limits(question.asked), _chosen(run, rows, question)
        targets = None if target is None else np.full(len(positions), target)
        for each in filter(None, [*failures(run.record), explainer.no_counterfactuals]):
            notice(each)
    chosen = rows if question.all else rows.take(positions)
    inquiry = Inquiry(run, explainer, question, chosen, positions, limits, targets)
    if len(chosen):
        inquiry.of_inputs.tell_of_unseen(chosen)
    return inquiry


def _chosen(run: StoredClassifier, rows: Rows, question: Question) -> np.ndarray:
    if question.predicted is None:
        return _picked(rows, question)
    label = run.schema.class_index(question.predicted)
    decided = run.predictor.decide(run.schema.transform(rows.inputs, quiet=True))
    return np.flatnonzero(decided.labels == label)


def _picked(rows: Rows, question: Question) -> np.ndarray:
    """Return the positions of the rows that a question picks by their place or their id."""
    if question.all:
        return np.arange(len(rows))
    # These rows hold their own positions, and so tell where the one that is picked stood.
    places = Rows(np.arange(len(rows)), None, rows.ids)
    if question.row_id is not None:
        return row_called(places, question.row_id).inputs
    if question.index is None and len(rows) > 1:
        notice(
            f"Explaining the first of {len(rows):,} rows. Choose others with --index, --row-id, "
            "--predicted or --all."
        )
    return row_at(places, question.index or 0).inputs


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
        rivals, kinds = np.full(len(rows), None), np.full(shape, None)
        for place in explainer.slices(rows):
            found = explainer.reasons(explainer.batch(rows.take(place), labels[place]), count)
            wordings[place], weights[place] = found.wordings(run.schema.wordings), found.weight
            rivals[place], kinds[place] = found.rather_than, found.kind
        has_rivals = explainer.names_rivals or (cards and cards.comparison.is_by_class)
        against = {"rather_than": rivals} if has_rivals else {}
        return pd.DataFrame(against | reason_columns(wordings, weights, kinds))

    return reasons


def reason_columns(
    wordings: np.ndarray, weights: np.ndarray, kinds: np.ndarray
) -> dict[str, np.ndarray]:
    """A column that doesn't favour the predicted class is no reason for it, and is left blank."""
    is_blank = ((kinds == "column") | (kinds == "statement")) & (weights <= FAVOURS)
    wordings, weights = (
        np.where(is_blank, np.array(None), wordings),
        np.where(is_blank, np.nan, weights),
    )
    columns = {}
    for rank, (wording, weight) in enumerate(zip(wordings.T, weights.T, strict=True), 1):
        columns[f"reason_{rank}"], columns[f"weight_{rank}"] = wording, weight.round(4)
    return columns

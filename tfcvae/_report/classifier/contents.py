"""What a classifier's page and figures show, each worked out once and only if it is wanted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import logit

from tfcvae._data import Rows
from tfcvae._drawing import as_svg, shortened_apart
from tfcvae._explain.checks import verdicts as checks
from tfcvae._explain.checks.checking import (
    EXAMPLES,
    SAMPLE,
    check_explanations,
    network_splits,
    shown_splits,
)
from tfcvae._explain.explainer import Batch, Explainer
from tfcvae._explain.reference import children
from tfcvae._explain.results import Explanation, brief
from tfcvae._explain.splits.prototypes import Prototypes, prototypes
from tfcvae._model.generator import Generator
from tfcvae._model.points_card import scale_of
from tfcvae._model.trees.drawing import Tile, tree_figure
from tfcvae._novelty.ranking import UNUSUAL
from tfcvae._report.charts import CURVES, calibration_chart, cutoffs_chart, learning_chart
from tfcvae._report.classifier.confusion import CellExamples, Confusion
from tfcvae._report.classifier.cutoffs import Cutoffs
from tfcvae._report.figures import confusion_figure
from tfcvae._report.page import sureness
from tfcvae._report.privacy import shows_ids
from tfcvae._report.unscored import has_no_test_by_choice
from tfcvae._settings.score_scale import ScoreScale
from tfcvae._validate.check import FAIL, PASS, SKIPPED, WEAK, Check, CheckRecord, all_checks
from tfcvae._validate.checks import has_class_weights, score_checks
from tfcvae._validate.folds import folds_of
from tfcvae._validate.held_out import under_cutoff
from tfcvae._validate.scores import Outcomes

_MISTAKES, _MOST_CLASSES = 8, 200


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """What some rows show. All but the mistakes and `outcomes` come from a sample of them."""

    outcomes: Outcomes | None  # of the rows that have labels
    scored: np.ndarray  # the positions of those rows
    examples: list[Explanation]
    mistakes: list[Explanation]
    sample: Batch
    splits: dict[int, checks.SplitCheck]
    reasons: checks.ReasonCheck
    counterfactuals: checks.CounterfactualCheck | None
    verdicts: list[Check]  # of those three
    unusual: float | None
    kinds: list[Prototypes]


@dataclass(frozen=True, eq=False)
class Contents(ABC):
    """Each modality has a subclass, and a template that extends `classifier.html`."""

    explainer: Explainer
    record: Mapping[str, Any]
    history: pd.DataFrame
    rows: Rows | None
    is_held_out: bool = True  # Rows that the model has learned can't show its skill.
    no_rows: bool = False  # The rows are then measured, and none is shown.
    folds: Outcomes | None = None  # the held-out predictions of a run that has no test rows

    template: ClassVar[str]
    rows_template: ClassVar[str] = "explanations.html"  # for `explain --out`
    full_effort_size: ClassVar[int]  # Larger inputs get fewer examples and smaller checks.
    members: ClassVar[int]  # that stand for a kind
    cell_examples: ClassVar[int]  # in all cells of the confusion matrix together
    # Where the splits are scorecards: of the page, and of what `explain --out` writes.
    cards_template: ClassVar[str] = "scorecard.html"
    card_rows_template: ClassVar[str] = "scorecard_rows.html"

    @abstractmethod
    def card(self, split: int) -> str | list[Tile] | None:
        """Give the text or the pictures that stand for a split in the tree's figure."""

    @abstractmethod
    def split_figure(self, split: int, title: str) -> Figure | None: ...

    @cached_property
    def splits(self) -> list[int]:
        """The splits that are shown in full."""
        return shown_splits(self.explainer)

    def side_names(self, split: int) -> list[str]:
        """Name a split's left side and its right, briefly enough for a figure."""
        tree = self.explainer.tree
        every = [*{*tree.class_names, *tree.leaf_names.values()}]
        short = dict(zip(every, shortened_apart(every, 30), strict=True))
        named = (tree.names_below(side) for side in children(tree, split))
        return [brief(tuple(short[name] for name in names), 24) for names in named]

    @property
    def network_splits(self) -> list[int]:
        return network_splits(self.explainer)

    @property
    def has_network(self) -> bool:
        """Whether the model holds a C+VAE, as cards that release 0.2 stored do too."""
        return isinstance(self.explainer.predictor, Generator)

    @property
    def has_class_cards(self) -> bool:
        """Whether the page shows a card for each class, so that a split has none to open."""
        return False

    @property
    def shows_training_ids(self) -> bool:
        return shows_ids(self.explainer.schema, self.record, {})

    def how_sure(self, confidence: float, name: str) -> str:
        return sureness(confidence, name, self.explainer.tree)

    @property
    def has_kinds(self) -> bool:
        """A CART tree's spare leaves aren't kinds, since they have no prior of their own."""
        tree = self.explainer.tree
        return tree.has_kinds and len(self.explainer.generator.mixture.means) > tree.num_classes

    @property
    def scores_its_rows(self) -> bool:
        """Whether the scores are of the page's rows. Otherwise they are those of the record.

        Training rows are scored only where there were too few rows to hold any out.
        """
        if not (self.evaluation and self.evaluation.outcomes):
            return False
        return self.is_held_out or not (self.folds or has_no_test_by_choice(self.record))

    @property
    def is_cross_validated(self) -> bool:
        return not self.scores_its_rows and self.folds is not None

    @cached_property
    def outcomes(self) -> Outcomes | None:
        """The predictions and labels behind the scores, the calibration and the cut-off curves."""
        if self.evaluation and self.scores_its_rows:
            return self.evaluation.outcomes
        if self.folds is None:
            return None
        positive = self.positive if self.explainer.tree.num_classes == 2 else None
        return under_cutoff(replace(self.folds, positive=positive), self.explainer.tree)

    @cached_property
    def scores(self) -> Mapping[str, Any]:
        if self.outcomes and self.scores_its_rows:
            return self.outcomes.scores()
        return self.record["scores"]

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion(np.array(self.scores["confusion"]))

    @cached_property
    def cells(self) -> dict[tuple[int, int], CellExamples]:
        """The examples of each cell of the confusion matrix, where the page has its rows."""
        rows, outcomes = self.rows, self.outcomes
        if self.no_rows or not (rows and outcomes and self.evaluation):
            return {}
        scored = self.evaluation.scored
        if self.is_cross_validated:
            if self.is_held_out:  # These rows were given, and the folds' were others.
                return {}
            folds = folds_of(rows, len(self.record["folds"]), self.record["settings"]["seed"])
            scored = np.concatenate([held for _, held in folds])
        return self.confusion.examples(rows, scored, outcomes, self.cell_examples)

    @cached_property
    def checks(self) -> list[CheckRecord]:
        """The worst come first. Those that these rows can't measure are as the run recorded."""
        measured = list(self.evaluation.verdicts) if self.evaluation else []
        if self.evaluation and self.evaluation.outcomes and self.is_held_out:
            measured += score_checks(
                self.evaluation.outcomes,
                self.explainer.schema.classes,
                weighted=has_class_weights(self.record),
                has_cutoff=bool(self.explainer.tree.cutoff),
            )
        found = all_checks(self.record.get("checks", ()), measured)
        return sorted(found, key=lambda check: (FAIL, WEAK, PASS, SKIPPED).index(check["verdict"]))

    @property
    def effort(self) -> float:
        return min(1.0, self.full_effort_size / math.prod(self.explainer.schema.shape))

    @property
    def sample_size(self) -> int:
        return max(200, round(SAMPLE * self.effort))

    @cached_property
    def evaluation(self) -> Evaluation | None:
        return self._evaluate(self.rows) if self.rows else None

    def _evaluate(self, rows: Rows) -> Evaluation:
        explainer, schema = self.explainer, self.explainer.schema
        decided = explainer.predictor.decide(schema.transform(rows.inputs, quiet=True))
        truth = np.full(len(rows), -1) if rows.labels is None else schema.encode_labels(rows.labels)
        confidence, known = decided.confidence, truth >= 0
        outcomes, scored = None, np.flatnonzero(known & (rows.stands_for > 0))
        if len(scored):
            positive = self.positive if len(schema.classes) == 2 else None
            answers = decided.probabilities, decided.labels, truth
            outcomes = Outcomes(*answers, rows.groups, positive=positive, weights=rows.weights)
            outcomes = outcomes.on_scale(self.scale)
            outcomes = outcomes.take(scored)

        wrong = np.flatnonzero(known & (decided.labels != truth))
        wrong = wrong[:0] if self.no_rows else wrong
        worst = rows.take(wrong[np.argsort(-confidence[wrong], kind="stable")[:_MISTAKES]])
        checked = check_explanations(
            explainer, rows, effort=self.effort, sample_size=self.sample_size
        )
        varied = [each for each in checked.examples if each.id not in worst.ids][:EXAMPLES]
        sample, changes = checked.sample, not explainer.no_counterfactuals
        novelty = explainer.novelty(sample)
        has_groups = self.has_kinds or schema.clusters
        kinds = list(prototypes(explainer, sample, self.members)) if has_groups else []
        if self.no_rows:
            varied, kinds = [], [replace(kind, ids=[], members=[]) for kind in kinds]
        return Evaluation(
            outcomes=outcomes,
            scored=scored,
            examples=sorted(varied, key=lambda each: each.leaf),
            mistakes=list(explainer.explain(worst, counterfactuals=changes)),
            sample=sample,
            splits=checked.splits,
            reasons=checked.reasons,
            counterfactuals=checked.counterfactuals,
            verdicts=checked.checks,
            unusual=None if novelty is None else float(np.mean(novelty > UNUSUAL)),
            kinds=kinds,
        )

    @property
    def positive(self) -> int:
        """The positive class is the one of two whose risk is scored."""
        name, explainer = self.record["settings"].get("positive"), self.explainer
        return explainer.tree.positive(None if name is None else explainer.schema.class_index(name))

    @cached_property
    def cutoffs(self) -> Cutoffs | None:
        tree, outcomes = self.explainer.tree, self.outcomes
        if tree.num_classes != 2 or outcomes is None or len(set(outcomes.labels)) < 2:
            return None
        probabilities, labels = outcomes.probabilities, outcomes.labels
        own, at = tree.cutoff.probability if tree.cutoff else 0.5, self.positive
        chances = probabilities[:, at].astype(float)
        return Cutoffs(tree.class_names[at], chances, labels == at, own, outcomes.weights)

    @property
    def scale(self) -> ScoreScale | None:
        return scale_of(self.explainer.predictor)

    @property
    def cutoff_scores(self) -> list[int]:
        """On a scale, the lowest score that each of the slider's cut-offs doesn't flag."""
        if self.scale is None or self.cutoffs is None:
            return []
        return [*map(self.scale.least_negative, logit(self.cutoffs.stops()))]

    @property
    def curves(self) -> list[str]:
        """The learning curves to draw. Only a network that predicts labels has one of error."""
        explainer = self.explainer
        left_out = ["accuracy"] * bool(explainer.schema.clusters or explainer.predictor.cards)
        return [key for key in CURVES if key in self.history and key not in left_out]

    def charts(self) -> Iterator[tuple[str, str]]:
        """Give the title and the SVG of each chart on the page."""
        for key in self.curves:
            yield (
                CURVES[key],
                as_svg(partial(learning_chart, self.history, [key], self.record["kept_epoch"])),
            )
        if outcomes := self.outcomes:
            classes = self.explainer.schema.classes
            yield "Calibration", as_svg(partial(calibration_chart, outcomes, classes))

    def figures(self) -> Iterator[tuple[str, Figure]]:
        tree, confusion = self.explainer.tree, self.confusion.counts
        if len(tree.leaves) <= _MOST_CLASSES:
            cards = {split: card for split in tree.tests if (card := self.card(split)) is not None}
            yield "tree", tree_figure(tree, tree.tests | cards, tree.leaf_names)
        for split in self.splits:
            sides = "   ←  |  →   ".join(self.side_names(split))
            if figure := self.split_figure(split, f"Split {split}:  {sides}"):
                yield f"split-{split}", figure
        if confusion.any() and tree.num_classes <= _MOST_CLASSES:
            names = shortened_apart(tree.class_names, 24)
            yield "confusion", confusion_figure(confusion, names)
        if self.curves:
            yield "learning", learning_chart(self.history, self.curves, self.record["kept_epoch"])
        if self.outcomes:
            yield "calibration", calibration_chart(self.outcomes, tree.class_names)
        if self.cutoffs:
            yield "cutoffs", cutoffs_chart(self.cutoffs.curves())

"""What a classifier's page and figures show, each worked out once and only if it is wanted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tfcvae._data import Rows
from tfcvae._drawing import as_svg, shortened
from tfcvae._explain import checks
from tfcvae._explain.background import sample_of
from tfcvae._explain.explainer import Batch, Explainer
from tfcvae._explain.prototypes import Prototypes, prototypes
from tfcvae._explain.reference import children
from tfcvae._explain.results import Explanation, brief
from tfcvae._report.charts import CURVES, calibration_chart, cutoffs_chart, learning_chart
from tfcvae._report.cutoffs import Cutoffs
from tfcvae._report.figures import confusion_figure
from tfcvae._runs.novelty import UNUSUAL
from tfcvae._tree.drawing import tree_figure
from tfcvae._tree.errors import scores_of

# Every `train` pays for the page, so its checks take a sample, and less of one for large inputs.
SAMPLE, _ROWS_A_CHECK, _EXAMPLES, _MISTAKES = 2000, 200, 16, 8
SPLITS, _MOST_CLASSES = 127, 200


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """What some rows show. All but the examples and `scores` come from a sample of them."""

    scores: Mapping[str, Any] | None  # where some have labels
    calibration: checks.Calibration | None
    cutoffs: Cutoffs | None  # of two classes
    examples: list[Explanation]
    mistakes: list[Explanation]
    sample: Batch
    splits: dict[int, checks.SplitCheck]
    reasons: checks.ReasonCheck
    unusual: float | None
    kinds: list[Prototypes]


@dataclass(frozen=True, eq=False)
class Contents(ABC):
    """Each modality has a subclass, and a template that extends `classifier.html`."""

    explainer: Explainer
    record: Mapping[str, Any]
    history: pd.DataFrame
    rows: Rows | None

    template: ClassVar[str]
    full_effort_size: ClassVar[int]  # Larger inputs get fewer examples and smaller checks.
    members: ClassVar[int]  # that stand for a kind

    @abstractmethod
    def card(self, split: int) -> str | np.ndarray | None:
        """The text or picture that stands for a split in the tree's figure."""

    @abstractmethod
    def split_figure(self, split: int, title: str) -> Figure | None: ...

    @cached_property
    def splits(self) -> list[int]:
        """Those shown in full."""
        tree = self.explainer.tree
        return sorted(tree.splits.tolist(), key=lambda split: len(tree.path(split)))[:SPLITS]

    @property
    def network_splits(self) -> list[int]:
        """Those of `splits` that are no scorecards, and so need a check of what is shown."""
        tree = self.explainer.tree
        return [split for split in self.splits if tree.dim[split] >= len(tree.columns)]

    @property
    def has_kinds(self) -> bool:
        """A CART tree's spare leaves are none: they have no prior of their own."""
        return len(self.explainer.predictor.mixture.means) > self.explainer.tree.num_classes

    @property
    def scores(self) -> Mapping[str, Any]:
        """Of the rows shown, or where they have no labels, of the run's own test rows."""
        return (self.evaluation and self.evaluation.scores) or self.record["scores"]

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
        scores = calibration = None
        if known.any():
            scores = scores_of(decided.probabilities[known], truth[known], decided.labels[known])
            calibration = checks.calibration(confidence[known], (decided.labels == truth)[known])

        wrong = np.flatnonzero(known & (decided.labels != truth))
        worst = wrong[np.argsort(-confidence[wrong], kind="stable")[:_MISTAKES]]
        varied = _varied(decided.leaves, worst, max(4, round(_EXAMPLES * self.effort**0.25)))
        shown, changes = rows.take(np.r_[varied, worst]), not explainer.no_counterfactuals
        explained = list(explainer.explain(shown, counterfactuals=changes))

        some = sample_of(rows, schema, self.sample_size)
        sample = explainer.batch(some.take(np.random.default_rng(0).permutation(len(some))))
        most, novelty = max(40, round(_ROWS_A_CHECK * self.effort)), explainer.novelty(sample)
        checked = explainer.check_splits(sample, self.network_splits, most)
        has_groups = self.has_kinds or schema.clusters
        return Evaluation(
            scores=scores,
            calibration=calibration,
            cutoffs=self._cutoffs(decided.probabilities[known], truth[known]),
            examples=explained[: len(varied)],
            mistakes=explained[len(varied) :],
            sample=sample,
            splits={each.split: each for each in checked},
            reasons=explainer.check_reasons(explainer.batch(sample.rows.take(slice(most // 2)))),
            unusual=None if novelty is None else float(np.mean(novelty > UNUSUAL)),
            kinds=list(prototypes(explainer, sample, self.members)) if has_groups else [],
        )

    @property
    def positive(self) -> int:
        """Of two classes, the one whose risk is scored."""
        name, explainer = self.record["settings"].get("positive"), self.explainer
        return explainer.tree.positive(None if name is None else explainer.schema.class_index(name))

    def _cutoffs(self, probabilities: np.ndarray, labels: np.ndarray) -> Cutoffs | None:
        tree = self.explainer.tree
        if tree.num_classes != 2 or len(set(labels)) < 2:
            return None
        own, at = tree.cutoff.probability if tree.cutoff else 0.5, self.positive
        return Cutoffs(tree.class_names[at], probabilities[:, at].astype(float), labels == at, own)

    @property
    def curves(self) -> list[str]:
        """Clusters have no error, and that of scorecards is settled before the first epoch."""
        explainer = self.explainer
        left_out = ["accuracy"] * bool(explainer.schema.clusters or explainer.predictor.scorecards)
        return [key for key in CURVES if key in self.history and key not in left_out]

    def charts(self) -> Iterator[tuple[str, str]]:
        """The page's, each as its title and its SVG."""
        for key in self.curves:
            yield (
                CURVES[key],
                as_svg(partial(learning_chart, self.history, [key], self.record["kept_epoch"])),
            )
        if self.evaluation and self.evaluation.calibration:
            yield "Calibration", as_svg(partial(calibration_chart, self.evaluation.calibration))

    def figures(self) -> Iterator[tuple[str, Figure]]:
        tree, confusion = self.explainer.tree, np.array(self.scores["confusion"])
        if len(tree.leaves) <= _MOST_CLASSES:
            cards = {split: card for split in tree.tests if (card := self.card(split)) is not None}
            yield "tree", tree_figure(tree, tree.tests | cards, tree.leaf_names)
        for split in self.splits:
            sides = (shortened(brief(tree.names_below(side))) for side in children(tree, split))
            if figure := self.split_figure(split, "   ←  |  →   ".join(sides)):
                yield f"split-{split}", figure
        if confusion.any() and tree.num_classes <= _MOST_CLASSES:
            names = [shortened(name, 24) for name in tree.class_names]
            yield "confusion", confusion_figure(confusion, names)
        yield "learning", learning_chart(self.history, self.curves, self.record["kept_epoch"])
        if self.evaluation and self.evaluation.calibration:
            yield "calibration", calibration_chart(self.evaluation.calibration)
        if self.evaluation and self.evaluation.cutoffs:
            yield "cutoffs", cutoffs_chart(self.evaluation.cutoffs.curves())


def _varied(leaves: np.ndarray, besides: np.ndarray, count: int) -> np.ndarray:
    """Rows taken from each leaf in turn, by chance and not for their looks."""
    order = np.random.default_rng(0).permutation(len(leaves))
    order = order[~np.isin(order, besides)]
    reached = pd.Series(leaves[order])
    chosen = order[np.argsort(reached.groupby(reached).cumcount(), kind="stable")[:count]]
    return chosen[np.argsort(leaves[chosen], kind="stable")]

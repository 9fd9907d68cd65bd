"""Explain many rows in one go. This base class holds what all modalities' explainers share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from tfcvae._batches import flattened
from tfcvae._data import Rows, Schema
from tfcvae._errors import InputError
from tfcvae._explain.checks.verdicts import (
    CounterfactualCheck,
    ReasonCheck,
    SplitCheck,
    counterfactual_check,
)
from tfcvae._explain.counterfactuals.limits import NO_LIMITS, Asked, Limits
from tfcvae._explain.reasons.path import steps_of
from tfcvae._explain.reference import Reference
from tfcvae._explain.results import Contrast, Counterfactual, Explanation, Reasons, Record
from tfcvae._model.cards.base import ExactReasons
from tfcvae._model.cards.comparison import runners_up
from tfcvae._model.generator import Generator, generator_of
from tfcvae._model.points_card import scale_of
from tfcvae._model.predictor import Decisions, Predictor
from tfcvae._model.trees.axis import Tree
from tfcvae._novelty.ranking import UNUSUAL
from tfcvae._novelty.ties.values import Tied

REASONS = 5
_CELLS_A_BATCH = 2**22


@dataclass(frozen=True, eq=False)
class Batch:
    """A batch is rows that fit in memory as dense floats. It transforms and scores them once."""

    predictor: Predictor
    schema: Schema
    rows: Rows
    predicted: np.ndarray | None = None  # their classes, where those are known already

    @cached_property
    def x(self) -> np.ndarray:
        """Return the rows' tensor, flat and scaled."""
        return flattened(self.schema.transform(self.rows.inputs, quiet=True))

    @cached_property
    def decided(self) -> Decisions:
        return self.predictor.decide(self.x)

    @property
    def labels(self) -> np.ndarray:
        return self.decided.labels if self.predicted is None else self.predicted


@dataclass(frozen=True, eq=False)
class Explainer(ABC):
    """Each modality has a subclass, which may override the members that come before `tree`."""

    predictor: Predictor
    schema: Schema
    reference: Reference

    sample_cells: ClassVar[int] = 2**25  # the most cells of input that are held at once
    names_rivals: ClassVar[bool] = False  # whether reasons are against a class, without any cards
    # The checks' messages say in these words what the checks do.
    reasons_method: ClassVar[str] = (
        "The fall in the predicted class's probability without the top reasons, against that "
        "without as much else."
    )
    splits_method: ClassVar[str] = (
        "The rows that change side under what a split shows, against an unrelated change."
    )

    @property
    @abstractmethod
    def most_reasons(self) -> int: ...

    @abstractmethod
    def reasons(self, batch: Batch, count: int) -> Reasons:
        """Return up to `count` reasons for each row's predicted class."""

    @abstractmethod
    def propose(
        self, batch: Batch, targets: np.ndarray, limits: Limits
    ) -> dict[int, Counterfactual]:
        """Map each row to the counterfactual that a search finds for it, not yet verified."""

    @abstractmethod
    def check_splits(self, batch: Batch, splits: list[int], most: int) -> list[SplitCheck]:
        """Check whether each split does what is shown of it, on at most `most` rows."""

    @abstractmethod
    def check_reasons(self, batch: Batch) -> ReasonCheck:
        """Check whether resetting the top reasons matters more than resetting others."""

    @abstractmethod
    def checked_fixed(self, fixed: str | Iterable[str]) -> tuple[str, ...]:
        """Return the model's names for the columns that a counterfactual must leave alone."""

    @abstractmethod
    def in_own_units(self, decoded: np.ndarray) -> np.ndarray | pd.DataFrame:
        """Turn the decoder's flat rows into a traversal's frames."""

    def checked_limits(self, asked: Asked) -> Limits:
        if asked.is_more_than_fixed:
            raise InputError(
                "--up-only, --down-only and --alternatives are about columns, and this model reads "
                "none. Leave them out."
            )
        return Limits(fixed=self.checked_fixed(asked.fixed))

    @classmethod
    def contrasts(
        cls, schema: Schema, rows: Rows, x: np.ndarray, left: np.ndarray, right: np.ndarray
    ) -> tuple[Contrast, ...]:
        """Say what differs between two groups of `rows`, whose tensor is `x`, if words can."""
        return ()

    @classmethod
    def column_values(cls, schema: Schema, train: Rows, sample: Rows) -> np.ndarray:
        """Return the numbers that the reference keeps quantiles of, (rows, columns)."""
        return np.zeros((1, 0))

    @classmethod
    def tied(cls, schema: Schema) -> Sequence[Tied]:
        """Return the columns between which ties are learned."""
        return ()

    @classmethod
    def completed(
        cls,
        reference: Reference,
        predictor: Predictor,
        schema: Schema,
        train: Rows,
        validation: Rows | None,
    ) -> Reference:
        """Add to the reference what only this modality keeps of the training rows."""
        return reference

    @property
    def no_counterfactuals(self) -> str:
        """Say why no counterfactuals are offered, or return "" if they are."""
        return ""

    @property
    def no_traversals(self) -> str:
        """Say why no split is shown by the decoder's pictures, where that is what others have."""
        return ""

    def check_counterfactuals(
        self, rows: Rows, examples: Sequence[Explanation]
    ) -> CounterfactualCheck | None:
        """Check the `examples`' counterfactuals against random changes of the same size."""
        if self.no_counterfactuals:
            return None
        changed = [each.counterfactual for each in examples if each.counterfactual]
        is_found = np.array([each.verified for each in changed])
        by_chance = np.zeros(len(changed), bool)
        if found := [each for each in changed if each.verified]:
            tried = self.random_changes(self.batch(rows.take(np.flatnonzero(is_found))), found)
            targets = [self.schema.classes.index(each.target) for each in found]
            by_chance[is_found] = self.predictor.decide(tried).labels == targets
        return counterfactual_check(is_found, by_chance)

    @property
    def shapes_of_one(self) -> list[tuple[int, ...]]:
        """Return the shapes that mark an array as one input. A lone channel may be left out."""
        shape = self.schema.shape
        return [shape, shape[:2]] if shape[2:] == (1,) else [shape]

    def as_source(self, data: object) -> tuple[object, bool]:
        """Return `data` in a form that sources take, and whether it was one input by itself."""
        if isinstance(data, Mapping | pd.Series):
            return pd.DataFrame([dict(data)]), True
        if isinstance(data, np.ndarray) and data.shape in self.shapes_of_one:
            return data[None], True
        return data, False

    def tell_of_unseen(self, rows: Rows) -> None:  # noqa: B027
        """Give notice of values that training never saw."""

    def records(self, rows: Rows) -> Sequence[Record]:
        """Return each input as it is shown."""
        return list(np.asarray(rows.inputs))

    def inputs_of(self, changed: Iterable[Counterfactual]) -> np.ndarray | pd.DataFrame:
        """Turn the counterfactuals' inputs back into rows, which undoes `records`."""
        return np.stack([each.input for each in changed])

    def random_changes(self, batch: Batch, found: Sequence[Counterfactual]) -> np.ndarray:
        """Return the tensor of the counterfactuals' controls: each change, moved elsewhere."""
        shape, random = self.schema.shape, np.random.default_rng(0)
        changes = flattened(self.schema.transform(self.inputs_of(found), quiet=True)) - batch.x
        shifts = (random.uniform(0.25, 0.75, (len(found), 2)) * shape[:2]).astype(int)
        pairs = zip(changes.reshape(-1, *shape), shifts, strict=True)
        return (batch.x + [np.roll(*pair, axis=(0, 1)).ravel() for pair in pairs]).clip(0, 1)

    @cached_property
    def tree(self) -> Tree:
        return self.predictor.tree.named(self.schema.classes)

    @property
    def generator(self) -> Generator:
        return generator_of(self.predictor, "decoder")

    @cached_property
    def main_leaves(self) -> np.ndarray:
        """Return each class's fullest leaf, or the root for a class that has none, (classes,)."""
        tree = self.tree
        leaves = np.zeros(tree.num_classes, int)
        for leaf in sorted(tree.leaves, key=lambda leaf: tree.counts[leaf].sum()):
            leaves[tree.label[leaf]] = leaf
        return leaves

    @property
    def class_codes(self) -> np.ndarray:
        return self.reference.node_codes[self.main_leaves]

    def rather_than(self, found: ExactReasons) -> np.ndarray | None:
        """Name the class that each row's exact reasons are against, where there is one."""
        return None if found.rivals is None else np.array(self.schema.classes, object)[found.rivals]

    def batch(self, rows: Rows, predicted: np.ndarray | None = None) -> Batch:
        return Batch(self.predictor, self.schema, rows, predicted)

    def slices(self, rows: Rows) -> list[slice]:
        """Cut the rows into slices that are each small enough for a batch."""
        step = int(np.clip(_CELLS_A_BATCH // math.prod(self.schema.shape), 8, 2048))
        return [slice(start, start + step) for start in range(0, len(rows), step)]

    def explain(
        self,
        rows: Rows,
        *,
        reasons: int = REASONS,
        targets: np.ndarray | None = None,
        limits: Limits = NO_LIMITS,
        counterfactuals: bool = True,
    ) -> Iterator[Explanation]:
        classes = self.schema.classes
        for place in self.slices(rows):
            batch = self.batch(some := rows.take(place))
            ranked, shown = self.reasons(batch, reasons), self.records(some)
            changed: Sequence[Counterfactual | None] = [None] * len(some)
            if counterfactuals:
                wanted = None if targets is None else targets[place]
                changed = self.counterfactuals(batch, wanted, limits)
            decided, novelty = batch.decided, self.novelty(batch)
            culprits, scores = self.culprits(batch, novelty), self._scores(decided)
            for i, probabilities in enumerate(decided.probabilities):
                leaf = int(decided.leaves[i])
                yield Explanation(
                    id=some.ids[i],
                    label=None if some.labels is None else some.labels[i],
                    prediction=classes[decided.labels[i]],
                    confidence=float(probabilities[decided.labels[i]]),
                    probabilities=dict(zip(classes, probabilities.tolist(), strict=True)),
                    novelty=None if novelty is None else float(novelty[i]),
                    unusual_column=culprits[i],
                    leaf=leaf,
                    leaf_name=self.tree.leaf_names[leaf],
                    path=tuple(
                        steps_of(
                            self.tree, self.reference, decided, i, has_maps=bool(ranked.places)
                        )
                    ),
                    reasons=ranked.of_row(i, self.schema.wordings),
                    counterfactual=(way := changed[i]),
                    alternatives=way.alternatives if way and limits.alternatives else None,
                    input=shown[i],
                    heat_map=None if ranked.heat_maps is None else ranked.heat_maps[i],
                    photo_regions=None if ranked.photo_regions is None else ranked.photo_regions[i],
                    places=None if ranked.places is None else ranked.places[i],
                    rather_than=None if ranked.rather_than is None else ranked.rather_than[i],
                    score=scores[i],
                )

    def _scores(self, decided: Decisions) -> Sequence[int | None]:
        scale = scale_of(self.predictor)
        return scale.score(decided.values[:, 0]).tolist() if scale else [None] * len(decided.values)

    def novelty(self, batch: Batch) -> np.ndarray | None:
        if (scale := self.reference.novelty) is None:
            return None
        return scale.of(self.predictor, self.schema, batch.x, batch.decided, batch.rows.inputs)

    def culprits(self, batch: Batch, novelty: np.ndarray | None) -> np.ndarray:
        if novelty is None or self.reference.novelty is None:
            return np.full(len(batch.rows), None)
        return self.reference.novelty.culprits(batch.x, novelty)

    def counterfactuals(
        self, batch: Batch, targets: np.ndarray | None, limits: Limits = NO_LIMITS
    ) -> list[Counterfactual]:
        """Return a counterfactual for each row.

        Whatever a search proposes is classified afresh, in the very form that is shown.
        """
        targets = self.default_targets(batch) if targets is None else targets
        novelty = self.reference.novelty
        none_found, why = False if novelty and novelty.ties else None, self.no_counterfactuals
        results = [
            Counterfactual(
                target=self.schema.classes[target], plausible=none_found, not_offered=why
            )
            for target in targets
        ]
        proposed = self.propose(batch, targets, limits)
        ways = [(i, way) for i, each in proposed.items() for way in (each, *each.alternatives)]
        for (i, _), way in zip(ways, self._verified([way for _, way in ways]), strict=True):
            if way and results[i].verified:
                results[i] = replace(results[i], alternatives=(*results[i].alternatives, way))
            elif way:
                results[i] = way
        return results

    def _verified(self, ways: list[Counterfactual]) -> Iterator[Counterfactual | None]:
        if not ways:
            return
        inputs, scale = self.inputs_of(ways), self.reference.novelty
        x = self.schema.transform(inputs, quiet=True)
        afresh, novelties = self.predictor.decide(x), [None] * len(ways)
        if scale and scale.ties:
            novelties = scale.of(self.predictor, self.schema, x, afresh, inputs).tolist()
        answers = afresh.labels, afresh.confidence.tolist(), novelties, self._scores(afresh)
        for way, label, sure, novelty, score in zip(ways, *answers, strict=True):
            plausible = None if novelty is None else novelty <= UNUSUAL
            # A row that has its class already stays as it is, however odd.
            holds = self.schema.classes[label] == way.target and (
                plausible is not False or not way.changes
            )
            found = replace(way, confidence=sure, novelty=novelty, plausible=plausible, score=score)
            yield replace(found, verified=True, alternatives=()) if holds else None

    def default_targets(self, batch: Batch) -> np.ndarray:
        """Choose each row's target: a mistake's true class, and otherwise the runner-up."""
        targets = self.runners_up(batch)
        if batch.rows.labels is None or self.schema.clusters:
            return targets
        truth = self.schema.encode_labels(batch.rows.labels)
        is_wrong = (truth >= 0) & (truth != batch.labels) & (self.main_leaves[truth] > 0)
        return np.where(is_wrong, truth, targets)

    def runners_up(self, batch: Batch) -> np.ndarray:
        """Return each row's next likeliest class.

        With a card for each class, this is the class that the reasons are against.
        """
        decided = batch.decided
        if (cards := self.predictor.scorecards) and cards.comparison.is_by_class:
            return runners_up(cards.totals(batch.x), decided.labels)
        logits = decided.logits.copy()
        logits[:, self.main_leaves == 0] = -1e30  # No input can reach a class with no leaf.
        logits[np.arange(len(logits)), decided.labels] = -np.inf
        return logits.argmax(axis=1)

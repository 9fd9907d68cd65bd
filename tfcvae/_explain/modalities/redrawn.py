"""Explain images by redrawing them with the decoder's second stage, under an outside judge."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np
from scipy.special import logit

from tfcvae._data import Rows, Schema
from tfcvae._explain.checks.verdicts import (
    CounterfactualCheck,
    SplitCheck,
    judged_check,
    split_check_of,
)
from tfcvae._explain.counterfactuals.limits import NO_LIMITS, Limits
from tfcvae._explain.counterfactuals.redrawing import Opinions, RedrawingSearch, Task
from tfcvae._explain.examples.images import ExampleImages
from tfcvae._explain.explainer import Batch
from tfcvae._explain.modalities.images import ImageExplainer
from tfcvae._explain.reference import Reference, arrivals, children
from tfcvae._explain.results import Counterfactual, Explanation, Traversal
from tfcvae._explain.splits.traversal import side_means, traversal_of
from tfcvae._model.predictor import Decisions, Predictor
from tfcvae._model.redrawing import Redrawer, node_shares

DRAWN_SPLITS = 15  # Only this many splits, from the root down, are redrawn for checks and pages.
_LEAST_LEAD = logit(0.7)  # An edit must give its class these log odds against the next,
_LEAST_SIGMAS = 0.5  # or pass its split by this many of the posterior's standard deviations.
# It is beyond doubt at this many times that lead, and with this probability from the judge.
_SURE_LEAD, _SURE_JUDGE = 2.5, 0.8
# A traversal goes this share of the way to the other side's mean if it can, so that it shows much.
_DEPTH = 0.85
_TRIAL_ROWS, _CANDIDATES = 20, 512
# A judge that agrees with the model on fewer real images than this would accept any blur.
_LEAST_AGREEMENT = 0.7
_CHECKED_IN_ALL, _CHECKED_A_SPLIT = 60, (8, 24)
_STARTS = 2  # A traversal tries this many images.
_UNTRAINED = (
    "No counterfactual or traversal is offered: the decoder's second stage, which redraws images, "
    "was skipped. Train without --draw-steps 0, or in Python call fit_drawing."
)
_FAILED = (
    "The decoder can't draw these images, as far as an independent network can tell. So real ones "
    "are shown in place of counterfactuals and traversals. More --draw-steps may help."
)
_UNREAL = "The only changes that do don't look like real images, so none is shown."
_REJECTED = "An independent network disagrees with each change that does, so none is shown."


class RedrawingExplainer(ImageExplainer):
    judged_weak_below = 0.6  # the share of a split's edits with which the judge must agree
    splits_method = (
        "The real images that change side when the decoder redraws them across a split, against "
        "the same redrawing toward their own side. A network that was trained apart must agree too."
    )

    @classmethod
    def completed(
        cls,
        reference: Reference,
        predictor: Predictor,
        schema: Schema,
        train: Rows,
        validation: Rows | None,
    ) -> Reference:
        """Keep some real images, and have the judge try the decoder on held-out rows."""
        explainer, random = cls(predictor, schema, reference), np.random.default_rng(0)
        some = explainer.batch(train.take(random.permutation(len(train))[:_CANDIDATES]))
        labels = some.labels if train.labels is None else schema.encode_labels(some.rows.labels)
        odds = some.decided.log_odds(labels)
        reference = replace(
            reference,
            example_images=ExampleImages.among(explainer.pixels(some), labels, odds),
            draws=explainer.generator.redrawer is not None,
        )
        if not (reference.draws and reference.judge):
            return reference
        rows = validation if validation and len(validation) >= _TRIAL_ROWS else train
        tried = explainer.batch(rows.take(random.permutation(len(rows))[:_TRIAL_ROWS]))
        targets = explainer.runners_up(tried)
        accepted = explainer._to_classes(tried, targets).is_accepted
        trial = np.stack([accepted, explainer._judged(tried) == targets])
        real = explainer.batch(rows.take(random.permutation(len(rows))[:_CANDIDATES]))
        can_judge = np.mean(explainer._judged(real) == real.labels) >= _LEAST_AGREEMENT
        return replace(reference, draws=bool(can_judge and accepted.mean() >= 0.5), trial=trial)

    @property
    def redrawer(self) -> Redrawer:
        assert self.generator.redrawer is not None
        return self.generator.redrawer

    @cached_property
    def shares(self) -> np.ndarray:
        return node_shares(self.tree)

    @property
    def no_counterfactuals(self) -> str:
        return "" if self.draws else _FAILED if self.generator.redrawer else _UNTRAINED

    def pixels(self, batch: Batch) -> np.ndarray:
        return np.round(255 * batch.x.clip(0, 1)).astype(np.uint8).reshape(-1, *self.schema.shape)

    def counterfactuals(
        self, batch: Batch, targets: np.ndarray | None, limits: Limits = NO_LIMITS
    ) -> list[Counterfactual]:
        """The search classifies each edit in the very form that is shown."""
        targets = self.default_targets(batch) if targets is None else targets
        names = [self.schema.classes[target] for target in targets]
        if why := self.no_counterfactuals:
            return [Counterfactual(target=name, not_offered=why) for name in names]
        images, found = self.pixels(batch), []
        moves = np.flatnonzero(targets != batch.labels)
        search = self._to_classes(self.batch(batch.rows.take(moves)), targets[moves], images[moves])
        images[moves] = search.images
        confidences = self.predictor.decide(images).confidence.tolist()
        distances = np.linalg.norm(images.reshape(batch.x.shape) / 255 - batch.x, axis=1).tolist()
        for row, name in enumerate(names):
            plain, at = Counterfactual(target=name, is_accepted=True), np.flatnonzero(moves == row)
            if len(at):
                plain = replace(plain, is_accepted=bool(search.is_accepted[at[0]]))
            if len(at) and not search.is_found[at[0]]:
                why = _REJECTED if search.has_edit[at[0]] else _UNREAL
                found.append(replace(plain, withheld=why * bool(search.has_arrived[at[0]])))
                continue
            edit = {
                "confidence": confidences[row],
                "distance": distances[row],
                "input": images[row],
            }
            found.append(replace(plain, verified=True, **edit))
        return found

    def _to_classes(
        self, batch: Batch, targets: np.ndarray, images: np.ndarray | None = None
    ) -> RedrawingSearch:
        def progress(decided: Decisions, rows: np.ndarray) -> np.ndarray:
            leads = {label: decided.leads(label) for label in set(targets[rows].tolist())}
            return np.array([leads[to][i] for i, to in enumerate(targets[rows])]) / _LEAST_LEAD

        images = self.pixels(batch) if images is None else images
        return self._search(images, self.main_leaves[targets], 0, progress)

    def across(self, split: int, images: np.ndarray, depth: float = 0) -> RedrawingSearch:
        """Search for edits that take each image across a split, and `depth` of the way on.

        That way leads from the threshold to the other side's mean.
        """
        dim, threshold = self.tree.dim[split], self.tree.routing[split]
        went_left = self.predictor.decide(images).values[:, dim] <= threshold
        ways = np.abs(side_means(self, split)[went_left.astype(int)] - threshold)

        def progress(decided: Decisions, rows: np.ndarray) -> np.ndarray:
            beyond = (decided.values[:, dim] - threshold) * np.where(went_left[rows], 1, -1)
            spreads = np.array([decided.spread_of(i, dim) for i in range(len(rows))])
            return beyond / np.maximum(_LEAST_SIGMAS * spreads, depth * ways[rows])

        left, right = children(self.tree, split)
        return self._search(images, np.where(went_left, right, left), split, progress)

    def _search(
        self,
        images: np.ndarray,
        targets: np.ndarray,
        parent: int,
        progress: Callable[[Decisions, np.ndarray], np.ndarray],
    ) -> RedrawingSearch:
        """`targets` are nodes below `parent`, and a draft arrives where its `progress` reaches 1.

        With no judge, every edit has its agreement.
        """
        wanted, judge = self.shares[targets], self.reference.judge

        def opinions(drafts: np.ndarray, rows: np.ndarray) -> Opinions:
            decided, is_wanted = self.predictor.decide(drafts), wanted[rows] > 0
            chances = judge.probabilities(drafts) if judge else wanted[rows]
            chances = (chances + 1e-30) * (self.shares[parent] > 0)
            judged = (chances * is_wanted).sum(axis=1) / chances.sum(axis=1)
            return Opinions(
                arrives=(gone := progress(decided, rows)) >= 1,
                labels=np.where(is_wanted, decided.logits, -np.inf).argmax(axis=1),
                agrees=is_wanted[np.arange(len(rows)), chances.argmax(axis=1)],
                is_beyond_doubt=(gone >= _SURE_LEAD) & (judged >= _SURE_JUDGE),
            )

        own = self.predictor.decide(images).leaves if len(images) else targets
        parents = self.shares[np.full(len(images), parent)]
        return RedrawingSearch(
            Task(self.redrawer, images, self.shares[own], wanted, parents, opinions)
        )

    def _judged(self, batch: Batch, split: int = 0) -> np.ndarray:
        """Return the judge's choice for each image, among the classes below a split."""
        assert self.reference.judge is not None
        chances = self.reference.judge.probabilities(batch.x) + 1e-30
        return (chances * (self.shares[split] > 0)).argmax(axis=1)

    def check_counterfactuals(
        self, rows: Rows, examples: Sequence[Explanation]
    ) -> CounterfactualCheck | None:
        if not self.draws:
            trial = self.reference.trial
            return None if trial is None else judged_check(*trial, failure=_FAILED)
        changed = [each.counterfactual for each in examples if each.counterfactual]
        accepted = np.array([each.is_accepted for each in changed])
        if self.reference.judge is None:
            return judged_check(accepted, None)
        targets = [self.schema.class_index(each.target) for each in changed]
        return judged_check(accepted, self._judged(self.batch(rows)) == targets)

    def check_splits(self, batch: Batch, splits: list[int], most: int) -> list[SplitCheck]:
        splits, arrives = (
            splits[: DRAWN_SPLITS * self.draws],
            arrivals(self.tree, batch.decided.values),
        )
        count = int(np.clip(_CHECKED_IN_ALL // max(1, len(splits)), *_CHECKED_A_SPLIT))
        chosen = {split: np.flatnonzero(arrives[split])[:count] for split in splits}
        return [
            self._check_split(split, self.batch(batch.rows.take(rows)))
            for split, rows in chosen.items()
            if len(rows)
        ]

    def _check_split(self, split: int, batch: Batch) -> SplitCheck:
        tree, search = self.tree, self.across(split, images := self.pixels(batch))
        went_left = batch.decided.values[:, tree.dim[split]] <= tree.routing[split]
        stay = replace(search.task, target=self.shares[np.where(went_left, *children(tree, split))])
        for attempt in np.unique(search.attempts).tolist():
            rows = np.flatnonzero(search.attempts == attempt)
            images = images.copy()
            images[rows] = stay.drawn(rows, attempt, 1.0)
        goes_left = self.predictor.decide(images).values[:, tree.dim[split]] <= tree.routing[split]
        check = split_check_of(split, search.has_edit, goes_left != went_left, self.weak_below)
        if self.reference.judge is None:
            return replace(check, own_verdict=check.unconfirmed)
        at_once = search.task.target[np.arange(len(images)), self._judged(batch, split)] > 0
        second = split_check_of(split, search.is_accepted, at_once, self.judged_weak_below)
        return replace(check, second=second)

    def starts(self, classes: np.ndarray | int) -> np.ndarray:
        """Return real images of some classes. Where none is kept, the decoder draws some."""
        if (kept := self.reference.example_images) and len(images := kept.of(classes)):
            return np.random.default_rng(0).permutation(images)
        return self.samples(np.resize(classes, _STARTS))

    def samples(self, labels: np.ndarray) -> np.ndarray:
        return self.redrawer.samples(self.shares[self.main_leaves[labels]])

    def traversal(self, split: int, starts: np.ndarray, steps: int) -> Traversal | None:
        """Redraw the first image that can be taken across. The frames run from left to right."""
        for depth, image in product((_DEPTH, 0), starts[:_STARTS]):
            search = self.across(split, image[None], depth)
            if search.is_found[0]:
                frames = search.frames(0, steps)
                values = self.predictor.decide(frames).values[:, self.tree.dim[split]]
                order = slice(None, None, 1 if values[0] < values[-1] else -1)
                return traversal_of(self, split, values[order], frames[order] / np.float32(255))
        return None

"""Everything that a classifier's page and figures show, worked out once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._data import Rows
from tfcvae._explain import checks
from tfcvae._explain.explainer import Explainer
from tfcvae._explain.patches import check_patch_maps
from tfcvae._explain.portraits import Portrait, portraits
from tfcvae._explain.reference import arrivals, children, sample_of
from tfcvae._explain.results import Explanation
from tfcvae._explain.subject import Subject
from tfcvae._explain.traversal import STEPS, carried, class_samples
from tfcvae._report import pictures
from tfcvae._runs.novelty import UNUSUAL

# Every `train` pays for the page, so its checks take a sample, and less of one for large inputs.
_SAMPLE, _ROWS_A_CHECK, _EXAMPLES, _MISTAKES = 2000, 200, 16, 8
_FULL_EFFORT_PIXELS, _FULL_EFFORT_FEATURES = 32 * 32, 4096
_SPLITS, _FILMS, _REAL, _SAMPLES = 127, 120, 8, 10
_PAINTED = 32  # Each such image takes three more passes through a backbone.


@dataclass(frozen=True)
class Film:
    """A traversal's frames. `start` is "split", "class", "means" or "input"."""

    start: str
    caption: str
    frames: np.ndarray


@dataclass(frozen=True)
class Lineup:
    """Real images that reach a split, in the order of its dimension. `left` of them go left."""

    images: np.ndarray
    values: np.ndarray
    left: int


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What rows show. It is empty where there are none."""

    rows: int = 0
    confusion: np.ndarray | None = None
    calibration: checks.Calibration | None = None
    unusual: float | None = None
    examples: list[Explanation] = field(default_factory=list)
    mistakes: list[Explanation] = field(default_factory=list)
    splits: dict[int, checks.SplitCheck] = field(default_factory=dict)
    reasons: checks.ReasonCheck | None = None
    real: dict[int, np.ndarray] = field(default_factory=dict)  # by node: images that arrive
    real_codes: dict[int, np.ndarray] = field(default_factory=dict)
    portraits: list[Portrait] = field(default_factory=list)
    lineups: dict[int, Lineup] = field(default_factory=dict)  # by split, where nothing is drawn


@dataclass(frozen=True, kw_only=True)
class Findings:
    subject: Subject
    record: Mapping[str, Any]
    history: pd.DataFrame
    splits: list[int]  # those shown in full
    evidence: Evidence
    films: dict[int, list[Film]]
    samples: np.ndarray | None

    @cached_property
    def cards(self) -> dict[int, np.ndarray]:
        """The three pictures that stand for a split in the tree: left, what parts them, right."""
        cards = {split: pictures.summary(films[0].frames) for split, films in self.films.items()}
        for split, lineup in self.evidence.lineups.items():
            left, right = pictures.unit(lineup.images[[0, -1]])
            cards[split] = np.stack([left, np.ones_like(left), right])
        return cards

    @property
    def confusion(self) -> np.ndarray:
        """Of the rows shown, or where they have no labels, of the run's own test rows."""
        own = self.evidence.confusion
        return np.array(self.record["scores"]["confusion"]) if own is None else own


def find(
    subject: Subject, record: Mapping[str, Any], history: pd.DataFrame, rows: Rows | None
) -> Findings:
    tree, draws = subject.tree, subject.schema.has_pixels
    splits = sorted(tree.splits.tolist(), key=lambda split: len(tree.path(split)))[:_SPLITS]
    evidence = _evidence(subject, rows, splits) if rows else Evidence()
    shows_samples = draws and tree.num_classes <= _SPLITS
    return Findings(
        subject=subject,
        record=record,
        history=history.drop(columns=["accuracy"] * subject.schema.clusters),
        splits=splits,
        evidence=evidence,
        films=_films(subject, splits, evidence) if draws and splits else {},
        samples=class_samples(subject, _SAMPLES) if shows_samples else None,
    )


def _evidence(subject: Subject, rows: Rows, splits: list[int]) -> Evidence:
    explainer, schema = Explainer(subject), subject.schema
    affordable = _FULL_EFFORT_PIXELS if explainer.sees_images else _FULL_EFFORT_FEATURES
    effort = min(1.0, affordable / math.prod(schema.shape))
    answers = explainer.answers(rows.inputs)
    truth = np.full(len(rows), -1) if rows.labels is None else schema.encode_labels(rows.labels)
    confidence, known = answers.probabilities.max(axis=1), truth >= 0
    wrong = np.flatnonzero(known & (answers.labels != truth))
    worst = wrong[np.argsort(-confidence[wrong], kind="stable")[:_MISTAKES]]
    varied = _varied(
        subject.tree.apply(answers.mean), worst, max(4, round(_EXAMPLES * effort**0.25))
    )
    shown = rows.take(np.r_[varied, worst])
    explained = list(explainer.explain(shown, counterfactuals=not schema.backbone))
    sample = sample_of(
        rows, schema, _SAMPLE if schema.backbone else max(200, round(_SAMPLE * effort))
    )
    sample = sample.take(np.random.default_rng(0).permutation(len(sample)))
    scored: dict[str, Any] = {}
    if known.any():
        scored["confusion"] = np.zeros((len(schema.classes),) * 2, int)
        np.add.at(scored["confusion"], (truth[known], answers.labels[known]), 1)
        is_right = (answers.labels == truth)[known]
        scored["calibration"] = checks.calibration(confidence[known], is_right)
    return Evidence(
        rows=len(rows),
        examples=explained[: len(varied)],
        mistakes=explained[len(varied) :],
        **scored,
        **_checked(explainer, sample, splits, max(40, round(_ROWS_A_CHECK * effort))),
    )


def _varied(leaves: np.ndarray, besides: np.ndarray, count: int) -> np.ndarray:
    """Rows taken from each leaf in turn, by chance and not for their looks."""
    order = np.random.default_rng(0).permutation(len(leaves))
    order = order[~np.isin(order, besides)]
    reached = pd.Series(leaves[order])
    chosen = order[np.argsort(reached.groupby(reached).cumcount(), kind="stable")[:count]]
    return chosen[np.argsort(leaves[chosen], kind="stable")]


def _checked(explainer: Explainer, sample: Rows, splits: list[int], most: int) -> dict[str, Any]:
    subject, answers = explainer.subject, explainer.answers(sample.inputs)
    novelty, few = explainer.novelty(sample, answers.mean), slice(most // 2)
    found: dict[str, Any] = {"unusual": None if novelty is None else np.mean(novelty > UNUSUAL)}
    found["portraits"] = portraits(subject, sample, answers.mean)
    if subject.schema.backbone:
        images, labels = sample.inputs[:], answers.labels
        found["reasons"] = check_patch_maps(subject, images[:_PAINTED], labels[:_PAINTED])
        return {**found, "lineups": _lineups(subject, images, answers.mean, splits)}
    if explainer.sees_images:
        x = subject.tensor(sample)
        by_split = checks.check_pictures(subject, answers.mean, splits, most)
        found["reasons"] = checks.check_heat_maps(subject, x[few], answers.labels[few])
        arriving = [np.flatnonzero(rows)[:_REAL] for rows in arrivals(subject.tree, answers.mean)]
        images = x.reshape(-1, *subject.schema.shape)
        found["real"] = {node: images[rows] for node, rows in enumerate(arriving) if len(rows)}
        found["real_codes"] = {node: answers.mean[arriving[node][0]] for node in found["real"]}
    else:
        x = explainer.editor.opened(sample)
        by_split = checks.check_contrasts(explainer.editor, x, answers.mean, splits, most)
        found["reasons"] = checks.check_reasons(explainer.editor, x[few], answers.labels[few])
    return {**found, "splits": {check.split: check for check in by_split}}


def _lineups(
    subject: Subject, images: np.ndarray, codes: np.ndarray, splits: list[int]
) -> dict[int, Lineup]:
    tree, arrives, lineups = subject.tree, arrivals(subject.tree, codes), {}
    for split in splits:
        values, sides = codes[:, tree.dim[split]], []
        order = np.argsort(values)
        for side in children(tree, split):
            rows = order[arrives[side, order]]
            count = min(_REAL, len(rows))
            sides.append(rows[((np.arange(count) + 0.5) * len(rows) / max(count, 1)).astype(int)])
        if all(map(len, sides)):
            rows = np.concatenate(sides)
            lineups[split] = Lineup(images[rows], values[rows], len(sides[0]))
    return lineups


def _films(subject: Subject, splits: list[int], evidence: Evidence) -> dict[int, list[Film]]:
    most = max(1, _FILMS // len(splits))
    starts = [
        (split, *each) for split in splits for each in _starts(subject, split, evidence)[:most]
    ]
    codes = np.concatenate([carried(subject, split, code) for split, *_, code in starts])
    decoded = subject.predictor.decode(codes).reshape(-1, STEPS, *subject.schema.shape)
    films: dict[int, list[Film]] = {split: [] for split in splits}
    for (split, start, caption, _), frames in zip(starts, decoded, strict=True):
        films[split].append(Film(start, caption, frames))
    return films


def _starts(subject: Subject, split: int, evidence: Evidence) -> list[tuple[str, str, np.ndarray]]:
    """Where a split's traversals begin, the most telling first."""
    tree, codes = subject.tree, subject.class_codes
    sides = children(tree, split)
    labels = tree.classes_below(split)
    labels = labels[np.argsort(-tree.counts[split, labels], kind="stable")]
    of_classes = [("class", f"the mean of {tree.class_names[i]}", codes[i]) for i in labels]
    of_inputs = [
        ("input", f"the first real input of the {name} side", evidence.real_codes[side])
        for name, side in zip(("left", "right"), sides, strict=True)
        if side in evidence.real_codes
    ]
    here = ("split", "the mean at this split", subject.reference.node_codes[split])
    means = ("means", "the mean of all class means", codes.mean(axis=0))
    return [here, *of_classes[:1], *of_inputs[:1], means, *of_inputs[1:], *of_classes[1:]]

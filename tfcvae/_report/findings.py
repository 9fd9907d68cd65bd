"""Everything that a classifier's page and figures show, worked out once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tfcvae._data import Rows
from tfcvae._explain import checks
from tfcvae._explain.explainer import Answers, Explainer
from tfcvae._explain.reference import arrivals, children, sample_of
from tfcvae._explain.results import Explanation
from tfcvae._explain.subject import Subject
from tfcvae._explain.traversal import STEPS, carried, class_samples
from tfcvae._runs.novelty import UNUSUAL

# Every `train` pays for the page, so its checks take a sample, and less of one for large inputs.
_SAMPLE, _ROWS_A_CHECK, _EXAMPLES, _MISTAKES = 2000, 200, 16, 8
_FULL_EFFORT_PIXELS, _FULL_EFFORT_FEATURES = 32 * 32, 4096
_SPLITS, _FILMS, _REAL, _SAMPLES = 127, 120, 8, 10


@dataclass(frozen=True)
class Film:
    """A traversal's frames. `start` is "split", "class", "means" or "input"."""

    start: str
    caption: str
    frames: np.ndarray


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


@dataclass(frozen=True, kw_only=True)
class Findings:
    subject: Subject
    record: Mapping[str, Any]
    history: pd.DataFrame
    splits: list[int]  # those shown in full
    evidence: Evidence
    films: dict[int, list[Film]]
    samples: np.ndarray | None

    @property
    def confusion(self) -> np.ndarray:
        """Of the rows shown, or where they have no labels, of the run's own test rows."""
        own = self.evidence.confusion
        return np.array(self.record["scores"]["confusion"]) if own is None else own


def find(
    subject: Subject, record: Mapping[str, Any], history: pd.DataFrame, rows: Rows | None
) -> Findings:
    tree, sees_images = subject.tree, subject.schema.kind == "images"
    splits = sorted(tree.splits.tolist(), key=lambda split: len(tree.path(split)))[:_SPLITS]
    evidence = _evidence(subject, rows, splits) if rows else Evidence()
    shows_samples = sees_images and tree.num_classes <= _SPLITS
    return Findings(
        subject=subject,
        record=record,
        history=history,
        splits=splits,
        evidence=evidence,
        films=_films(subject, splits, evidence) if sees_images and splits else {},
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
    varied = _varied(answers, worst, max(4, round(_EXAMPLES * effort**0.25)))
    explained = list(explainer.explain(rows.take(np.r_[varied, worst])))
    sample = sample_of(rows, schema, max(200, round(_SAMPLE * effort)))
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


def _varied(answers: Answers, besides: np.ndarray, count: int) -> np.ndarray:
    """Rows taken from each predicted class in turn, by chance and not for their looks."""
    order = np.random.default_rng(0).permutation(len(answers.mean))
    order = order[~np.isin(order, besides)]
    labels = pd.Series(answers.labels[order])
    chosen = order[np.argsort(labels.groupby(labels).cumcount(), kind="stable")[:count]]
    return chosen[np.argsort(answers.labels[chosen], kind="stable")]


def _checked(explainer: Explainer, sample: Rows, splits: list[int], most: int) -> dict[str, Any]:
    subject, answers = explainer.subject, explainer.answers(sample.inputs)
    novelty, few = explainer.novelty(sample), slice(most // 2)
    found: dict[str, Any] = {"unusual": None if novelty is None else np.mean(novelty > UNUSUAL)}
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


def _films(subject: Subject, splits: list[int], evidence: Evidence) -> dict[int, list[Film]]:
    most = max(1, _FILMS // len(splits))
    starts = [
        (split, *each) for split in splits for each in _starts(subject, split, evidence)[:most]
    ]
    codes = np.concatenate([carried(subject, split, code) for split, *_, code in starts])
    decoded = subject.probe.decode(codes).reshape(-1, STEPS, *subject.schema.shape)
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

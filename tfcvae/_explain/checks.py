"""Measure whether what is shown is true. Each check has a control that it should beat."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tfcvae._explain.editing import Editor
from tfcvae._explain.reasons import heat_maps, weigh
from tfcvae._explain.reference import arrivals, children
from tfcvae._explain.results import Contrast
from tfcvae._explain.subject import Subject
from tfcvae._explain.traversal import side_means

TOP = 3  # reasons that are reset
HOTTEST = 0.05  # the share of an image's pixels that is reset
# A decoder can redraw a whole image, while a few columns seldom hold all that a split uses.
WEAK_PICTURE, WEAK_COLUMNS = 0.75, 0.5
_BINS = 15


@dataclass(frozen=True, kw_only=True)
class SplitCheck:
    """The share of `rows` that change side under the move that is shown, and under its control."""

    split: int
    rows: int
    moved: float
    control: float | None
    is_weak: bool


@dataclass(frozen=True, kw_only=True)
class ReasonCheck:
    """The mean fall in the predicted class's probability, by what was reset."""

    rows: int
    top: float
    random: float


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The bins of confidence that have rows, and the expected calibration error."""

    confidence: np.ndarray
    accuracy: np.ndarray
    rows: np.ndarray
    error: float


def calibration(confidence: np.ndarray, is_right: np.ndarray) -> Calibration:
    """Over 15 bins of equal width, for the predicted class."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    rows = np.bincount(bins)
    claimed, met = (np.bincount(bins, each)[rows > 0] for each in (confidence, is_right))
    error, rows = float(np.abs(claimed - met).sum() / len(bins)), rows[rows > 0]
    return Calibration(confidence=claimed / rows, accuracy=met / rows, rows=rows, error=error)


def check_pictures(
    subject: Subject, codes: np.ndarray, splits: list[int], most: int
) -> list[SplitCheck]:
    """Move only a split's dimension to the other side's mean, decode, and encode again.

    The control moves each code as far, in a random direction among the untested dimensions.
    """
    tree, random = subject.tree, np.random.default_rng(0)
    untested = ~np.isin(np.arange(codes.shape[1]), tree.dims_used)
    arrives, trials = arrivals(tree, codes), {}
    for split in splits:
        own, dim = codes[arrives[split]][:most], tree.dim[split]
        goes_left = own[:, dim] <= tree.threshold[split]
        moved = own.copy()
        moved[:, dim] = side_means(subject, split)[goes_left.astype(int)]
        direction = random.standard_normal(own.shape) * untested
        direction /= np.linalg.norm(direction, axis=1, keepdims=True) + 1e-12
        control = own + np.abs(moved - own)[:, [dim]] * direction
        if len(own):
            trials[split] = goes_left, np.r_[moved, control] if untested.any() else moved
    decoded = {split: subject.predictor.decode(tried) for split, (_, tried) in trials.items()}
    return [
        _outcome(subject, split, goes_left, decoded[split], WEAK_PICTURE)
        for split, (goes_left, _) in trials.items()
    ]


def check_contrasts(
    editor: Editor, x: np.ndarray, codes: np.ndarray, splits: list[int], most: int
) -> list[SplitCheck]:
    """Give each row the listed columns of a row on the other side, and that side's listed words.

    The control copies as many other columns, if there are so many, and adds as many other
    words. `x` is opened.
    """
    subject, random, checks = editor.subject, np.random.default_rng(0), []
    arrives = arrivals(subject.tree, codes)
    for split in splits:
        left, right = (np.flatnonzero(arrives[side]) for side in children(subject.tree, split))
        if not (len(left) and len(right) and subject.reference.contrasts[split]):
            continue
        rows = np.flatnonzero(arrives[split])[:most]
        goes_left = np.isin(rows, left)
        donors = np.where(goes_left, *(random.choice(side, len(rows)) for side in (right, left)))
        tried = _swapped(editor, subject.reference.contrasts[split], x[rows], x[donors], goes_left)
        checks.append(_outcome(subject, split, goes_left, editor.finished(tried), WEAK_COLUMNS))
    return checks


def _swapped(
    editor: Editor,
    contrasts: tuple[Contrast, ...],
    own: np.ndarray,
    donors: np.ndarray,
    goes_left: np.ndarray,
) -> np.ndarray:
    random, moved, control = np.random.default_rng(0), own.copy(), own.copy()
    features = np.searchsorted(editor.starts, [c.position for c in contrasts], side="right") - 1
    columns = features[~editor.is_word[features]]
    for feature in columns:
        moved[:, editor.span(feature)] = donors[:, editor.span(feature)]
    others = np.setdiff1d(np.flatnonzero(~editor.is_word), columns)
    for row, donor in zip(control, donors, strict=True):
        for feature in random.choice(others, min(len(columns), len(others)), replace=False):
            row[editor.span(feature)] = donor[editor.span(feature)]
    words = editor.starts[editor.is_word]
    for feature, contrast in zip(features, contrasts, strict=True):
        if editor.is_word[feature]:
            gains = np.flatnonzero(goes_left == (contrast.effect > 0))
            moved[:, contrast.position] = 0
            moved[gains, contrast.position] = editor.idf(feature)
            control[gains, random.choice(words, len(gains))] = editor.idf(feature)
    return np.r_[moved, control] if len(others) >= len(columns) else moved


def _outcome(
    subject: Subject, split: int, went_left: np.ndarray, tried: np.ndarray, weak_below: float
) -> SplitCheck:
    """`tried` holds the moved rows, and then their controls if there are any."""
    tree, (codes, _) = subject.tree, subject.predictor.encode(tried)
    goes_left = codes[:, tree.dim[split]] <= tree.threshold[split]
    moved, *control = (goes_left.reshape(-1, len(went_left)) != went_left).mean(axis=1).tolist()
    return SplitCheck(
        split=split,
        rows=len(went_left),
        moved=moved,
        control=control[0] if control else None,
        is_weak=moved < weak_below,
    )


def check_reasons(editor: Editor, x: np.ndarray, labels: np.ndarray) -> ReasonCheck:
    """Reset each opened row's top reasons together, or as many of its features at random."""
    random, top, control = np.random.default_rng(0), x.copy(), x.copy()
    for index, weighed in enumerate(weigh(editor, x, labels, TOP)):
        by_chance = random.permutation(editor.held_by(x[index]))
        for row, features in ((top[index], weighed.features), (control[index], by_chance)):
            for feature in features[:TOP]:
                options = editor.resets(feature)
                row[editor.span(feature)] = random.choice(options.encoded, p=options.weights)
    return falls(editor.subject, editor.finished(np.r_[x, top, control]), labels)


def check_heat_maps(subject: Subject, x: np.ndarray, labels: np.ndarray) -> ReasonCheck:
    """Set each image's hottest pixels to the mean image's, or as many pixels at random."""
    heat = heat_maps(subject, x, labels).reshape(len(x), -1)
    rank = np.argsort(np.argsort(-heat, axis=1), axis=1)
    is_hot = rank < max(TOP, HOTTEST * heat.shape[1])
    masks = (is_hot, np.random.default_rng(0).permuted(is_hot, axis=1))
    channels, mean = subject.schema.shape[2], subject.reference.mean_input
    reset = [np.where(np.repeat(mask, channels, axis=1), mean, x) for mask in masks]
    return falls(subject, np.concatenate([x, *reset]), labels)


def falls(subject: Subject, tried: np.ndarray, labels: np.ndarray) -> ReasonCheck:
    """`tried` holds the rows, then those with their top reasons reset, then the controls."""
    odds, _ = subject.predictor.log_odds(tried, np.tile(labels, 3))
    before, top, random = expit(odds.astype(float)).reshape(3, -1).mean(axis=1).tolist()
    return ReasonCheck(rows=len(labels), top=before - top, random=before - random)

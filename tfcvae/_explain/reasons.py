"""Why this class: what the encoder's answer loses when a part of the input is reset."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from tfcvae._data import Rows
from tfcvae._explain.editing import Editor, records
from tfcvae._explain.results import Reason
from tfcvae._explain.subject import Subject

# A row with more features has only this many measured: those that its gradient points to.
MEASURED = 32
_CELLS_A_CALL = 2**21
_LEAST_DOUBT = 1e-4
_PATH_POINTS = 16
NINTHS = (
    *("top left", "top", "top right", "left", "centre", "right"),
    *("bottom left", "bottom", "bottom right"),
)


@dataclass(frozen=True)
class Weighed:
    """Some features of one row, heaviest first."""

    features: np.ndarray
    weights: np.ndarray
    odds_without: np.ndarray


def row_reasons(
    editor: Editor, rows: Rows, labels: np.ndarray, count: int
) -> list[tuple[Reason, ...]]:
    x, shown = editor.opened(rows), records(editor.schema, rows.inputs)
    return [
        tuple(
            Reason(
                feature=editor.name(feature),
                value=editor.value(feature, record, row),
                weight=float(weighed.weights[rank]),
                without=float(expit(weighed.odds_without[rank])),
                kind="word" if editor.is_word[feature] else "column",
            )
            for rank, feature in enumerate(weighed.features[:count])
        )
        for row, record, weighed in zip(x, shown, weigh(editor, x, labels, count), strict=True)
    ]


def weigh(editor: Editor, x: np.ndarray, labels: np.ndarray, count: int) -> Iterator[Weighed]:
    """A feature's weight is the fall in its row's log odds when it takes other rows' values.

    Probabilities are averaged over those values. One fixed value would not do: being the commonest
    category could then never be a reason.
    """
    predictor, candidates = (
        editor.subject.predictor,
        _candidates(editor, x, labels, max(count, MEASURED)),
    )
    pending: list[tuple[int, np.ndarray]] = []
    cells = 0
    for index, features in enumerate(candidates):
        pending.append((index, _with_resets(editor, x[index], features)))
        cells += pending[-1][1].size
        if cells < _CELLS_A_CALL and index < len(x) - 1:
            continue
        indices, variants = zip(*pending, strict=True)
        sizes = list(map(len, variants))
        wanted = np.repeat(labels[list(indices)], sizes)
        odds, _ = predictor.log_odds(editor.finished(np.concatenate(variants)), wanted)
        for row, part in zip(indices, np.split(odds, np.cumsum(sizes)[:-1]), strict=True):
            yield _averaged(editor, candidates[row], part.astype(float))
        pending, cells = [], 0


def _candidates(editor: Editor, x: np.ndarray, labels: np.ndarray, most: int) -> list[np.ndarray]:
    held = [editor.held_by(row) for row in x]
    if max(map(len, held)) <= most:
        return held
    subject, finished = editor.subject, editor.finished(x)
    usual = subject.reference.mean_input.copy()
    usual[editor.starts[editor.is_word]] = 0
    effects = editor.by_feature(
        subject.predictor.gradients.of_log_odds(finished, labels) * (finished - usual)
    )
    return [own[np.argsort(-row[own])[:most]] for own, row in zip(held, effects, strict=True)]


def _with_resets(editor: Editor, row: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The row itself, then a copy for each value of each feature."""
    options = [editor.resets(feature).encoded for feature in features]
    variants, start = np.tile(row, (1 + sum(map(len, options)), 1)), 1
    for feature, encoded in zip(features, options, strict=True):
        variants[start : (start := start + len(encoded)), editor.span(feature)] = encoded
    return variants


def _averaged(editor: Editor, features: np.ndarray, odds: np.ndarray) -> Weighed:
    if not len(features):
        return Weighed(features, odds[:0], odds[:0])
    shares = [editor.resets(feature).weights for feature in features]
    starts = np.cumsum([0, *map(len, shares[:-1])])
    logs = np.log(np.concatenate(shares)) + log_expit([odds[1:], -odds[1:]])
    is_so, is_not = np.logaddexp.reduceat(logs, starts, axis=1)
    without = is_so - is_not
    order = np.argsort(without, kind="stable")
    return Weighed(features[order], _bounded(odds[0]) - _bounded(without[order]), without[order])


def _bounded(odds: np.ndarray) -> np.ndarray:
    """Log odds that level off: a fall from one certainty to another is no strong reason."""
    is_so, is_not = np.logaddexp(log_expit([odds, -odds]), np.log(_LEAST_DOUBT))
    return is_so - is_not


def heat_maps(subject: Subject, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(rows, height, width): integrated gradients of the log odds, from the mean training image.

    Ink that is absent can be a reason too, which a black starting point would hide.
    """
    away = x - subject.reference.mean_input
    return (away * path_slopes(subject, x, labels)).reshape(-1, *subject.schema.shape).sum(axis=3)


def path_slopes(subject: Subject, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean gradient of the log odds, on the line from the mean training input to each row."""
    mean, parts = subject.reference.mean_input, []
    points = ((np.arange(_PATH_POINTS, dtype=np.float32) + 0.5) / _PATH_POINTS)[:, None]
    step = max(1, _CELLS_A_CALL // (_PATH_POINTS * x.shape[1]))
    for start in range(0, len(x), step):
        away = x[start : start + step] - mean
        path = (mean + points * away[:, None]).reshape(-1, x.shape[1])
        slopes = subject.predictor.gradients.of_log_odds(
            path, np.repeat(labels[start : start + step], _PATH_POINTS)
        )
        parts.append(slopes.reshape(len(away), _PATH_POINTS, -1).mean(axis=1))
    return np.concatenate(parts)


def regions(heat_map: np.ndarray, count: int) -> tuple[Reason, ...]:
    """A heat map in words: its ninths, heaviest first."""
    ys, xs = (np.round(np.linspace(0, side, 4)).astype(int) for side in heat_map.shape)
    found = [
        Reason(
            feature=name,
            value=f"x {xs[j]}-{xs[j + 1] - 1}, y {ys[i]}-{ys[i + 1] - 1}",
            weight=float(heat_map[ys[i] : ys[i + 1], xs[j] : xs[j + 1]].sum()),
            without=None,
            kind="region",
        )
        for name, (i, j) in zip(NINTHS, np.ndindex(3, 3), strict=True)
    ]
    return tuple(sorted(found, key=lambda reason: -reason.weight)[:count])

"""Predict each column from curves of all the others. One inverse gives every such regression."""

from collections.abc import Iterator, Sequence

import numpy as np

from tfcvae._data import CategoryColumn, NumberColumn
from tfcvae._novelty.ties.ties import Sums
from tfcvae._novelty.ties.values import MISSING, Marks, Tied

_ROWS, _ROWS_A_KNOT, _MOST_KNOTS, _KNOTS_A_NUMBER = 10_000, 8, 1024, 32
_LEAST_GAP = 1e-4  # Knots lie at least this many standard deviations apart.
_RIDGE, _UNITS_RIDGE = 0.02, 10.0
_MOST_SUMS = 96
# Each pair is for a number and for a flag. The first is the share of its variance that a sum may
# leave, and the second is the least unit of the residual, in standard deviations for a number.
_LOOSEST, _LEAST_UNIT = (0.5, 0.1), (0.04, 0.25)
_WITHIN_A_UNIT = 0.998  # This share of the training rows has a residual of under one unit.


def zero_of(column: NumberColumn) -> float:
    """The value of the number 0."""
    return -column.mean / column.scale


def fit_sums(columns: Sequence[Tied], values: np.ndarray, tied: np.ndarray) -> Sums:
    """`tied` are the columns to use, best first."""
    values = values[:_ROWS]
    chosen = _chosen_knots(columns, values, tied)
    knots = Marks.of(chosen)
    if len(chosen) < 2:
        return Sums(knots, np.zeros(0, np.int64), np.zeros((len(knots), 0)), np.zeros((2, 0)))
    hats = knots.hats(values)
    design = hats.toarray()
    design -= (shares := design.mean(axis=0))
    gram = design.T @ design
    inverse = np.linalg.inv(gram + _RIDGE * np.eye(len(gram)))
    found = []
    for at, (index, own) in enumerate(chosen.items()):
        span = knots.span(at)
        # Its own curve is the target, and the others' are minus those that best predict it.
        completion = inverse[:, span] @ np.linalg.inv(inverse[span, span])
        for target, is_flag in _targets(columns[index], own, shares[span]):
            curves, variance = completion @ target, target @ gram[span, span] @ target
            left = (
                curves @ gram @ curves / (variance + 1e-9) / max(1 - len(gram) / len(values), 0.1)
            )
            if variance > 1 and left < _LOOSEST[is_flag]:
                found.append((left + 0.05 * is_flag, at, is_flag, curves))
    found = sorted(found, key=lambda each: each[0])[:_MOST_SUMS]
    owners, flags = np.array([each[1:3] for each in found], np.int64).reshape(-1, 2).T
    curves = np.reshape([each[3] for each in found], (-1, len(knots))).T
    # Each row's weights add up to 1 in every column, so a constant can be spread over the curves.
    curves -= shares @ curves / len(chosen)
    least, sizes = np.array(_LEAST_UNIT)[flags], np.abs(hats @ curves)
    logs = np.log(sizes + least / 8 + 0.3 * np.median(sizes, axis=0))
    units = _log_units(knots, owners, gram, design.T @ logs) * (flags == 0)
    units -= shares @ units / len(chosen)
    fitted = hats @ units
    ends = np.quantile(fitted, [0.02, 0.98], axis=0)
    level = np.log(np.quantile(sizes / np.exp(fitted.clip(*ends)), _WITHIN_A_UNIT, axis=0) + 1e-9)
    both = np.hstack([curves, units + level / len(chosen)])
    return Sums(knots, knots.columns[owners], both, np.maximum(ends + level, np.log(least)))


def _log_units(
    knots: Marks, owners: np.ndarray, gram: np.ndarray, moments: np.ndarray
) -> np.ndarray:
    """A residual's unit depends on the other columns alone, or an odd value would excuse itself."""
    inverse = np.linalg.inv(gram + _UNITS_RIDGE * np.eye(len(gram)))
    curves = inverse @ moments
    for curve, span in zip(curves.T, map(knots.span, owners), strict=True):
        curve -= inverse[:, span] @ np.linalg.solve(inverse[span, span], curve[span])
    return curves


def _chosen_knots(
    columns: Sequence[Tied], values: np.ndarray, tied: np.ndarray
) -> dict[int, np.ndarray]:
    room, chosen = min(len(values) // _ROWS_A_KNOT + 16, _MOST_KNOTS), {}
    numbers = sum(isinstance(columns[index], NumberColumn) for index in tied)
    count = int(np.clip(0.8 * room / max(numbers, 1), 5, _KNOTS_A_NUMBER))
    for index in tied.tolist():
        if 1 < len(own := _knots(columns[index], values[:, index], count)) <= room:
            chosen[index], room = own, room - len(own)
    return chosen


def _knots(column: Tied, values: np.ndarray, count: int) -> np.ndarray:
    """Knots are even in the mean of a value's rank and its log, so that small amounts get some."""
    if isinstance(column, CategoryColumn):
        return np.arange(column.stop - column.start + 1.0)
    distinct, counts = np.unique(values[values < MISSING / 2].astype(float), return_counts=True)
    if len(distinct) > count:
        along = np.cumsum(np.minimum(counts, counts.sum() / count)), _logs(column, distinct)
        way = np.sum([(each - each[0]) / (each[-1] - each[0] + 1e-12) for each in along], axis=0)
        places = np.searchsorted(way, np.linspace(0, way[-1], count))
        distinct = distinct[np.unique(places.clip(max=len(way) - 1))]
    is_apart = np.diff(distinct, prepend=-np.inf) > _LEAST_GAP
    return np.r_[distinct[is_apart], np.unique(values[values > MISSING / 2])]


def _logs(column: NumberColumn, values: np.ndarray) -> np.ndarray:
    """The logs of the amounts' sizes keep the amounts' signs, and are linear near 0."""
    amounts = values - zero_of(column)
    return np.arcsinh(amounts / (amounts[0] / 8 if amounts[0] > 10 * _LEAST_GAP else 0.02))


def _targets(
    column: Tied, knots: np.ndarray, shares: np.ndarray
) -> Iterator[tuple[np.ndarray, bool]]:
    """What to predict of a column, as a value a knot: each flag, or the number and its log."""
    is_flag = np.full(len(knots), isinstance(column, CategoryColumn)) | (knots > MISSING / 2)
    yield from ((flag, True) for flag in np.eye(len(knots))[is_flag])
    if isinstance(column, CategoryColumn) or (~is_flag).sum() < 2:
        return
    known, weights, forms = knots[~is_flag], shares[~is_flag] / shares[~is_flag].sum(), []
    for form in (known, _logs(column, known)):
        form = form - weights @ form
        forms.append(form / np.sqrt(weights @ form**2 + 1e-30))
    are_alike = weights @ (forms[0] * forms[1]) > 0.998
    for form in forms[: 1 if are_alike else 2]:
        yield np.r_[form, np.zeros(is_flag.sum())], False

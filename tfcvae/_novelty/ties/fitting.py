"""Learn a table's ties from its training rows. Nothing here depends on their labels."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from tfcvae._data import CategoryColumn, NumberColumn
from tfcvae._novelty.ties.orders import fit_orders
from tfcvae._novelty.ties.sums import fit_sums, zero_of
from tfcvae._novelty.ties.ties import Groups, Holes, Ranges, Ties
from tfcvae._novelty.ties.values import (
    FLAG_STEP,
    MISSING,
    Marks,
    Reader,
    Tied,
    as_matrix,
    flag_values,
)

_MOST_TIED = 96  # At most this many columns get sums, holes and orders.
_SCREENED_FEATURES, _PARTNERS = 2048, 3
# A pair of numbers has about this many rows in each of its cells, and a number this many bins.
_ROWS_A_CELL, _MOST_BINS = 25, 16
_ATOM = 0.2  # A value that this share of the rows has gets a bin to itself.
# More edges lie near 0, where a change of unit lands, and in the tails, in standard deviations.
_NEAR_ZERO, _IN_TAILS = np.array([0.001, 0.005, 0.03]), np.array([3.0, 5.5])
_RARE_SHARE, _NATS_A_RARITY = 1 / 500, 2.5
_MOST_PAIRS, _MOST_HOLE_CELLS, _LEAST_DEPTH = 192, 2**18, 1.0
_ROWS_A_GROUP, _MOST_GROUPS, _LEAST_MEMBERS = 80, 40, 10
_STEPS, _GROUP_ROWS, _GROUP_WORK = 25, 8000, 2**25


def fit_ties(columns: Sequence[Tied], x: np.ndarray, binned_for: int) -> Ties:
    """`x` is the flat tensor of rows in no order. The bins suit `binned_for` rows.

    Finer bins make every row less likely. So the ties of a fold can rank rows for the ties of all
    rows only if both have as many bins.
    """
    values = (reader := Reader.of(columns)).values(x)
    count = int(np.clip(np.sqrt(binned_for / _ROWS_A_CELL), 3, _MOST_BINS))
    marks = Marks.of({i: _edges(each, values[:, i], count) for i, each in enumerate(columns)})
    bins, tied = marks.below(values), _most_tied(columns, values)
    return Ties(
        names=np.array([each.name for each in columns]),
        reader=reader,
        bins=marks,
        ranges=_ranges(columns, values, marks, bins),
        sums=fit_sums(columns, values, tied),
        holes=_holes(marks, bins, tied),
        groups=_groups(marks, bins),
        orders=fit_orders(columns, values, tied),
    )


def _edges(column: Tied, values: np.ndarray, count: int) -> np.ndarray:
    if isinstance(column, CategoryColumn):
        return np.arange(column.stop - column.start + 1.0)
    known, flags = values[values < MISSING / 2], flag_values(column) - FLAG_STEP / 2
    if not len(known):
        return np.r_[0.0, flags]
    distinct, counts = np.unique(known, return_counts=True)
    edges = distinct
    if len(distinct) > count:
        weight = np.cumsum(np.minimum(counts, len(known) / count))
        inner = np.searchsorted(weight, np.linspace(0, weight[-1], count + 1)[:-1])
        further = np.r_[zero_of(column) + np.r_[_NEAR_ZERO, -_NEAR_ZERO], _IN_TAILS, -_IN_TAILS]
        edges = np.r_[distinct[inner], further[(further > distinct[0]) & (further < distinct[-1])]]
    atoms = distinct[counts >= _ATOM * len(known)]
    # Edges lie a little below values, which a text may spell with a digit less.
    return np.unique(np.r_[edges - 2e-6, atoms - 2e-6, atoms + 2e-6, flags].round(7))


def _ranges(columns: Sequence[Tied], values: np.ndarray, marks: Marks, bins: np.ndarray) -> Ranges:
    """The schema's own ranges and categories won't do, since it may have seen the held-out rows."""
    low, high, unit = np.ones((3, len(columns)), np.float32)
    counts = np.bincount(bins.ravel(), minlength=len(marks))
    rarity = np.log(_RARE_SHARE * len(bins) / (counts + 0.5)).clip(0) / _NATS_A_RARITY
    for i, each in enumerate(columns):
        if isinstance(each, NumberColumn):
            if len(known := values[values[:, i] < MISSING / 2, i]):
                low[i], high[i] = known.min(), known.max()
            if (gap := low[i] - zero_of(each)) > 1e-3:  # An amount can't fall far below its least.
                unit[i] = min(1, gap / 3)
        else:
            high[i], rarity[marks.span(i)] = each.stop - each.start, counts[marks.span(i)] == 0
    return Ranges(low, high, unit, rarity.astype(np.float32))


def _most_tied(columns: Sequence[Tied], values: np.ndarray) -> np.ndarray:
    """The columns in order of their strongest correlations, and of a wide table only the first."""
    slots, features = max(1, _SCREENED_FEATURES // len(columns)), []
    for each, own in zip(columns, values[:_GROUP_ROWS].T, strict=True):
        if isinstance(each, CategoryColumn):
            features.append(own == np.argsort(-np.bincount(own.astype(int)))[:slots, None])
        else:
            features.append(rankdata(own)[None])
    owners = np.repeat(np.arange(len(columns)), [*map(len, features)])
    unit = np.vstack(features, dtype=np.float32, casting="unsafe")
    unit -= unit.mean(axis=1, keepdims=True)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True) + 1e-9
    strength = np.zeros(len(columns))
    for part in np.array_split(np.arange(len(unit)), 1 + len(unit) // 512):
        squares = np.square(unit[part] @ unit.T) * (owners[part, None] != owners)
        np.maximum.at(strength, owners[part], np.sort(squares)[:, -_PARTNERS:].sum(axis=1))
    return np.argsort(-strength, kind="stable")[:_MOST_TIED]


def _holes(marks: Marks, bins: np.ndarray, tied: np.ndarray) -> Holes:
    sizes, within = np.diff(marks.starts), np.ascontiguousarray((bins - marks.starts[:-1]).T)
    found = []
    for at, first in enumerate(tied):
        for second in tied[:at]:
            cells = within[first] * sizes[second] + within[second]
            seen = np.bincount(cells, minlength=sizes[first] * sizes[second])
            table = seen.reshape(sizes[first], -1)
            by_chance = np.outer(table.sum(axis=1), table.sum(axis=0)).ravel() / len(bins)
            # A pair that never occurs counts for much more than one that seldom does.
            depth = np.log((by_chance + 0.5) / (seen + 0.5)) - np.log1p(seen) / 2
            depth[depth < _LEAST_DEPTH] = 0
            if depth.any():
                found.append((by_chance @ depth**2, first, second, depth))
    found = sorted(found, key=lambda each: -each[0])[:_MOST_PAIRS]
    firsts = np.cumsum([0, *(len(each[3]) for each in found)])
    found = found[: np.searchsorted(firsts[1:], _MOST_HOLE_CELLS)]
    first, second = np.array([each[1:3] for each in found], np.int64).reshape(-1, 2).T
    offset = firsts[: len(found)] - sizes[second] * marks.starts[first] - marks.starts[second]
    depths = np.concatenate([[0.0][len(found) :], *(each[3] for each in found)], dtype=np.float32)
    return Holes(first, second, sizes[second], offset, depths)


def _groups(marks: Marks, bins: np.ndarray) -> Groups:
    """Fit the mixture by EM. A group of a few rows is dropped, since it would give them away."""
    bins, random = bins[:_GROUP_ROWS], np.random.default_rng(0)
    count = int(np.clip(min(len(bins) / _ROWS_A_GROUP, _GROUP_WORK / bins.size), 1, _MOST_GROUPS))
    hot = as_matrix(bins, len(marks))
    prior = hot.sum(axis=0) + 0.5
    prior /= np.add.reduceat(prior, marks.starts[:-1])[marks.owners]
    alike = hot @ hot[:count].toarray().T + random.random((len(bins), count))
    members = np.eye(count, dtype=np.float32)[alike.argmax(axis=1)]
    for _ in range(_STEPS):
        sizes = members.sum(axis=0)
        is_kept = sizes >= min(_LEAST_MEMBERS, sizes.max())
        chances = (hot.T @ members[:, is_kept] + prior[:, None]) / (sizes[is_kept] + 1)
        groups = Groups(np.log(sizes[is_kept] / sizes[is_kept].sum()), np.log(chances))
        members = groups.posterior(bins)[1]
    return Groups(groups.log_shares.astype(float), groups.log_chances.astype(float))

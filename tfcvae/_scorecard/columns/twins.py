"""Find twins and followers, which are columns that say all or much of what another says."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from tfcvae._model.cards.card import interpolate
from tfcvae._scorecard.columns.design import Table, line_basis
from tfcvae._scorecard.columns.evidence import TELLING, Promise
from tfcvae._scorecard.columns.prior import places

_TWINS, _RELATED = 0.95, 0.8  # correlations
_LEAST_LEAD = 2.0  # in log evidence
_ROWS, _COLUMNS_AT_ONCE = 8192, 512


@dataclass(frozen=True)
class Likeness:
    """Each mapping leads from a column to the one that goes into the card before it."""

    twins: Mapping[int, int]  # A twin says nearly the same, so it must add much to get in.
    followers: Mapping[int, int]  # A follower says much the same, and gets only what is left.

    @property
    def leaders(self) -> dict[int, int]:
        return {**self.twins, **self.followers}


def find_likeness(
    table: Table, promises: Mapping[int, Promise], preferred: Collection[int]
) -> Likeness:
    """Two columns are alike if their ranks, or the points that each would give alone, correlate.

    The one that leads is a preferred one, else the one with clearly more evidence, else the
    earlier. So other rows of the same table give the same leader.
    """
    order = sorted(promises, key=lambda c: (c not in preferred, -round(promises[c].evidence, 2), c))
    columns, evidence = np.array(order, int), np.array([promises[c].evidence for c in order])
    profiles = _profiles(table, promises, order)
    is_preferred = np.isin(columns, list(preferred))

    def led(among: np.ndarray, least: float) -> dict[int, int]:
        found: dict[int, int] = {}
        is_free = among.copy()
        for start in range(0, len(order), _COLUMNS_AT_ONCE):
            points, ranks = (each[start : start + _COLUMNS_AT_ONCE] @ each.T for each in profiles)
            for index, alike in enumerate(np.maximum(points, np.abs(ranks)), start):
                if not is_free[index]:
                    continue
                group = np.union1d(np.flatnonzero((alike > least) & is_free), [index])
                # Two columns that are equally good seldom differ in evidence by more than this.
                doubt = 4 * np.sqrt(max(evidence[index], 0) * np.maximum(1 - alike[group], 0))
                is_level = evidence[index] - evidence[group] <= np.maximum(doubt, _LEAST_LEAD)
                leader = columns[
                    group[is_level & (is_preferred[group] == is_preferred[index])]
                ].min()
                found |= {int(c): int(leader) for c in columns[group] if c != leader}
                is_free[group] = False
        return found

    twins = led(np.ones(len(order), bool), _TWINS)
    return Likeness(twins, led(~np.isin(columns, list(twins)) & (evidence > TELLING), _RELATED))


def _profiles(table: Table, promises: Mapping[int, Promise], order: list[int]) -> np.ndarray:
    """Return each column's points and its ranks as unit vectors, (2, columns, sampled rows)."""
    sample = table.by_column[order, :: -(-len(table.weights) // _ROWS)]
    points, ranks = profiles = np.zeros((2, *sample.shape), np.float32)
    for index, (column, positions) in enumerate(zip(order, sample, strict=True)):
        points[index] = _unit(interpolate(promises[column].points, positions))
        if knots := len(table.axes[column].knots):
            u = places(line_basis(positions, table.axes[column].size).rows[:knots])
            u = np.pad(u, (0, table.axes[column].size - knots), constant_values=0.5)
            ranks[index] = _unit(interpolate(u, positions, 0.5))
    return profiles


def _unit(values: np.ndarray) -> np.ndarray:
    values = values - values.mean()
    return values / (np.linalg.norm(values) + 1e-9)

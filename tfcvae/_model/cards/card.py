"""A fitted scorecard gives points to rows.

`positions` is always float32, (rows, columns): each cell's place among its column's slots, as
`axes` defines it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from tfcvae._data.schema.axes import UNSEEN

_ROWS_AT_ONCE = 8192  # The temporary arrays of this many rows stay in the processor's cache.
_BY_SLOT = ("points", "low", "high", "rows")


def interpolate(table: np.ndarray, positions: np.ndarray, unseen: float = 0.0) -> np.ndarray:
    """Interpolate the slots' values in `table` at each position.

    A position with the whole part `i` and the fraction `t` gets
    `table[i] + t · (table[i + 1] − table[i])`.
    """
    whole = np.floor(positions)
    index = whole.astype(np.intp)
    padded = np.concatenate([table, [unseen, 0.0]])
    values = padded[:-1]  # Index −1 finds `unseen`.
    return values.take(index) + (positions - whole) * (padded[1:] - values).take(index)


def interpolate_grid(grid: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Interpolate `grid` bilinearly for each row, and give 0 where either position is unseen."""
    padded = np.zeros((grid.shape[0] + 2, grid.shape[1] + 2))
    padded[1:-1, 1:-1] = grid
    flat, width = padded.ravel(), padded.shape[1]
    i, j = np.floor(down), np.floor(across)
    corner = (i * width + j + (width + 1)).astype(np.intp)
    slope, t = np.diff(flat), across - j
    upper = flat.take(corner) + t * slope.take(corner)
    lower = flat[width:].take(corner) + t * slope[width:].take(corner)
    return upper + (down - i) * (lower - upper)


@dataclass(frozen=True, eq=False)
class Side:
    """A side says how one column of a pair finds its place on the pair's coarser grid.

    A number's grid slots are `axis.knots[knots]`, then those of missing cells and codes.
    Categories that share a value in `table` share a slot. What the fit never saw is `UNSEEN` there.
    """

    knots: np.ndarray  # (grid knots,) indices into the axis's knots; empty for a category
    table: np.ndarray  # (axis.size,) the grid position of each of the axis's slots

    @property
    def size(self) -> int:
        return int(self.table.max()) + 1

    def locate(self, positions: np.ndarray) -> np.ndarray:
        return interpolate(self.table, positions, UNSEEN)


@dataclass(frozen=True, eq=False)
class Term:
    """A term holds a column's or a pair's points.

    Its arrays are (axis.size,), or the pair's grid.
    """

    columns: tuple[int, ...]
    sides: tuple[Side, ...]  # empty for a column
    points: np.ndarray
    low: np.ndarray  # with `high`, the 90% band
    high: np.ndarray
    rows: np.ndarray  # training rows; one that lies between knots is shared between them
    importance: float  # the training rows' mean absolute points

    def score(self, by_column: np.ndarray) -> np.ndarray:
        """Return each row's points, from the transposed positions, (columns, rows)."""
        if not self.sides:
            return interpolate(self.points, by_column[self.columns[0]])
        down, across = (
            side.locate(by_column[column])
            for side, column in zip(self.sides, self.columns, strict=True)
        )
        return interpolate_grid(self.points, down, across)


@dataclass(frozen=True, eq=False)
class Card:
    """A card gives a total in log odds, which is `base` plus each term's points.

    Terms come in order of importance, and each averages 0 over the training rows.
    """

    base: float
    terms: tuple[Term, ...]

    @property
    def importance(self) -> np.ndarray:
        """Return each term's importance, (terms,)."""
        return np.array([term.importance for term in self.terms])

    def scaled(self, factor: float, offset: float) -> "Card":
        """Return the card whose total is `factor` (above 0) times this one's, plus `offset`."""
        sizes = ("points", "low", "high", "importance")
        terms = (replace(t, **{at: factor * getattr(t, at) for at in sizes}) for t in self.terms)
        return Card(factor * self.base + offset, tuple(terms))

    def log_odds(self, positions: np.ndarray) -> np.ndarray:
        """Return each row's total, (rows,)."""
        total = np.full(len(positions), self.base)
        for rows, _, points in self._scores(positions):
            total[rows] += points
        return total

    def points(self, positions: np.ndarray) -> np.ndarray:
        """Return each term's points for each row, (rows, terms)."""
        table = np.empty((len(self.terms), len(positions)))
        for rows, term, points in self._scores(positions):
            table[term, rows] = points
        return table.T

    def by_column(self, positions: np.ndarray) -> np.ndarray:
        """Return the points as (rows, columns). A pair's are shared equally by its two columns."""
        table = np.zeros(positions.shape[::-1])
        for rows, term, points in self._scores(positions):
            columns = self.terms[term].columns
            for column in columns:
                table[column, rows] += points / len(columns)
        return table.T

    def _scores(self, positions: np.ndarray) -> Iterator[tuple[slice, int, np.ndarray]]:
        for start in range(0, len(positions), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            by_column = np.ascontiguousarray(positions[rows].T)
            for index, term in enumerate(self.terms):
                yield rows, index, term.score(by_column)

    def to_arrays(self, prefix: str = "") -> dict[str, np.ndarray]:
        """Return a few flat arrays for an .npz. With a prefix each, cards can share one file."""
        sides = [side for term in self.terms for side in term.sides]
        ragged = {
            "columns": [np.array(term.columns) for term in self.terms],
            "side_knots": [side.knots for side in sides],
            "side_table": [side.table for side in sides],
            **{name: [getattr(term, name).ravel() for term in self.terms] for name in _BY_SLOT},
        }
        arrays = {"base": np.array(self.base), "importance": self.importance}
        for name, pieces in ragged.items():
            arrays[name] = np.concatenate(pieces or [np.empty(0)])
            arrays[f"{name}_ends"] = np.cumsum([len(piece) for piece in pieces], dtype=np.int64)
        return {prefix + name: array for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str = "") -> "Card":
        def pieces(name: str) -> list[np.ndarray]:
            return np.split(arrays[prefix + name], arrays[f"{prefix}{name}_ends"])[:-1]

        all_sides = map(Side, pieces("side_knots"), pieces("side_table"))
        terms = []
        for columns, importance, *by_slot in zip(
            pieces("columns"), arrays[prefix + "importance"], *map(pieces, _BY_SLOT), strict=True
        ):
            sides = (next(all_sides), next(all_sides)) if len(columns) == 2 else ()
            shape = [side.size for side in sides] or [-1]
            points, low, high, rows = (array.reshape(shape) for array in by_slot)
            terms.append(
                Term(tuple(columns.tolist()), sides, points, low, high, rows, float(importance))
            )
        return cls(float(arrays[prefix + "base"]), tuple(terms))

"""Read a C+VAE's evidence maps. `_export/tensorflow/evidence.py` must do the same when serving.

`points` is always (rows, height, width, classes): what each cell adds to each class's total.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from tfcvae._batches import RowArray, flat_chunks
from tfcvae._model.cards.comparison import sides_of, strongest_on_each_side
from tfcvae._model.cards.regions import REACH
from tfcvae._model.trees.axis import Tree


@dataclass(frozen=True, eq=False)
class MapReader:
    graph: Callable[[np.ndarray], np.ndarray]  # from flat, scaled images to their flat points
    grid: tuple[int, ...]
    sight: int  # A cell sees this many pixels a side.
    # A class of absence, such as "healthy", wins where the others are weak. Its map means nothing.
    absences: np.ndarray

    def points(self, x: RowArray) -> np.ndarray:
        flat = np.concatenate([self.graph(batch) for batch in flat_chunks(x)])
        return flat.reshape(len(flat), *self.grid, -1)

    def shown(self, points: np.ndarray, labels: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        """Return `between`, without the map of any class of absence."""
        return between(points * ~self.absences, labels, rivals)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            f"maps_{key}": np.array(getattr(self, key)) for key in ("grid", "sight", "absences")
        }

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], graph: Callable[[np.ndarray], np.ndarray]
    ) -> Self:
        height, width = arrays["maps_grid"].tolist()
        return cls(graph, (height, width), int(arrays["maps_sight"]), arrays["maps_absences"])


def between(points: np.ndarray, labels: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """Return each cell's points for a row's label, less those for its rival."""
    rows = np.arange(len(points))
    return points[rows, ..., labels] - points[rows, ..., rivals]


def at_split(
    points: np.ndarray, tree: Tree, split: int, without: np.ndarray | None = None
) -> np.ndarray:
    """Return each cell's points toward the split's right side, which sum to the split's value.

    The classes that `without` marks still compete, but their own points are left out.
    """
    sides = sides_of(tree)[tree.dim[split]]
    left, right = strongest_on_each_side(points.sum(axis=(1, 2)), sides)
    return between(points if without is None else points * ~without, right, left)


def strongest_places(heat: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the points (rows, count) and middle cells of each map's regions, strongest first.

    Each region is drawn around the strongest cell that is left, and takes the cells that no earlier
    one has. A rank with no region has no points.
    """
    down, across = np.indices(heat.shape[1:]).reshape(2, -1)
    left, rows = heat.reshape(len(heat), -1).copy(), np.arange(len(heat))
    points, middles = np.zeros((len(heat), count)), np.zeros((len(heat), count), int)
    for rank in range(count):
        middles[:, rank] = middle = left.argmax(axis=1)
        away = np.maximum(np.abs(down - down[middle, None]), np.abs(across - across[middle, None]))
        points[:, rank] = (left * (away <= REACH)).sum(axis=1).clip(0) * (left[rows, middle] > 0)
        left[away <= REACH] = 0
    order = np.argsort(-points, axis=1, kind="stable")
    return np.take_along_axis(points, order, 1), np.take_along_axis(middles, order, 1)


def by_pixel(heat: np.ndarray, height: int, width: int) -> np.ndarray:
    """Share each cell's points evenly among its pixels, so that the sum stays."""
    for axis, size in ((-2, height), (-1, width)):
        cells = np.arange(size) * heat.shape[axis] // size
        shares = np.float32(1 / np.bincount(cells)[cells]).reshape(-1, *[1] * (axis == -2))
        heat = heat.take(cells, axis) * shares
    return heat

"""Where in a photo its parts were found. `_export/tensorflow/modalities/parts.py` must do the same.

`likeness` is always (rows, parts, side, side), and `sizes` (rows, 2) heights and widths.
"""

from dataclasses import dataclass

import numpy as np

from tfcvae._data.images.parts import STRONGEST
from tfcvae._model.cards.columns import ColumnCards

REACH = 1  # A region takes in this many patches, or cells of a map, on each side of its middle.
NO_PART = -1


@dataclass(frozen=True, eq=False)
class Regions:
    """(rows, count), strongest first. `NO_PART`, with no points and an empty box, fills a row."""

    parts: np.ndarray
    points: np.ndarray  # toward the row's class
    patches: np.ndarray  # the flat index of the likest one
    boxes: np.ndarray  # (rows, count, 4)


def boxes_on_grid(middles: np.ndarray, grid: tuple[int, ...], sizes: np.ndarray) -> np.ndarray:
    """Return each region's left, top, right and bottom, in images of `sizes` (rows, 2)."""
    down, across = np.divmod(middles, grid[1])
    edges = np.stack([across - REACH, down - REACH, across + REACH + 1, down + REACH + 1], axis=-1)
    limits = np.array(grid)[[1, 0, 1, 0]]
    return edges.clip(0, limits) * sizes[:, None, [1, 0, 1, 0]] // limits


def boxes(patches: np.ndarray, side: int, sizes: np.ndarray) -> np.ndarray:
    """(rows, count) → (rows, count, 4), for a backbone's square grid."""
    return boxes_on_grid(patches, (side, side), sizes)


def lines(cards: ColumnCards) -> np.ndarray:
    """(cards, 2, parts): each part's points where it is absent, and what full presence adds."""
    found = np.zeros((cards.count, 2, len(cards.names)))
    for own, card in zip(found, cards.cards, strict=True):
        for term in card.terms:
            own[:, term.columns[0]] = term.points[0], term.points[1] - term.points[0]
    return found


def lines_toward(cards: ColumnCards, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(2, rows, parts): each part's `lines` for a row's label, against the runner-up class."""
    return np.einsum("rc,cip->irp", cards.comparison.toward(cards.totals(x), labels), lines(cards))


def evidence(cards: ColumnCards, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(rows, parts): the points toward each row's label that parts earn by being there.

    Other parts have 0. A part can earn points by its absence too, but that has no place.
    """
    absent, slopes = lines_toward(cards, x, labels)
    return np.where(slopes > 0, absent + slopes * cards.positions(x), 0).clip(0)


def strongest_regions(
    cards: ColumnCards,
    x: np.ndarray,
    labels: np.ndarray,
    likeness: np.ndarray,
    sizes: np.ndarray,
    count: int,
) -> Regions:
    points = evidence(cards, x, labels)
    parts = np.argsort(-points, axis=1, kind="stable")[:, :count]
    likest = likeness.reshape(*points.shape, -1).argmax(axis=2)
    points, patches = (np.take_along_axis(each, parts, axis=1) for each in (points, likest))
    placed = boxes(patches, likeness.shape[-1], sizes) * (points > 0)[..., None]
    return Regions(np.where(points > 0, parts, NO_PART), points, patches, placed)


def heat_maps(
    cards: ColumnCards, x: np.ndarray, labels: np.ndarray, likeness: np.ndarray
) -> np.ndarray:
    """(rows, side, side): each part's `evidence`, shared among its likest patches."""
    flat = likeness.reshape(*likeness.shape[:2], -1)
    shares, best = np.zeros(flat.shape), np.argsort(flat, axis=2)[..., -STRONGEST:]
    np.put_along_axis(shares, best, 1 / best.shape[2], axis=2)
    heat = np.einsum("np,npk->nk", evidence(cards, x, labels), shares)
    return heat.reshape(-1, *likeness.shape[2:])

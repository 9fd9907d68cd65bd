"""Search for the smallest redrawing that takes a real image to another node of the tree."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tfcvae._model.redrawing import Attempt, Redrawer

# These run from the gentlest to the boldest. Fresh noise suits textures, and an image's own shapes.
ATTEMPTS = (
    *(Attempt(0.45, 4, is_fresh=True), Attempt(0.7, 4), Attempt(0.45, 8, is_fresh=True)),
    *(Attempt(0.82, 4), Attempt(0.6, 8, is_fresh=True), Attempt(0.89, 4)),
    *(Attempt(0.75, 6, is_fresh=True), Attempt(0.93, 4), Attempt(0.85, 4, is_fresh=True)),
    *(Attempt(0.96, 4), Attempt(0.92, 4, is_fresh=True), Attempt(0.98, 4)),
    *(Attempt(0.96, 6, is_fresh=True), Attempt(0.985, 4, is_fresh=True)),
    Attempt(0.985, 8, is_fresh=True),
)
# Each drawing is tried as it is, and trimmed. A trim's first number is the share of the image over
# which the original's lighting is kept. Its second drops changes below that share of the largest.
_TRIMS = ((0, 0), (1 / 4, 0), (1 / 8, 0), (1 / 16, 0), (0, 0.3), (0, 0.55))
_MORE_ATTEMPTS = 2  # The search goes on for this long after an image's first success.
_GENTLER = 0.7  # The best attempt is then tried once more, at this strength.
_PRICE_OF_DOUBT = 1.4  # An edit that leaves any doubt counts as so many times as far.


@dataclass(frozen=True)
class Opinions:
    """This is what the model and the judge make of some drafts. Each field has a value a draft."""

    arrives: np.ndarray  # The model clearly sends it to its target.
    labels: np.ndarray  # Of the target's classes, the model finds this one likeliest.
    agrees: np.ndarray  # The judge sends it to the target too.
    is_beyond_doubt: np.ndarray  # Both are sure of that.


@dataclass(frozen=True, eq=False)
class Task:
    """Each image is to go from its `own` node to a `target`, below the node `parent`."""

    redrawer: Redrawer
    images: np.ndarray
    own: np.ndarray
    target: np.ndarray
    parent: np.ndarray
    opinions: Callable[[np.ndarray, np.ndarray], Opinions]  # of drafts, given their rows

    def drawn(self, rows: np.ndarray, attempt: int, strength: np.ndarray | float) -> np.ndarray:
        nodes = self.own[rows], self.target[rows], self.parent[rows]
        return self.redrawer.redrawn(self.images[rows], *nodes, ATTEMPTS[attempt], strength)


class RedrawingSearch:
    """An edit is kept only if it reaches its target, it looks real, and the judge agrees.

    The judge thus has a hand in the result. So that it can still test the method, `is_accepted`
    records its verdict on each image's first edit, which was found without it.
    """

    def __init__(self, task: Task) -> None:
        self.task, count = task, len(task.images)
        self.images, self._prices = task.images.copy(), np.full(count, np.inf)
        self.attempts, self._trims, self._strengths = *np.zeros((2, count), int), np.ones(count)
        self.has_arrived, self.has_edit, self.is_accepted = np.zeros((3, count), bool)
        left = np.full(count, _MORE_ATTEMPTS + 1)
        for attempt in range(len(ATTEMPTS)):
            self._try(np.flatnonzero(left > 0), attempt, 1.0)
            left -= self.is_found
        for attempt in np.unique(self.attempts[self.is_found]).tolist():
            self._try(np.flatnonzero(self.is_found & (self.attempts == attempt)), attempt, _GENTLER)

    @property
    def is_found(self) -> np.ndarray:
        return np.isfinite(self._prices)

    def _try(self, rows: np.ndarray, attempt: int, strength: float) -> None:
        if not len(rows):
            return
        task, originals = self.task, self.task.images[rows]
        drawn = task.drawn(rows, attempt, strength)
        for trim, how in enumerate(_TRIMS):
            drafts = _trimmed(originals, drawn, *how)
            said = task.opinions(drafts, rows)
            prices = np.sqrt(np.square(drafts - originals.astype(np.float32)).sum(axis=(1, 2, 3)))
            prices *= np.where(said.is_beyond_doubt, 1, _PRICE_OF_DOUBT)
            self.has_arrived[rows] |= said.arrives
            is_better, is_first = said.agrees & (prices < self._prices[rows]), ~self.has_edit[rows]
            is_fit = said.arrives & (is_better | is_first)
            if is_fit.any():
                is_fit[is_fit] = task.redrawer.looks_real(drafts[is_fit], said.labels[is_fit])
            self.is_accepted[rows] |= is_fit & is_first & said.agrees
            self.has_edit[rows] |= is_fit
            kept = rows[is_fit & is_better]
            self.images[kept], self._prices[kept] = (
                a[is_fit & is_better] for a in (drafts, prices)
            )
            self.attempts[kept], self._trims[kept], self._strengths[kept] = attempt, trim, strength

    def frames(self, row: int, count: int) -> np.ndarray:
        """Return the real image, its edit, and between them the same edit at lesser strengths."""
        rows, strengths = np.full(count - 2, row), np.linspace(0, self._strengths[row], count)[1:-1]
        ends = self.task.images[[row]], self.images[[row]]
        if not len(rows):
            return np.concatenate(ends)
        drawn = self.task.drawn(rows, self.attempts[row], strengths)
        between = _trimmed(self.task.images[rows], drawn, *_TRIMS[self._trims[row]])
        return np.concatenate([ends[0], between, ends[1]])


def _trimmed(images: np.ndarray, drawn: np.ndarray, lighting: float, least: float) -> np.ndarray:
    from scipy.ndimage import gaussian_filter  # Other modalities shouldn't wait for this import.

    change, side = drawn - images.astype(np.float32), max(images.shape[1:3])
    if lighting:
        change -= gaussian_filter(change, lighting * side, axes=(1, 2))
    if least:
        squares = np.square(change).sum(axis=3, keepdims=True)
        size = np.sqrt(gaussian_filter(squares, side / 24, axes=(1, 2)))
        change *= (2 * size / (least * size.max(axis=(1, 2), keepdims=True) + 1e-6) - 1).clip(0, 1)
    return np.round(images + change).clip(0, 255).astype(np.uint8)

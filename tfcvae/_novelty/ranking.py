"""How unlike the training data an input is, ranked among rows that were held out of training."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from tfcvae._batches import RowArray, flat_chunks
from tfcvae._data import Schema
from tfcvae._data.names import counted, listed
from tfcvae._errors import notice
from tfcvae._files import opening
from tfcvae._model.generator import Generator
from tfcvae._model.predictor import Decisions, Predictor
from tfcvae._novelty.ties.ties import Ties

# One ordinary input in a hundred lies above this.
UNUSUAL = 0.99
# The model's two signs, and then the four of a table's ties. The encoder squeezes strange inputs in
# among ordinary ones, so its sign counts less.
_WEIGHTS = np.array([1.0, 0.5, 1.0, 1.0, 1.0, 1.0])
_LEAST_SPREADS = np.array([0.02, 0.02, 0.1, 0.15, 0.8, 0.5])
_OWN_SIGNS = 2
_FILE = "novelty.npz"
_BLANK_ERROR = 1e6
_TAIL, _TAIL_IN_DEVIATIONS = 0.98, 2.05
_ORDINARY, _LEAST_OF_A_CLASS = 0.95, 40


@dataclass(frozen=True, eq=False)
class Novelty:
    """A row's score is its worst sign, in that sign's spreads above its centre."""

    centre: np.ndarray  # (signs,), over held-out rows
    spread: np.ndarray
    scores: np.ndarray  # of those rows, sorted and distinct
    ranks: np.ndarray
    # Of tables and flat arrays, from format 2.
    ties: Ties | None = None
    ordinary: np.ndarray | None = None  # (classes,): the score that few rows of the class pass

    blank_error: ClassVar[float] = _BLANK_ERROR

    @classmethod
    def fit(
        cls, predictor: Predictor, schema: Schema, x: RowArray, ties: Ties | None = None
    ) -> Self:
        from scipy.stats import median_abs_deviation  # which `predict` shouldn't wait for

        decided = predictor.decide(x)
        signs = _signs(predictor, schema, ties, x, decided)
        centre, least = np.median(signs, axis=0), _LEAST_SPREADS[: signs.shape[1]]
        if ties is None:
            spread = median_abs_deviation(signs, scale="normal") + least
        else:  # Some signs are 0 for most rows, and one with a long tail mustn't drown the others.
            tails = np.quantile(signs, _TAIL, axis=0)
            spread = np.maximum((tails - centre) / _TAIL_IN_DEVIATIONS, least)
        each = _standard(signs, centre, spread).max(axis=1)
        scores, counts = np.unique(each, return_counts=True)
        classes = (each[decided.labels == label] for label in range(len(schema.classes)))
        ordinary = [
            np.quantile(own if len(own) >= _LEAST_OF_A_CLASS else each, _ORDINARY)
            for own in classes
        ]
        ranks = np.cumsum(counts) / (len(signs) + 1)
        return cls(centre, spread, scores, ranks, ties, np.array(ordinary) if ties else None)

    @property
    def units(self) -> np.ndarray:
        """(signs,): how far each rises for one point of the score."""
        return self.spread / _WEIGHTS[: len(self.spread)]

    def of(
        self, predictor: Predictor, schema: Schema, x: RowArray, decided: Decisions
    ) -> np.ndarray:
        """From 0 to 1: the share of held-out rows that look more ordinary than each of `x`."""
        return self.ranked(self.score(predictor, schema, x, decided))

    def score(
        self, predictor: Predictor, schema: Schema, x: RowArray, decided: Decisions
    ) -> np.ndarray:
        signs = _signs(predictor, schema, self.ties, x, decided)
        return _standard(signs, self.centre, self.spread).max(axis=1)

    def ranked(self, scores: np.ndarray) -> np.ndarray:
        # Past the strangest held-out row it keeps rising, so that strange inputs stay in order.
        beyond = np.maximum(scores - self.scores[-1], 0)
        return 1 - (1 - np.interp(scores, self.scores, self.ranks)) / (1 + beyond) ** 2

    def score_at(self, rank: float) -> float:
        """The inverse of `ranked`."""
        beyond = np.sqrt(max((1 - self.ranks[-1]) / (1 - rank), 1)) - 1
        return float(np.interp(rank, self.ranks, self.scores) + beyond)

    def bounds(self, score: float) -> np.ndarray:
        """The four signs of the ties at which each alone would give a row this score."""
        return (self.centre + score * self.units)[_OWN_SIGNS:]

    def culprits(self, x: RowArray, novelty: np.ndarray) -> np.ndarray:
        """(rows,): the column that fits an unusual row least, or else None."""
        names, start = np.full(len(novelty), None), 0
        if self.ties is None or not (novelty > UNUSUAL).any():
            return names
        bounds = self.bounds(self.score_at(_ORDINARY))
        for batch in flat_chunks(x):
            rows = np.flatnonzero(novelty[start : start + len(batch)] > UNUSUAL)
            values = self.ties.reader.values(batch[rows])
            # A row may be unusual by its text, or as a whole.
            is_to_blame = (self.ties.signs(values) > bounds).any(axis=1)
            columns = self.ties.culprits(values[is_to_blame], self.units[_OWN_SIGNS:])
            names[start + rows[is_to_blame]] = self.ties.names[columns].tolist()
            start += len(batch)
        return names

    def save(self, folder: Path) -> None:
        arrays = {name: v for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        tied = self.ties.to_arrays() if self.ties else {}
        np.savez_compressed(folder / _FILE, allow_pickle=False, **arrays, **tied)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with opening(folder / _FILE), np.load(folder / _FILE) as saved:
            own = {name: saved[name] for name in saved if not name.startswith(Ties.prefix)}
            return cls(**own, ties=Ties.from_arrays(saved) if len(own) < len(saved) else None)


def tell_of_unusual(count: int, rows: int, culprits: Counter[str]) -> None:
    """Only where there are clearly more than ordinary rows would bring."""
    if count > 3 * (1 - UNUSUAL) * rows:
        often = [name for name, times in culprits.most_common(3) if times >= count / 10]
        notice(
            f"Unlike the training data, with a novelty above {UNUSUAL}: {count:,} of "
            f"{counted(rows, 'row')}. Their confidence may mislead."
            + f" What fits least is most often {listed(often)}."
            * bool(often)
        )


def _standard(signs: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return _WEIGHTS[: len(centre)] * (signs - centre) / spread


def _signs(
    predictor: Predictor, schema: Schema, ties: Ties | None, x: RowArray, decided: Decisions
) -> np.ndarray:
    """The logs of the decoder's error and of the code's distance from every class, then ties'."""
    start, parts = 0, []
    for batch in flat_chunks(x):
        own = decided.values[start : (start := start + len(batch))]
        signs = np.zeros((len(batch), _OWN_SIGNS))
        if isinstance(predictor, Generator):
            means = predictor.mixture.means.astype(float)
            # A blank row is easy to rebuild, but tells nothing.
            error = schema.misfit(batch, predictor.decode(own))
            error += _BLANK_ERROR * schema.blank_rows(batch)
            nearest = means[(np.square(means).sum(axis=1) - 2 * own @ means.T).argmin(axis=1)]
            distance = np.square(own - nearest).sum(axis=1)
            signs = np.log(np.column_stack([error, distance]) + 1e-6)
        parts.append(np.hstack([signs, ties.signs(ties.reader.values(batch))]) if ties else signs)
    return np.concatenate(parts)

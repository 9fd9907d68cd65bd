"""How unlike the training data an input is, ranked among rows that were held out of training."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from tfcvae._batches import RowArray, flat_chunks
from tfcvae._data import Schema
from tfcvae._data.names import counted, listed
from tfcvae._errors import notice
from tfcvae._files import opening
from tfcvae._model.predictor import Decisions, Predictor
from tfcvae._novelty.signs import SIGNS
from tfcvae._novelty.signs.base import Sign, Subjects
from tfcvae._novelty.signs.network import NETWORK_SIGNS
from tfcvae._novelty.ties.ties import Ties

# One ordinary input in a hundred lies above this.
UNUSUAL = 0.99
_ORDINARY = 0.95  # Rows below this rank are plainly ordinary.
_FILE = "novelty.npz"
_ARRAYS = ("centre", "spread", "scores", "ranks")


@dataclass(frozen=True, eq=False)
class Novelty:
    """A row's score is its worst sign, counted in that sign's units above its centre.

    Arrays over signs have an entry for each of `signs`, and then four for any `ties`.
    """

    centre: np.ndarray  # These are the signs' medians over the held-out rows.
    spread: np.ndarray
    scores: np.ndarray  # These are those rows' distinct scores, in order.
    ranks: np.ndarray
    ties: Ties | None = None  # Only tables and flat arrays have them, from format 2.
    signs: tuple[Sign, ...] = NETWORK_SIGNS  # Formats 1 and 2 name none, and have these two.

    @property
    def names(self) -> tuple[str, ...]:
        return (*(sign.name for sign in self.signs), *(Ties.sign_names if self.ties else ()))

    @property
    def units(self) -> np.ndarray:
        """How far each sign rises for one point of the score."""
        return self.spread / weights_of(self.signs, self.ties)

    def of(
        self,
        predictor: Predictor,
        schema: Schema,
        x: RowArray,
        decided: Decisions,
        inputs: Any = None,
    ) -> np.ndarray:
        """From 0 to 1: the share of held-out rows that look more ordinary than each of `x`.

        Without the raw `inputs`, the signs that read them have no say.
        """
        ranked = self.ranked(self.score(predictor, schema, x, decided, inputs))
        return ranked if inputs is None else np.maximum(ranked, schema.least_novelty(inputs))

    def score(
        self,
        predictor: Predictor,
        schema: Schema,
        x: RowArray,
        decided: Decisions,
        inputs: Any = None,
    ) -> np.ndarray:
        subjects = Subjects.of_tensor(predictor, schema, x, decided, inputs)
        return ((measured(self.signs, self.ties, subjects) - self.centre) / self.units).max(axis=1)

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
        return (self.centre + score * self.units)[len(self.signs) :]

    def culprits(self, x: RowArray, novelty: np.ndarray) -> np.ndarray:
        """For each row, the column that fits it least if it is unusual, and otherwise None."""
        names, start = np.full(len(novelty), None), 0
        if self.ties is None or not (novelty > UNUSUAL).any():
            return names
        bounds = self.bounds(self.score_at(_ORDINARY))
        for batch in flat_chunks(x):
            rows = np.flatnonzero(novelty[start : start + len(batch)] > UNUSUAL)
            values = self.ties.reader.values(batch[rows])
            # A row may be unusual by its text, or as a whole.
            is_to_blame = (self.ties.signs(values) > bounds).any(axis=1)
            columns = self.ties.culprits(values[is_to_blame], self.units[len(self.signs) :])
            names[start + rows[is_to_blame]] = self.ties.names[columns].tolist()
            start += len(batch)
        return names

    def save(self, folder: Path) -> None:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays["signs"] = np.array([sign.name for sign in self.signs], str)
        for each in filter(None, [*self.signs, self.ties]):
            arrays |= each.to_arrays()
        np.savez_compressed(folder / _FILE, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with opening(folder / _FILE), np.load(folder / _FILE) as saved:
            own: dict[str, Any] = {name: saved[name] for name in _ARRAYS}
            if "signs" in saved:
                own["signs"] = tuple(SIGNS[name].from_arrays(saved) for name in saved["signs"])
            has_ties = any(name.startswith(Ties.prefix) for name in saved)
            return cls(**own, ties=Ties.from_arrays(saved) if has_ties else None)


def measured(signs: Sequence[Sign], ties: Ties | None, subjects: Subjects) -> np.ndarray:
    """Each row's value of each sign. One that lacks the raw inputs which it reads gives -inf."""
    columns = [
        np.full(subjects.x.shape[0], -np.inf)
        if sign.reads_inputs and subjects.inputs is None
        else sign.measure(subjects)
        for sign in signs
    ]
    if ties:
        batches = (ties.signs(ties.reader.values(batch)) for _, batch in subjects.batches())
        columns.append(np.concatenate([*batches]))
    return np.column_stack(columns).astype(float, copy=False)


def weights_of(signs: Sequence[Sign], ties: Ties | None) -> np.ndarray:
    return np.array([sign.weight for sign in signs] + [1.0] * len(Ties.sign_names) * bool(ties))


def tell_of_unusual(
    count: int, rows: int, culprits: Counter[str], doubt: str = "confidence"
) -> None:
    """Give a notice if clearly more rows are unusual than ordinary data would bring."""
    if count > 3 * (1 - UNUSUAL) * rows:
        often = [name for name, times in culprits.most_common(3) if times >= count / 10]
        notice(
            f"Unlike the training data, with a novelty above {UNUSUAL}: {count:,} of "
            f"{counted(rows, 'row')}. Their {doubt} may mislead."
            + f" What fits least is most often {listed(often)}."
            * bool(often)
        )

"""A profile is what a run keeps of its training rows, so that `drift` needs none of them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy import stats

from tfcvae._data import Rows, Schema
from tfcvae._model.predictor import Predictor
from tfcvae._validate.drift.histograms import (
    BINS,
    CategoryHistogram,
    Histogram,
    NumberHistogram,
    histogram_of,
)
from tfcvae._validate.drift.measures import measured

FILE = "drift.npz"
_MOST_NUMBERS, _MOST_SCORED, _SCORED_AT_ONCE = 50_000_000, 10_000, 1_000
_UNSURE = 0.25  # the share of rows that count as unsure
_SURER = 0.54  # how often a training row may be surer than a held-out one


@dataclass(frozen=True)
class ScoreHistogram:
    """The bins are deciles of the log odds, for two classes.

    With more, they are the likeliest class, and whether the model is sure of it.
    """

    edges: list[float]
    counts: list[int]
    means: list[float]  # each class's mean probability

    @classmethod
    def fit(cls, probabilities: np.ndarray) -> Self:
        shares = np.arange(1, BINS) / BINS if probabilities.shape[1] == 2 else [_UNSURE]
        # Rows with one score stay together, whichever way another runtime rounds it.
        edges = (np.unique(np.quantile(_log_odds(probabilities), shares)) + 1e-3).tolist()
        counts = cls(edges, [], []).count(probabilities)
        return cls(edges, counts.tolist(), probabilities.mean(axis=0, dtype=float).tolist())

    def count(self, probabilities: np.ndarray) -> np.ndarray:
        bins, classes = (
            np.searchsorted(self.edges, _log_odds(probabilities)),
            probabilities.shape[1],
        )
        if classes == 2:
            return np.bincount(bins, minlength=len(self.edges) + 1)
        groups = min(classes, BINS)
        return np.bincount(
            2 * (probabilities.argmax(axis=1) * groups // classes) + bins, minlength=2 * groups
        )


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Return the log odds of the second of two classes, or of the likeliest against the next."""
    pair = probabilities if probabilities.shape[1] == 2 else np.sort(probabilities)[:, -2:]
    return np.diff(np.log(pair.astype(float) + 1e-30))[:, 0]


@dataclass(frozen=True)
class Profile:
    columns: dict[str, Histogram]
    score: ScoreHistogram

    @classmethod
    def fit(
        cls, predictor: Predictor, schema: Schema, train: Rows, held: np.ndarray | None = None
    ) -> Self:
        """Profile the training rows.

        `held` are the probabilities of rows that the model wasn't fitted on. They stand for the
        score where the model is surer of its training rows, as no new rows would match those.
        """
        most = max(_MOST_NUMBERS // int(np.prod(train.inputs.shape[1:])), _SCORED_AT_ONCE)
        frame = measured(schema, sampled(train, most).inputs)
        own = probabilities_of(predictor, schema, sampled(train, min(most, _MOST_SCORED)))
        if held is not None and len(held) and _is_surer(own, held):
            own = held
        columns = {str(name): histogram_of(values) for name, values in frame.items()}
        return cls(columns, ScoreHistogram.fit(own))

    def save(self, folder: Path) -> None:
        content = np.frombuffer(json.dumps(asdict(self)).encode(), np.uint8)
        np.savez_compressed(folder / FILE, allow_pickle=False, json=content)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / FILE) as arrays:
            saved = json.loads(arrays["json"].tobytes())
        columns: dict[str, Histogram] = {
            name: NumberHistogram(**each) if "edges" in each else CategoryHistogram(**each)
            for name, each in saved["columns"].items()
        }
        return cls(columns, ScoreHistogram(**saved["score"]))


def _is_surer(own: np.ndarray, held: np.ndarray) -> bool:
    first, second = np.abs(_log_odds(own)), np.abs(_log_odds(held))
    # With so few distinct rows, the model has learned none by heart.
    if len(np.unique(first)) < len(first) / 20:
        return False
    return bool(stats.mannwhitneyu(first, second).statistic > _SURER * len(first) * len(second))


def sampled(rows: Rows, most: int) -> Rows:
    if len(rows) <= most:
        return rows
    return rows.take(np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False)))


def probabilities_of(predictor: Predictor, schema: Schema, rows: Rows) -> np.ndarray:
    starts = range(0, len(rows), _SCORED_AT_ONCE)
    batches = (rows.take(slice(start, start + _SCORED_AT_ONCE)).inputs for start in starts)
    decided = (predictor.decide(schema.transform(inputs, quiet=True)) for inputs in batches)
    return np.concatenate([each.probabilities for each in decided])

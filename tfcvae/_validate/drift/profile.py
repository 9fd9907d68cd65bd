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
from tfcvae._validate.intervals import worth

FILE = "drift.npz"
_MOST_NUMBERS, _MOST_SCORED, _SCORED_AT_ONCE = 50_000_000, 10_000, 1_000
_UNSURE = 0.25  # the share of rows that count as unsure
_SURER = 0.54  # how often a training row may be surer than a held-out one


@dataclass(frozen=True)
class ScoreHistogram:
    """The bins are deciles of an amount, or of the log odds of two classes.

    With more classes, they are the likeliest class, and whether the model is sure of it.
    `expected` is always (rows, classes) probabilities, or (rows, 1) amounts.
    """

    edges: list[float]
    counts: list[int]
    means: list[float]  # each class's mean probability, or the mean amount

    @classmethod
    def fit(cls, expected: np.ndarray, weights: np.ndarray | None = None) -> Self:
        shares = np.arange(1, BINS) / BINS if expected.shape[1] <= 2 else [_UNSURE]
        scores, own = _scores(expected), worth(weights, len(expected))
        # Rows with one score stay together, whichever way another runtime rounds it.
        slack = 1e-3 * (scores.std() or 1 if expected.shape[1] == 1 else 1)
        edges = (np.unique(np.quantile(scores, shares)) + slack).tolist()
        counts = cls(edges, [], []).count(expected, own).round().astype(int)
        return cls(edges, counts.tolist(), np.average(expected, axis=0, weights=own).tolist())

    def count(self, expected: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        bins, classes = np.searchsorted(self.edges, _scores(expected)), expected.shape[1]
        if classes <= 2:
            return np.bincount(bins, weights, len(self.edges) + 1)
        groups = min(classes, BINS)
        likeliest = expected.argmax(axis=1) * groups // classes
        return np.bincount(2 * likeliest + bins, weights, 2 * groups)


def _scores(expected: np.ndarray) -> np.ndarray:
    return expected[:, 0] if expected.shape[1] == 1 else _log_odds(expected)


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
        cls,
        predictor: Predictor,
        schema: Schema,
        train: Rows,
        held: np.ndarray | None = None,
        held_weights: np.ndarray | None = None,
    ) -> Self:
        """Profile the training rows.

        `held` are the probabilities of rows that the model wasn't fitted on. They stand for the
        score where the model is surer of its training rows, as no new rows would match those.
        """
        most = max(_MOST_NUMBERS // int(np.prod(train.inputs.shape[1:])), _SCORED_AT_ONCE)
        some, scored = sampled(train, most), sampled(train, min(most, _MOST_SCORED))
        frame = measured(schema, some.inputs)
        own, weights = probabilities_of(predictor, schema, scored), scored.weights
        if held is not None and len(held) and _is_surer(own, held):
            own, weights = held, held_weights
        columns = {
            str(name): histogram_of(values, some.weights, schema.codes.get(str(name), ()))
            for name, values in frame.items()
        }
        return cls(columns, ScoreHistogram.fit(own, weights))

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
    """Return each row's probabilities, or its amount for one unit of exposure."""
    starts = range(0, len(rows), _SCORED_AT_ONCE)
    batches = (rows.take(slice(start, start + _SCORED_AT_ONCE)).inputs for start in starts)
    decided = (predictor.decide(schema.transform(inputs, quiet=True)) for inputs in batches)
    return np.concatenate([each.expected for each in decided])

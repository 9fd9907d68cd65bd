"""Compare new rows with a run's profile: which columns moved, and which of them moved the score."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass

import numpy as np

from tfcvae._batches import RowArray
from tfcvae._data import Rows, Schema
from tfcvae._data.names import counted, listed
from tfcvae._data.rows import concatenated
from tfcvae._errors import InputError, notice
from tfcvae._model.predictor import Decisions, Predictor
from tfcvae._validate.drift.measures import columns_of, measured, with_column
from tfcvae._validate.drift.profile import Profile
from tfcvae._validate.drift.stability import Stability, stability

# Each column's effect costs a pass over the kept rows.
_MOST_KEPT, _MOST_NUMBERS_KEPT, _MOST_TRIED = 5_000, 2**23, 50


@dataclass(frozen=True)
class Tally:
    """A tally is all that is kept of the new rows: their counts in the bins, and a sample.

    Weighted rows are counted as the number of equal rows that they are worth.
    """

    columns: dict[str, np.ndarray]
    score: np.ndarray
    means: np.ndarray  # (classes,)
    sample: Rows
    rows: int


@dataclass(frozen=True)
class Monitor:
    """The monitor follows the mean probability of `positive`, or else of the most changed class.

    Of an amount it follows the mean prediction, for one unit of exposure.
    """

    predictor: Predictor
    schema: Schema
    profile: Profile
    positive: int | None = None

    def compare(self, batches: Iterable[Rows]) -> dict[str, object]:
        tally, profile = self.tally(batches), self.profile
        found = self.stabilities(tally)
        score = stability(np.array(profile.score.counts), tally.score)
        rows = tally.rows
        if unsure := [name for name, s in {**found, "(score)": score}.items() if not s.can_tell]:
            notice(
                f"With {counted(rows, 'row')} against those of training, only a large shift would "
                f"show in {listed(unsure, most=3)}. Smaller ones are called stable."
            )
        moved = np.abs(tally.means - profile.score.means).argmax()
        label = int(moved) if self.positive is None else self.positive
        ranked = sorted(found, key=lambda name: -found[name].psi)
        effects = dict(self._effects(tally.sample, ranked, label))
        columns = [
            {
                "column": name,
                **_judged(found[name]),
                **effects.get(name, {"effect": None, "changed": None}),
                "bins": self._bins(name, tally.columns[name]),
            }
            for name in ranked
        ]
        means = {"training": profile.score.means[label], "new": float(tally.means[label])}
        of_score = {**_judged(score), "class": (*self.schema.classes, None)[label], **means}
        return {"examples": rows, "score": of_score, "columns": columns}

    def stabilities(self, tally: Tally) -> dict[str, Stability]:
        known = self.profile.columns.items()
        return {name: stability(np.array(each.counts), tally.columns[name]) for name, each in known}

    def tally(self, batches: Iterable[Rows]) -> Tally:
        profile, random = self.profile, np.random.default_rng(0)
        columns = {name: np.zeros(len(each.counts)) for name, each in profile.columns.items()}
        score, sums = np.zeros(len(profile.score.counts)), np.zeros(len(profile.score.means))
        most = min(_MOST_KEPT, 1 + _MOST_NUMBERS_KEPT // int(np.prod(self.schema.shape)))
        sample, lots, squares, count = None, np.empty(0), 0.0, 0
        for rows in batches:
            weights = rows.stands_for
            squares, count = squares + weights @ weights, count + len(rows)
            frame = measured(self.schema, rows.inputs)
            for name, histogram in profile.columns.items():
                columns[name] += histogram.count(frame[name], weights)
            expected = self._decide(rows.inputs).expected
            score += profile.score.count(expected, weights)
            sums += weights @ expected
            if sample is None or not columns_of(self.schema, rows.inputs).empty:
                sample = rows if sample is None else concatenated(sample, rows)
                lots = np.r_[lots, random.random(len(rows))]
                kept = np.argsort(lots)[:most]
                sample, lots = sample.take(kept), lots[kept]
        assert sample is not None
        if not squares:
            raise InputError("Every row has a weight of 0, so there is nothing to compare.")

        def effective(counts: np.ndarray) -> np.ndarray:
            return (counts * score.sum() / squares).round().astype(int)

        by_column = {name: effective(counts) for name, counts in columns.items()}
        return Tally(by_column, effective(score), sums / score.sum(), sample, count)

    def _decide(self, inputs: RowArray) -> Decisions:
        return self.predictor.decide(self.schema.transform(inputs, quiet=True))

    def _effects(
        self, sample: Rows, names: list[str], label: int
    ) -> Iterator[tuple[str, dict[str, float | None]]]:
        """Yield how the model's answers differ from those with one column spread as in training."""
        if sample.weights is not None and sample.weights.any():
            # Drawn by their weights, the rows are spread as the population is.
            below = sample.weights.cumsum()
            wanted = (np.arange(len(sample)) + 0.5) / len(sample) * below[-1]
            sample = sample.take(np.searchsorted(below, wanted))
        frame = columns_of(self.schema, inputs := sample.inputs)
        if not (names := [name for name in names if name in frame][:_MOST_TRIED]):
            return
        now, random = self._decide(inputs), np.random.default_rng(0)
        for name in names:
            values = self.profile.columns[name].restored(frame[name], random)
            then = self._decide(with_column(self.schema, inputs, name, values))
            effect = (now.expected - then.expected)[:, label].mean(dtype=float)
            changed = float(np.mean(now.labels != then.labels)) if self.schema.classes else None
            yield name, {"effect": float(effect), "changed": changed}

    def _bins(self, name: str, new: np.ndarray) -> list[dict[str, object]]:
        histogram = self.profile.columns[name]
        old = np.array(histogram.counts)
        shares = zip(histogram.labels, old / old.sum(), new / new.sum(), strict=True)
        return [
            {"value": label, "training": float(before), "new": float(after)}
            for label, before, after in shares
            if before or after
        ]


def _judged(found: Stability) -> dict[str, object]:
    return {**asdict(found), "verdict": found.verdict}

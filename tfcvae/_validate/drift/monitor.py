"""Compare new rows with a run's profile: which columns moved, and which of them moved the score."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass

import numpy as np

from tfcvae._batches import RowArray
from tfcvae._data import Rows, Schema
from tfcvae._data.names import counted, listed
from tfcvae._data.rows import concatenated
from tfcvae._errors import notice
from tfcvae._model.predictor import Decisions, Predictor
from tfcvae._validate.drift.measures import columns_of, measured, with_column
from tfcvae._validate.drift.profile import Profile
from tfcvae._validate.drift.stability import Stability, stability

# Each column's effect costs a pass over the kept rows.
_MOST_KEPT, _MOST_NUMBERS_KEPT, _MOST_TRIED = 5_000, 2**23, 50


@dataclass(frozen=True)
class Tally:
    """A tally is all that is kept of the new rows: their counts in the bins, and a sample."""

    columns: dict[str, np.ndarray]
    score: np.ndarray
    means: np.ndarray  # (classes,)
    sample: Rows


@dataclass(frozen=True)
class Monitor:
    """The monitor follows the mean probability of `positive`, or else of the most changed class."""

    predictor: Predictor
    schema: Schema
    profile: Profile
    positive: int | None = None

    def compare(self, batches: Iterable[Rows]) -> dict[str, object]:
        tally, profile = self.tally(batches), self.profile
        found = self.stabilities(tally)
        score = stability(np.array(profile.score.counts), tally.score)
        rows = int(tally.score.sum())
        if unsure := [name for name, s in {**found, "(score)": score}.items() if not s.can_tell]:
            notice(
                f"With {counted(rows, 'row')} against those of training, only a large shift would "
                f"show in {listed(unsure, most=3)}. Smaller ones are called stable."
            )
        moved = np.abs(tally.means - profile.score.means).argmax()
        label = int(moved) if self.positive is None else self.positive
        ranked = sorted(found, key=lambda name: -found[name].psi)
        effects = dict(self._effects(tally.sample.inputs, ranked, label))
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
        of_score = {**_judged(score), "class": self.schema.classes[label], **means}
        return {"examples": rows, "score": of_score, "columns": columns}

    def stabilities(self, tally: Tally) -> dict[str, Stability]:
        known = self.profile.columns.items()
        return {name: stability(np.array(each.counts), tally.columns[name]) for name, each in known}

    def tally(self, batches: Iterable[Rows]) -> Tally:
        profile, random = self.profile, np.random.default_rng(0)
        columns = {name: np.zeros(len(each.counts), int) for name, each in profile.columns.items()}
        score, sums = np.zeros(len(profile.score.counts), int), np.zeros(len(self.schema.classes))
        most = min(_MOST_KEPT, 1 + _MOST_NUMBERS_KEPT // int(np.prod(self.schema.shape)))
        sample, lots = None, np.empty(0)
        for rows in batches:
            frame = measured(self.schema, rows.inputs)
            for name, histogram in profile.columns.items():
                columns[name] += histogram.count(frame[name])
            probabilities = self._decide(rows.inputs).probabilities
            score += profile.score.count(probabilities)
            sums += probabilities.sum(axis=0, dtype=float)
            if sample is None or not columns_of(self.schema, rows.inputs).empty:
                sample = rows if sample is None else concatenated(sample, rows)
                lots = np.r_[lots, random.random(len(rows))]
                kept = np.argsort(lots)[:most]
                sample, lots = sample.take(kept), lots[kept]
        assert sample is not None
        return Tally(columns, score, sums / score.sum(), sample)

    def _decide(self, inputs: RowArray) -> Decisions:
        return self.predictor.decide(self.schema.transform(inputs, quiet=True))

    def _effects(
        self, inputs: RowArray, names: list[str], label: int
    ) -> Iterator[tuple[str, dict[str, float]]]:
        """Yield how the model's answers differ from those with one column spread as in training."""
        frame = columns_of(self.schema, inputs)
        if not (names := [name for name in names if name in frame][:_MOST_TRIED]):
            return
        now, random = self._decide(inputs), np.random.default_rng(0)
        for name in names:
            values = self.profile.columns[name].restored(frame[name], random)
            then = self._decide(with_column(self.schema, inputs, name, values))
            effect = (now.probabilities - then.probabilities)[:, label].mean(dtype=float)
            changed = np.mean(now.labels != then.labels)
            yield name, {"effect": float(effect), "changed": float(changed)}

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

"""Hold predicted amounts beside the true ones, and give their scores with intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from tfcvae._data import Rows, Schema
from tfcvae._losses.base import AmountLoss
from tfcvae._model.amount_card import AmountCard
from tfcvae._validate.bands import tenths
from tfcvae._validate.check import Interval
from tfcvae._validate.groups import grouped
from tfcvae._validate.held_out import load_arrays, save_arrays
from tfcvae._validate.intervals import (
    LEVEL,
    Share,
    mean_interval,
    quantile,
    share_of,
    units_of,
    variance_of,
    worth,
)

SCORES = ("rmse", "mae", "deviance_explained", "coverage")


@dataclass(frozen=True, eq=False)
class AmountOutcomes:
    """These are a model's answers for at least one row, beside the rows' amounts."""

    loss: AmountLoss
    amounts: np.ndarray
    predicted: np.ndarray
    low: np.ndarray
    high: np.ndarray
    exposure: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None

    @classmethod
    def of(cls, model: AmountCard, schema: Schema, rows: Rows, *, quiet: bool = True) -> Self:
        assert rows.labels is not None
        found = model.predict(schema.transform(rows.inputs, quiet=quiet), rows.covers)
        answers = found.prediction, found.low, found.high
        return cls(model.loss, rows.labels, *answers, rows.covers, rows.weights, rows.groups)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        own: dict[str, Any] = {
            name: np.concatenate([vars(p)[name] for p in parts]) for name in parts[0]._arrays
        }
        return replace(parts[0], **own)

    def save(self, folder: Path) -> None:
        """Save them as a run's folds."""
        save_arrays(folder, self._arrays)

    @classmethod
    def load(cls, folder: Path, loss: AmountLoss) -> Self:
        return cls(loss, **load_arrays(folder))

    @property
    def _arrays(self) -> dict[str, Any]:
        own = {each.name: getattr(self, each.name) for each in fields(self)[1:]}
        return {name: values for name, values in own.items() if values is not None}

    def __len__(self) -> int:
        return len(self.amounts)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: values[rows] for name, values in self._arrays.items()})

    @cached_property
    def units(self) -> np.ndarray | None:
        return units_of(self.groups)

    @property
    def residuals(self) -> np.ndarray:
        return self.amounts - self.predicted

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))

    def interval_of_mean(self, values: np.ndarray) -> Interval:
        return mean_interval(values, self.units, self.weights)

    @property
    def is_covered(self) -> np.ndarray:
        return (self.low <= self.amounts) & (self.amounts <= self.high)

    @cached_property
    def coverage(self) -> Share:
        return share_of(self.is_covered, self.units, self.weights)

    @property
    def usual(self) -> float:
        """Return the rows' mean amount for one unit of exposure."""
        return self.mean(self.amounts) / self.mean(self.exposure)

    @cached_property
    def deviances(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's deviance from its prediction, and from the rows' own mean rate."""
        rates = self.amounts / self.exposure
        own = self.exposure * self.loss.deviance(rates, self.predicted / self.exposure)
        if not np.ptp(rates):
            return own, np.zeros(len(self))
        return own, self.exposure * self.loss.deviance(rates, np.full(len(self), self.usual))

    @property
    def deviance_explained(self) -> float | None:
        """Under squared error this is R². Rows that all have one amount have none."""
        own, plain = map(self.mean, self.deviances)
        return 1 - own / plain if plain else None

    def interval_of_explained(self, level: float = LEVEL) -> Interval | None:
        if (explained := self.deviance_explained) is None:
            return None
        (own, plain), shares = self.deviances, worth(self.weights, len(self))
        influence = shares * (own - (1 - explained) * plain) / (shares @ plain)
        half = quantile(self.units, level) * np.sqrt(variance_of(influence, self.units))
        return float(explained - half), float(min(explained + half, 1))

    def point_scores(self) -> dict[str, Any]:
        scores = {
            "examples": len(self),
            "rmse": self.mean(self.residuals**2) ** 0.5,
            "mae": self.mean(np.abs(self.residuals)),
            "deviance": self.mean(self.deviances[0]),
            "deviance_explained": self.deviance_explained,
            "coverage": self.coverage.value,
            "mean_prediction": self.mean(self.predicted),
            "mean_amount": self.mean(self.amounts),
        }
        if self.weights is not None:
            scores["effective_rows"] = float(worth(self.weights, len(self)).sum())
        return scores

    def scores(self) -> dict[str, Any]:
        intervals = {
            "rmse": np.sqrt(np.maximum(self.interval_of_mean(self.residuals**2), 0)),
            "mae": np.maximum(self.interval_of_mean(np.abs(self.residuals)), 0),
            "deviance_explained": self.interval_of_explained(),
            "coverage": self.coverage.interval(),
            "mean_amount": self.interval_of_mean(self.amounts),
        }
        known = {key: [*map(float, ends)] for key, ends in intervals.items() if ends is not None}
        return {**self.point_scores(), "intervals": known}

    def bands(self) -> list[Self]:
        """Divide the rows into tenths by their prediction, or fewer where they are few."""
        return [self.take(rows) for rows in tenths(self.predicted, self.weights)]

    def by_group(self, column: str, cells: np.ndarray) -> Iterator[dict[str, object]]:
        """Yield the scores of each group of `cells`, which are strings."""
        codes, names = grouped(cells)
        for code, name in enumerate(names):
            yield {"column": column, "value": name, **self.take(codes == code).scores()}


def scores_of_amounts(model: AmountCard, outcomes: AmountOutcomes | None) -> dict[str, Any]:
    """Give what the JSON says of the card, and its scores, which are None without outcomes."""
    terms = model.card.terms
    return {
        "loss": model.loss.name,
        "exact": True,
        "terms": len(terms),
        "pairs": sum(bool(term.sides) for term in terms),
        "examples": 0,
        **dict.fromkeys((*SCORES, "deviance", "mean_prediction", "mean_amount")),
        "intervals": {},
        **(outcomes.scores() if outcomes else {}),
    }

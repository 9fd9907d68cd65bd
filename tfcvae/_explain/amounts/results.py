"""`explain` and `counterfactual` return these classes for an amount."""

from dataclasses import asdict, dataclass, field
from typing import Any

from tfcvae._explain.results import Change, Reason
from tfcvae._novelty.ranking import UNUSUAL
from tfcvae._spelling import spelled_points


@dataclass(frozen=True, kw_only=True)
class AmountReason(Reason):
    """`weight` is a column's points, and `without` the prediction if it had none.

    Under a log link, `factor` is what those points multiply the amount by. Otherwise it is None,
    and the points are in the label's units, for one unit of any exposure.
    """

    factor: float | None = None

    @property
    def effect(self) -> str:
        """Spell the points as people read them, such as "+1,200" or "× 1.30"."""
        return spelled_points(self.weight, multiplies=self.factor is not None)


@dataclass(frozen=True, kw_only=True, eq=False)
class AmountCounterfactual:
    """This is a small change of a row that should take its prediction to `target`, or past it.

    `verified` says that `input`, just as it is, does so, and `prediction` is then its amount.
    `plausible` and `novelty` are as for a class's counterfactual.
    """

    target: float
    verified: bool = False
    changes: tuple[Change, ...] = ()
    prediction: float | None = None
    plausible: bool | None = None
    novelty: float | None = None
    alternatives: tuple["AmountCounterfactual", ...] = ()
    input: Any = field(default=None, repr=False)

    def to_json(self) -> dict[str, object]:
        plain = ("target", "verified", "prediction", "plausible", "novelty")
        changes = [change.to_json() for change in self.changes]
        return {**{key: getattr(self, key) for key in plain}, "changes": changes}


@dataclass(frozen=True, kw_only=True, eq=False)
class AmountExplanation:
    """This explains one prediction. `base` is the amount of a row with no points."""

    id: str
    label: float | None
    prediction: float
    low: float
    high: float
    base: float
    exposure: float | None
    novelty: float | None
    unusual_column: str | None
    reasons: tuple[AmountReason, ...]
    counterfactual: AmountCounterfactual | None  # None unless an amount was asked for
    input: Any = field(repr=False)
    alternatives: tuple[AmountCounterfactual, ...] | None = None  # None unless they were asked for

    @property
    def is_unusual(self) -> bool:
        return self.novelty is not None and self.novelty > UNUSUAL

    def to_json(self) -> dict[str, object]:
        plain = ("id", "label", "prediction", "low", "high", "base", "exposure", "novelty")
        others = self.alternatives
        return {
            **{key: getattr(self, key) for key in (*plain, "unusual_column")},
            "reasons": [asdict(reason) for reason in self.reasons],
            "counterfactual": self.counterfactual and self.counterfactual.to_json(),
            **({} if others is None else {"alternatives": [each.to_json() for each in others]}),
        }

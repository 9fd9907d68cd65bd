"""A run reports on itself through checks, which have a verdict, and through warnings."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

PASS, WEAK, FAIL, SKIPPED = "pass", "weak", "fail", "skipped"
OF_SCORES = ("skill", "calibration")
OF_EXPLANATIONS = ("reasons", "counterfactuals", "splits")
Interval = tuple[float, float]
CheckRecord = Mapping[str, Any]  # a `Check` as `run.json` holds it

_UNRECORDED = "The run has no record of it. `tfcvae report` measures it on the run's rows."
_NO_SKILL = "The check of skill fails, so even a true explanation would only describe noise."


@dataclass(frozen=True, kw_only=True)
class Check:
    """`value` and `control` are shares, and `message` says of what. The interval is at 95%.

    A skipped check has no figures, and `why` gives the cause.
    """

    name: str
    value: float | None
    interval: Interval | None
    control: float | None
    verdict: str
    message: str = ""
    why: str | None = None

    @classmethod
    def skipped(cls, name: str, why: str) -> Self:
        return cls(name=name, value=None, interval=None, control=None, verdict=SKIPPED, why=why)

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "interval": self.interval and list(self.interval)}


@dataclass(frozen=True)
class RunWarning:
    """A warning's message gives the likely cause, and the remedy."""

    code: str
    message: str

    def to_json(self) -> dict[str, object]:
        return asdict(self)


def all_checks(
    recorded: Iterable[CheckRecord], measured: Iterable[Check] = (), *, why: str = _UNRECORDED
) -> list[CheckRecord]:
    """List every check in its usual order. A `measured` one replaces the `recorded` one.

    A check that is in neither is skipped, for the cause `why`. So is a check of explanations that
    would pass although the model has no skill.
    """
    found: dict[str, CheckRecord] = {
        name: Check.skipped(name, why).to_json() for name in (*OF_SCORES, *OF_EXPLANATIONS)
    }
    found |= {check["name"]: {"why": None, **check} for check in recorded}
    found |= {check.name: check.to_json() for check in measured}
    if found["skill"]["verdict"] == FAIL:
        for name in OF_EXPLANATIONS:
            if found[name]["verdict"] == PASS:
                found[name] = Check.skipped(name, _NO_SKILL).to_json()
    return list(found.values())


def checks_of(record: Mapping[str, Any]) -> list[CheckRecord]:
    """List every check of the run whose `run.json` is `record`, whichever release wrote it."""
    return all_checks(record.get("checks", ()))


def failures(record: Mapping[str, Any]) -> list[str]:
    """Give a notice's text for each check that the run failed."""
    return [
        f"This run failed its check of {check['name']} ({check['value']:.1%}"
        + ("" if check["control"] is None else f", against {check['control']:.1%}")
        + f"). {check['message']}"
        for check in checks_of(record)
        if check["verdict"] == FAIL
    ]

"""What a run says of itself: checks that have a verdict, and warnings."""

from dataclasses import asdict, dataclass

PASS, WEAK, FAIL = "pass", "weak", "fail"
Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Check:
    """`value` and `control` are shares, and `message` says of what. The interval is at 95%."""

    name: str
    value: float
    interval: Interval | None
    control: float | None
    verdict: str
    message: str = ""

    def to_json(self) -> dict[str, object]:
        return {**asdict(self), "interval": self.interval and list(self.interval)}


@dataclass(frozen=True)
class Caution:
    """A warning. Its message gives the likely cause, and the remedy."""

    code: str
    message: str

    def to_json(self) -> dict[str, object]:
        return asdict(self)

"""Hold and check what `edit` is asked to change."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from os import PathLike

from tfcvae._errors import InputError
from tfcvae._settings.score_scale import ScoreScale

# Probabilities are float32, and have a floor. A cut-off nearer to 0 or 1 would go unheeded.
_MARGIN = 1e-6


@dataclass(frozen=True, kw_only=True)
class Changes:
    """`costs` are those of a false positive and of a false negative.

    `drop_terms` may be one comma-separated text, and `names` and `adverse` lists of `TERM=TEXT`.
    """

    threshold: float | None = None
    costs: Sequence[float] | None = None
    drop_terms: str | Sequence[str] = ()
    names: Mapping[str, str] | Sequence[str] = ()
    adverse: Mapping[str, str] | Sequence[str] = ()
    scale: str | Sequence[float] | None = None
    card: str | PathLike[str] | None = None

    def __post_init__(self) -> None:
        if not (self.sets_cutoff or self.refitting_flag or self.names or self.adverse):
            raise InputError(
                "Say what to change: --threshold, --costs, --drop-terms, --name, --adverse, "
                "--scale or --card."
            )
        if self.scale is not None:
            ScoreScale.of(self.scale)
        if self.card is not None and self.drop_terms:
            raise InputError(
                "--drop-terms fits the points again, which would undo --card. Use one at a time."
            )
        if self.threshold is not None and self.costs is not None:
            raise InputError("--threshold and --costs both set the cut-off. Choose one.")
        if self.threshold is not None:
            check_threshold(self.threshold, "--threshold is")
        if self.costs is not None and not (
            len(self.costs) == 2
            and all(isinstance(c, Real) and 0 < c < math.inf for c in self.costs)
        ):
            raise InputError(
                "--costs takes two numbers above 0, the costs of a false positive and of a false "
                f"negative, as in 1,5; got {','.join(map(str, self.costs))}."
            )

    @property
    def refitting_flag(self) -> str | None:
        """Name a change that gives the model other points, and so needs the run's own rows."""
        asked = {
            "--drop-terms": self.drop_terms or None,
            "--card": self.card,
            "--scale": self.scale,
        }
        return next((flag for flag, value in asked.items() if value is not None), None)

    @property
    def sets_cutoff(self) -> bool:
        return self.threshold is not None or self.costs is not None


def check_threshold(value: object, what: str) -> None:
    if not isinstance(value, Real) or not _MARGIN <= float(value) <= 1 - _MARGIN:
        raise InputError(
            f"{what} {value}, but a cut-off is a probability, from {_MARGIN:f} to {1 - _MARGIN}."
        )

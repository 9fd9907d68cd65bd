"""Hold and check what `edit` is asked to change."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

from tfcvae._errors import InputError

# Probabilities are float32, and have a floor. A cut-off nearer to 0 or 1 would go unheeded.
_MARGIN = 1e-6


@dataclass(frozen=True, kw_only=True)
class Changes:
    """`costs` are those of a false positive and of a false negative.

    `drop_terms` may be one comma-separated text, and `names` a list of `TERM=TEXT`.
    """

    threshold: float | None = None
    costs: Sequence[float] | None = None
    drop_terms: str | Sequence[str] = ()
    names: Mapping[str, str] | Sequence[str] = ()

    def __post_init__(self) -> None:
        if not (self.sets_cutoff or self.drop_terms or self.names):
            raise InputError("Say what to change: --threshold, --costs, --drop-terms or --name.")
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
    def sets_cutoff(self) -> bool:
        return self.threshold is not None or self.costs is not None


def check_threshold(value: object, what: str) -> None:
    if not isinstance(value, Real) or not _MARGIN <= float(value) <= 1 - _MARGIN:
        raise InputError(
            f"{what} {value}, but a cut-off is a probability, from {_MARGIN:f} to {1 - _MARGIN}."
        )

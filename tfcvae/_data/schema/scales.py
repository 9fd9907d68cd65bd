"""A column as scorecards read it, and as people read its slots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tfcvae._data.schema.axes import Axis

MISSING_SLOT, OTHER_SLOT = "(missing)", "(other)"

# A feature of the tensor, where its ramp starts and stops, and how high that rises.
Ramp = tuple[int, float, float, float]


@dataclass(frozen=True, eq=False)
class Scale:
    type: str  # "number", "date" or "category"
    axis: Axis
    ramps: Sequence[Ramp]  # whose sum is a row's position
    knots: Sequence[float | str]  # as they are written; dates are ISO
    # The position of each category and of the two slots. Rare categories share "(other)", and
    # where training had no missing number, "(missing)" is at the median.
    named: Mapping[str, float]

    @property
    def name(self) -> str:
        return self.axis.name

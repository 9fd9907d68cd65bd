"""A scale says how scorecards find a row's position in a column, and what its slots are called."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tfcvae._data.schema.axes import Axis

MISSING_SLOT, OTHER_SLOT = "(missing)", "(other)"

# A ramp holds a feature's index in the tensor, the values at which it starts and stops rising, and
# the height that it rises to.
Ramp = tuple[int, float, float, float]


@dataclass(frozen=True, eq=False)
class Scale:
    type: str  # This is "number", "date", "category" or "text".
    axis: Axis
    ramps: Sequence[Ramp]  # Their sum is a row's position.
    knots: Sequence[float | str]  # These are as people read them, with dates in ISO form.
    # This gives the position of each category, of "(other)" and of "(missing)". Rare categories
    # share "(other)", and where training had no missing number, "(missing)" is at the median.
    named: Mapping[str, float]

    @property
    def name(self) -> str:
        return self.axis.name

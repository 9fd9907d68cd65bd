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
    # This gives the position of each category or code, of "(other)" and of "(missing)". Rare
    # categories share "(other)". Where training had no missing number, that is at the median.
    named: Mapping[str, float]
    codes: Sequence[float] = ()  # These have the last slots.

    @property
    def name(self) -> str:
        return self.axis.name

    @property
    def slot_names(self) -> list[list[str]]:
        """Return the names that each slot has. A knot has none, unless missing cells share it."""
        names: list[list[str]] = [[] for _ in range(self.axis.size)]
        for name, position in self.named.items():
            if position == int(position):
                names[int(position)].append(name)
        return names


def code_slot(code: float) -> str:
    return f"(code {code:.15g})"

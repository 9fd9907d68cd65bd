"""This base class says what every type of column provides."""

from collections import Counter
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from tfcvae._data.schema.scales import Scale


def field_values(instance: Any) -> dict[str, Any]:
    """Return a dataclass's fields for saving, with defaults for those that an old pickle lacks."""
    return {each.name: getattr(instance, each.name) for each in fields(instance)}


@dataclass(frozen=True)
class TensorBlock:
    """The decoder models this range of the tensor with one likelihood.

    `missing` is the index of a number's missing flag.
    """

    likelihood: str
    start: int
    stop: int
    missing: int | None = None


@dataclass(frozen=True, kw_only=True)
class Column:
    """A column has a name in the table, a name as a serving input, and a start in the tensor."""

    type: ClassVar[str]
    name: str
    input: str
    start: int

    @classmethod
    def fit(cls, values: pd.Series, place: "Column", bins: int, max_words: int) -> Self:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, object]:
        return field_values(self)  # Cached properties stay out of pickles.

    @cached_property
    def stop(self) -> int:
        return self.start + len(self.feature_names)

    @property
    def feature_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def blocks(self) -> tuple[TensorBlock, ...]:
        raise NotImplementedError

    def encode(self, values: pd.Series) -> np.ndarray:
        out = np.zeros((len(values), self.stop - self.start), np.float32)
        self.write(values, out)
        return out

    def write(self, values: pd.Series, out: np.ndarray) -> None:
        """Fill in this column's range of a tensor, which holds zeros."""
        raise NotImplementedError

    def unseen(self, values: pd.Series) -> Counter[str | None]:
        """Count the rows of each value that training never saw. None stands for a missing cell."""
        return Counter()

    def remark(self, unseen: Counter[str | None]) -> str:
        """Return what a notice says of unseen values, after the column's name."""
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError

    def with_knots(self, values: pd.Series, most: int) -> Self:
        """Return the column in the form that scorecards read, with at most `most` knots."""
        return self

    @property
    def scale_of_slots(self) -> Scale:
        raise NotImplementedError

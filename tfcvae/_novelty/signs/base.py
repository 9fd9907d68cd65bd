"""What every sign of novelty answers, and what it may look at."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from tfcvae._batches import RowArray, flat_chunks
from tfcvae._data import Schema
from tfcvae._data.text.tf_idf import Occurrences
from tfcvae._model.predictor import Decisions, Predictor

ABOVE_ZERO = 1e-6  # This is added to a distance before its log is taken.


@dataclass(frozen=True, eq=False)
class Subjects:
    """The rows that signs judge. Each form of them is worked out once, if a sign asks for it."""

    predictor: Predictor
    schema: Schema
    inputs: Any  # The raw inputs are None for rows that a search has made up in the tensor.

    @classmethod
    def of_tensor(
        cls, predictor: Predictor, schema: Schema, x: RowArray, decided: Decisions, inputs: Any
    ) -> Self:
        """For rows that the caller has transformed and classified already."""
        subjects = cls(predictor, schema, inputs)
        vars(subjects).update(x=x, decided=decided)
        return subjects

    @cached_property
    def x(self) -> RowArray:
        """The model's tensor."""
        return self.schema.transform(self.inputs, quiet=True)

    @cached_property
    def decided(self) -> Decisions:
        return self.predictor.decide(self.x)

    @cached_property
    def words(self) -> Occurrences:
        """The words of each row's text columns, taken together."""
        columns = self.schema.text_columns
        texts = zip(*(self.inputs[column.name].fillna("") for column in columns), strict=True)
        return Occurrences.of_words([*map(" ".join, texts)], columns[0].rules)

    def batches(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The tensor as flat, dense batches, each with its place among the rows."""
        start = 0
        for batch in flat_chunks(self.x):
            yield slice(start, start := start + len(batch)), batch


@dataclass(frozen=True, eq=False)
class Sign(ABC):
    """One way in which a row can be unlike the training rows. Its fields are arrays.

    Each has a twin of the same name in `_export/tensorflow/novelty.py`.
    """

    name: ClassVar[str]  # It stands in `novelty.npz`, so it may never change.
    # The sign's spread among ordinary rows counts as at least this, so that noise flags nothing.
    least_spread: ClassVar[float] = 0.02
    weight: ClassVar[float] = 1.0
    # This is its value for an empty input, which is always unusual and takes no part in the ranks.
    blank: ClassVar[float] = np.inf
    reads_inputs: ClassVar[bool] = False  # whether the model's tensor isn't enough

    @abstractmethod
    def measure(self, subjects: Subjects) -> np.ndarray:
        """A value for each row, which is higher for a stranger one."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"{self.name}.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(*(arrays[f"{cls.name}.{field.name}"] for field in fields(cls)))


@dataclass(frozen=True, eq=False)
class LearnedSign(Sign):
    """A sign that learns from training rows by itself, so that rows can be held out of it."""

    most_rows: ClassVar[int]  # It learns from a sample of this size.

    @classmethod
    @abstractmethod
    def fit(cls, subjects: Subjects, labels: np.ndarray) -> Self:
        """`labels` count from 0 with no gaps. Unlabelled rows are a class of their own."""

"""This modality reads text through a frozen sentence model, whose vectors are the tensor."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tfcvae._data.names import counted
from tfcvae._data.schema.base import Schema, Unseen
from tfcvae._data.schema.columns import TextColumn, field_values
from tfcvae._errors import notice, printable

_CUT, _UNKNOWN = "cut", "unknown"


class SentenceSchema(Schema):
    """The column's vocabulary reaches no model. It only describes classes and splits."""

    is_embedded = True
    columns: tuple[TextColumn]

    @classmethod
    def over(cls, schema: Schema, preset: str) -> Self:
        """Return a schema that reads the same texts through `preset`. It has no extractor yet."""
        return replace(cls(**field_values(schema)), backbone=preset)

    @property
    def tensor_shape(self) -> tuple[int, ...]:
        return (self.extractor.model.size,)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"dimension {place}" for place in range(*self.tensor_shape))

    @property
    def most_tokens(self) -> int:
        return self.extractor.model.tokenizer.most_tokens

    def describe(self) -> list[tuple[str, str, str]]:
        detail = f"through {printable(self.backbone)}, up to {self.most_tokens:,} tokens"
        return [(printable(self.columns[0].name), self.kind, detail)]

    def texts(self, inputs: pd.DataFrame) -> list[str]:
        return inputs[self.columns[0].name].fillna("").tolist()

    def _tensor(self, inputs: pd.DataFrame) -> np.ndarray:
        return self.extractor(self.texts(inputs))

    def unseen(self, inputs: pd.DataFrame) -> Unseen:
        """Count the texts that the model cuts short, and those with many unknown words."""
        tokenizer, texts = self.extractor.model.tokenizer, self.texts(inputs)
        found: Unseen = Counter()
        found[self.columns[0].name, _CUT] = sum(map(tokenizer.cuts, texts))
        found[self.columns[0].name, _UNKNOWN] = sum(map(tokenizer.misses_much, texts))
        return +found

    def tell_of_unseen(self, unseen: Unseen) -> None:
        self._tell_of_unread(unseen, "text")

    def _tell_of_unread(self, unseen: Unseen, noun: str) -> None:
        if count := unseen[self.columns[0].name, _CUT]:
            notice(
                f"Cutting {counted(count, noun)} at the sentence model's limit of "
                f"{self.most_tokens:,} tokens. It reads nothing after that."
            )
        if count := unseen[self.columns[0].name, _UNKNOWN]:
            notice(
                f"Over a third of the wording of {counted(count, noun)} is unknown to the "
                "sentence model, to which all unknown words look alike. For their language, "
                "train with another --encoder, or with none."
            )

    def with_extractor(self, extractor: object) -> Self:
        return replace(self, extractor=extractor)

    def adapt_extractor(self, inputs: pd.DataFrame, *others: pd.DataFrame) -> None:
        """Only the first call counts, so that every trial of a search sees the same vectors."""
        if not self.extractor.is_standardised:
            self._tell_of_unread(self.unseen(inputs), "training text")
            self.extractor.standardise_on(self.texts(inputs))
        for each in others:
            self.extractor.model.vectors(self.texts(each), keep=True)

    def save_extractor(self, folder: Path) -> None:
        self.extractor.save(folder)

    def scorecard_obstacle(self, inputs: pd.DataFrame) -> str:
        return "a sentence encoder's vectors"

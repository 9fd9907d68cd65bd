"""This modality reads images through a pretrained network, whose features are the tensor."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from tfcvae._batches import RowArray
from tfcvae._data.schema.base import Schema
from tfcvae._data.schema.columns import field_values
from tfcvae._data.schema.modalities.images import PicturedSchema
from tfcvae._errors import InputError, printable


class BackboneSchema(PicturedSchema):
    @classmethod
    def over(cls, schema: Schema, preset: str) -> Self:
        """Return a schema that reads the same images through `preset`. It has no extractor yet."""
        if not isinstance(schema, PicturedSchema):
            raise InputError(
                f"A pretrained encoder needs images, or one column of text, not {schema.kind} data."
            )
        return replace(cls(**field_values(schema)), backbone=preset)

    @property
    def tensor_shape(self) -> tuple[int, ...]:
        return tuple(self.extractor.network.centre.shape)

    def describe(self) -> list[tuple[str, str, str]]:
        [(name, type_, size)] = super().describe()
        return [(name, type_, f"{size}, through {printable(self.backbone)}")]

    def _tensor(self, inputs: RowArray) -> np.ndarray:
        return self.extractor(inputs)

    def scorecard_obstacle(self, inputs: RowArray) -> str:
        return ""

    def with_extractor(self, extractor: object) -> Self:
        return replace(self, extractor=extractor)

    def adapt_extractor(self, inputs: RowArray, *others: RowArray) -> None:
        self.extractor.standardise_on(inputs, *others)

    def save_extractor(self, folder: Path) -> None:
        self.extractor.save(folder)

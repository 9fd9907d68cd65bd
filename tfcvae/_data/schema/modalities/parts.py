"""This modality's tensor holds the presence of each learned part, and then pooled features."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tfcvae._batches import RowArray
from tfcvae._data.images.parts import Parts
from tfcvae._data.schema.axes import Axis
from tfcvae._data.schema.base import Schema
from tfcvae._data.schema.columns import field_values
from tfcvae._data.schema.modalities.backbone import BackboneSchema
from tfcvae._data.schema.scales import Scale

_KNOTS = (0.0, 1.0)


class PartsSchema(BackboneSchema):
    @classmethod
    def of(cls, schema: Schema, parts: Parts) -> Self:
        """Return a schema that looks for these parts, with the same photos and backbone."""
        extractor = schema.extractor.with_parts(parts)
        return replace(cls(**field_values(schema)), parts=parts.names, extractor=extractor)

    @property
    def tensor_shape(self) -> tuple[int, ...]:
        return (len(self.parts) + super().tensor_shape[0],)

    def describe(self) -> list[tuple[str, str, str]]:
        [(name, type_, detail)] = super().describe()
        return [(name, type_, f"{detail}, as {len(self.parts)} parts")]

    def _tensor(self, inputs: RowArray) -> np.ndarray:
        return self.extractor.with_presence(inputs)

    @property
    def scales(self) -> tuple[Scale, ...]:
        return tuple(
            Scale("number", Axis(name, np.array(_KNOTS), 2), [(index, *_KNOTS, 1)], _KNOTS, {})
            for index, name in enumerate(self.parts)
        )

    def cells(self, inputs: RowArray) -> pd.DataFrame:
        return pd.DataFrame(self._tensor(inputs)[:, : len(self.parts)], columns=list(self.parts))

    def save_extractor(self, folder: Path) -> None:
        super().save_extractor(folder)
        self.extractor.save_parts(folder)

"""Say what a tree embedding's features, weights and values mean, for each modality."""

import numpy as np
import pandas as pd

from tfcvae._data import Rows, Schema
from tfcvae._data.schema.modalities.arrays import ArraySchema

Value = float | str | None


class EmbeddingFeatures:
    """By default the features are named numbers, as in an array."""

    def __init__(self, schema: Schema) -> None:
        self.schema, self.names = schema, schema.feature_names

    def multiplied(self) -> str:
        """Say what a weight multiplies, as the end of a sentence."""
        scaled = isinstance(self.schema, ArraySchema) and set(self.schema.scale) != {1}
        return f"its column's {'standardised ' * scaled}value"

    def named(self, positions: np.ndarray) -> tuple[str, ...]:
        return tuple(self.names[at] for at in positions)

    def image(self, values: np.ndarray) -> np.ndarray | None:
        return None

    def pushes(self, weights: np.ndarray, x: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Return what each possible reason adds to `weights @ x`, against the node's `mean` row."""
        return weights * (x - mean)

    def reason(self, at: int, x: np.ndarray, rows: Rows, index: int) -> tuple[str, Value]:
        """Return the name and value behind a push. `x` holds the features of `rows[index]`."""
        return self.names[at], float(x[at])


class Words(EmbeddingFeatures):
    """A word counts by being there."""

    def multiplied(self) -> str:
        return "its word's tf-idf, which is 0 where a text lacks the word"

    def pushes(self, weights: np.ndarray, x: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return weights * x


class Columns(EmbeddingFeatures):
    """A table's reasons are whole columns, with their cells as the user wrote them."""

    def multiplied(self) -> str:
        return "a standardised number, or 1 for a category that the row has"

    def pushes(self, weights: np.ndarray, x: np.ndarray, mean: np.ndarray) -> np.ndarray:
        starts = [column.start for column in self.schema.columns]
        return np.add.reduceat(super().pushes(weights, x, mean), starts)

    def reason(self, at: int, x: np.ndarray, rows: Rows, index: int) -> tuple[str, Value]:
        name = self.schema.columns[at].name
        if pd.isna(cell := rows.inputs[name].iloc[index]):
            return name, None
        return name, float(cell) if isinstance(cell, float | np.number) else str(cell)


class Pixels(EmbeddingFeatures):
    """A picture says more than pixels' names, so none is named or given as a reason."""

    def multiplied(self) -> str:
        return "its pixel's brightness, from 0 to 255"

    def named(self, positions: np.ndarray) -> tuple[str, ...]:
        return ()

    def image(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(self.schema.shape)

    def pushes(self, weights: np.ndarray, x: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return np.zeros(0)


FEATURES = {"features": EmbeddingFeatures, "text": Words, "table": Columns, "images": Pixels}

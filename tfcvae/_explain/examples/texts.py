"""Keep some training texts of each class whole, to stand beside a counterfactual."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from tfcvae._data import Rows, Schema
from tfcvae._files import opening
from tfcvae._model.predictor import Predictor

FILE = "texts.npz"
_MOST_TEXTS, _MOST_LETTERS, _LONGEST = 20_000, 10_000_000, 20_000


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


@dataclass(frozen=True, eq=False)
class RealTexts:
    """The model gives each of these texts its class in `labels`, and no true label disagrees."""

    ids: np.ndarray
    texts: np.ndarray
    labels: np.ndarray
    vectors: np.ndarray  # float16 (texts, size), or no columns where the tensor is quick to make

    @classmethod
    def among(cls, predictor: Predictor, schema: Schema, train: Rows) -> Self:
        """Choose the texts to keep. Each class gets an equal share of the room."""
        texts = train.inputs[schema.columns[0].name].fillna("")
        given = np.full(len(train), -1)
        if train.labels is not None:
            given = schema.encode_labels(train.labels)
        rows = pd.DataFrame({"letters": texts.str.len().to_numpy(), "label": given})
        rows = rows[(texts.str.strip() != "").to_numpy() & (rows["letters"] <= _LONGEST)]
        rows = rows.sample(frac=1, random_state=0)
        rows = rows.iloc[np.argsort(rows.groupby("label").cumcount(), kind="stable")[:_MOST_TEXTS]]
        chosen = np.sort(rows.index[rows["letters"].cumsum() <= _MOST_LETTERS])
        if not len(chosen):
            return cls(np.empty(0, object), np.empty(0, object), np.empty(0, int), np.empty((0, 0)))
        x = schema.transform(train.take(chosen).inputs, quiet=True)
        labels = predictor.decide(x).labels
        agrees = (given[chosen] == labels) | (given[chosen] < 0)
        vectors = np.asarray(np.empty((len(chosen), 0)) if sparse.issparse(x) else x, np.float16)
        kept = train.ids[chosen], texts.to_numpy(object)[chosen], labels, vectors
        return cls(*(each[agrees] for each in kept))

    def save(self, folder: Path) -> None:
        # As an array of strings, every text would take the room of the longest.
        strings = json.dumps([self.ids.tolist(), self.texts.tolist()]).encode()
        arrays = {"labels": self.labels, "vectors": self.vectors}
        np.savez_compressed(
            folder / FILE, allow_pickle=False, strings=np.frombuffer(strings, np.uint8), **arrays
        )

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """Load the texts, if any. A run works without them, so that it can be shared without."""
        if not (folder / FILE).exists():
            return None
        with opening(folder / FILE), np.load(folder / FILE) as saved:
            ids, texts = (np.array(each, object) for each in json.loads(saved["strings"].tobytes()))
            return cls(ids, texts, saved["labels"], saved["vectors"])

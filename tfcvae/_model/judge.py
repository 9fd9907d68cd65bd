"""The judge is a small convolutional classifier that shares only its images with the C+VAE."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from tfcvae._batches import RowArray, flat_chunks
from tfcvae._files import opening

if TYPE_CHECKING:
    from tfcvae._model.litert_graph import LiteRTGraph

_FILE = "judge.npz"


@dataclass(frozen=True, eq=False)
class Judge:
    content: np.ndarray  # the bytes of a LiteRT graph, from flat images to probabilities

    @cached_property
    def _graph(self) -> "LiteRTGraph":
        from tfcvae._model.litert_graph import LiteRTGraph

        return LiteRTGraph(self.content)

    def __getstate__(self) -> dict[str, np.ndarray]:
        return {"content": self.content}

    def probabilities(self, x: RowArray) -> np.ndarray:
        return np.concatenate([self._graph(batch) for batch in flat_chunks(x)])

    def save(self, folder: Path) -> None:
        np.savez(folder / _FILE, allow_pickle=False, graph=self.content)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (folder / _FILE).exists():
            return None
        with opening(folder / _FILE), np.load(folder / _FILE) as saved:
            return cls(saved["graph"])

"""A run keeps a sentence model and the scaling of its vectors, and opens them when needed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from tfcvae._files import opening
from tfcvae._pretrained.sentences.hub import load_sentence_model
from tfcvae._pretrained.sentences.model import SentenceModel

_FILE = "sentences.npz"


@dataclass(frozen=True)
class _Scaled:
    """One spread serves all dimensions, which keeps the angles that the model was trained for."""

    model: SentenceModel
    centre: np.ndarray
    spread: np.ndarray


class SentenceEncoder:
    """Calling this on texts gives their standardised vectors, which are the model's tensor."""

    def __init__(self, source: Path | SentenceModel) -> None:
        self._source, self.is_standardised = source, isinstance(source, Path)

    @classmethod
    def from_preset(cls, preset: str, shape: tuple[int, ...]) -> Self:
        return cls(load_sentence_model(preset))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(folder.resolve() / _FILE)

    def save(self, folder: Path) -> None:
        scaling = {"centre": self.scaled.centre, "spread": self.scaled.spread}
        np.savez(folder / _FILE, allow_pickle=False, **scaling, **self.model.to_arrays())

    @cached_property
    def scaled(self) -> _Scaled:
        if isinstance(self._source, SentenceModel):
            centre = np.zeros(self._source.size, np.float32)
            return _Scaled(self._source, centre, np.ones((), np.float32))
        with opening(self._source), np.load(self._source) as saved:
            arrays = dict(saved)
            centre, spread = arrays.pop("centre"), arrays.pop("spread")
            return _Scaled(SentenceModel.from_arrays(arrays), centre, spread)

    @property
    def model(self) -> SentenceModel:
        return self.scaled.model

    def standardise_on(self, texts: Sequence[str]) -> None:
        vectors = self.model.vectors(texts, keep=True)
        centre = vectors.mean(axis=0, dtype=float).astype(np.float32)
        spread = (vectors - centre).std(dtype=float)
        # Texts that are all alike differ by rounding alone.
        spread = np.array(max(spread, 1e-3 * np.abs(centre).mean(), 1e-12), np.float32)
        self.scaled, self.is_standardised = replace(self.scaled, centre=centre, spread=spread), True

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return (self.model.vectors(texts) - self.scaled.centre) / self.scaled.spread

"""A sentence model turns texts into vectors, and can be saved in a run's folder."""

import json
import time
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np

from tfcvae._data.schema.columns import field_values
from tfcvae._errors import notice
from tfcvae._pretrained.sentences.bert import Bert, Layout
from tfcvae._pretrained.sentences.wordpiece import WordPiece

_TOKENS_A_BATCH, _SECONDS_A_NOTICE = 512, 20
_MOST_RECENT, _MOST_KEPT = 50_000, 1_000_000
_DESCRIPTION = "description"


@dataclass(frozen=True, eq=False)
class SentenceModel:
    tokenizer: WordPiece
    network: Bert
    # These remember vectors by the bytes of their ids, as a fit asks for each text several times.
    _kept: dict[bytes, np.ndarray] = field(default_factory=dict, repr=False)
    _recent: dict[bytes, np.ndarray] = field(default_factory=dict, repr=False)

    @property
    def size(self) -> int:
        return self.network.layout.size

    def vectors(self, texts: Sequence[str], *, keep: bool = False) -> np.ndarray:
        """Return the texts' vectors, of shape (texts, size), as the model's own pooling gives them.

        Recent vectors are remembered. With `keep`, these outlast any number of others.
        """
        keys = self._keys(texts)
        for store, most in (
            (self._kept, _MOST_KEPT if keep else np.inf),
            (self._recent, _MOST_RECENT),
        ):
            if len(store) > most:
                store.clear()
        known = ChainMap(self._kept, self._recent)
        new = [key for key in dict.fromkeys(keys) if key not in known]
        computed = self._computed([np.frombuffer(key, np.int32) for key in new])
        self._recent.update(zip(new, computed, strict=True))
        if keep:
            self._kept.update({key: known[key] for key in keys})
        return np.array([known[key] for key in keys], np.float32).reshape(-1, self.size)

    def keep(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        """Take back what `vectors` gave for these texts, in an earlier process."""
        self._kept.update(zip(self._keys(texts), vectors, strict=True))

    def _keys(self, texts: Sequence[str]) -> list[bytes]:
        return [np.array(self.tokenizer.encode(text)[0], np.int32).tobytes() for text in texts]

    def _computed(self, texts: Sequence[np.ndarray]) -> np.ndarray:
        vectors = np.empty((len(texts), self.size), np.float32)
        lengths = np.array([len(ids) for ids in texts], int)
        # Progress is counted in tokens, since the longest texts come first.
        done, told_at = 0, time.monotonic()
        for rows in _batches_by_length(lengths):
            mask = np.arange(lengths[rows].max()) < lengths[rows, None]
            ids = np.zeros(mask.shape, int)
            ids[mask] = np.concatenate([texts[row] for row in rows])
            vectors[rows] = self.network(ids, mask.astype(np.float32))
            done += mask.sum()
            if time.monotonic() - told_at > _SECONDS_A_NOTICE:
                share = done / lengths.sum()
                notice(f"The sentence model is {share:.0%} done.")
                told_at = time.monotonic()
        return vectors

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle holds nothing that is remembered."""
        return self.from_arrays, (self.to_arrays(),)

    def to_arrays(self) -> dict[str, np.ndarray]:
        described = {
            "tokenizer": field_values(self.tokenizer),
            "layout": asdict(self.network.layout),
        }
        text = np.frombuffer(json.dumps(described).encode(), np.uint8)
        return {_DESCRIPTION: text, **self.network.weights}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        weights = dict(arrays)
        described = json.loads(weights.pop(_DESCRIPTION).tobytes())
        network = Bert(Layout(**described["layout"]), weights)
        return cls(WordPiece(**described["tokenizer"]), network)


def _batches_by_length(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Yield batches of row numbers, longest texts first, so that next to nothing is padding."""
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        stop = start + max(1, _TOKENS_A_BATCH // lengths[order[start]])
        yield order[start:stop]
        start = stop

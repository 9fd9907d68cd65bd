"""openTSNE and UMAP at their default settings, on the same principal scores as the tree's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import openTSNE
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from benchmarks.record import is_installed


@dataclass(frozen=True)
class Peer:
    reduce: Any
    model: Any
    embedding: np.ndarray

    def place(self, x: Any) -> np.ndarray:
        return np.asarray(self.model.transform(self.reduce.transform(x)))


def fit_peers(x: Any, *, axes: int, cosine: bool, seed: int) -> dict[str, Peer]:
    reduce = make_pipeline(PCA(axes, random_state=seed), *[Normalizer()] * cosine).fit(x)
    scores = reduce.transform(x)
    tsne = openTSNE.TSNE(n_jobs=1, random_state=seed).fit(scores)
    peers = {"opentsne": Peer(reduce, tsne, np.array(tsne))}
    if is_installed("umap"):
        import numba
        import umap

        numba.set_num_threads(1)
        manifold = umap.UMAP(n_jobs=1, random_state=seed).fit(scores)
        peers["umap"] = Peer(reduce, manifold, manifold.embedding_)
    return peers

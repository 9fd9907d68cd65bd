"""openTSNE and UMAP at their default settings, on the same principal scores as the tree's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer


@dataclass(frozen=True)
class Peer:
    reduce: Any
    model: Any
    embedding: np.ndarray

    def place(self, x: Any) -> np.ndarray:
        return np.asarray(self.model.transform(self.reduce.transform(x)))


def fit_peers(x: Any, *, axes: int, cosine: bool, seed: int) -> dict[str, Peer]:
    import numba
    import openTSNE
    import umap

    numba.set_num_threads(1)
    reduce = make_pipeline(PCA(axes, random_state=seed), *[Normalizer()] * cosine).fit(x)
    scores = reduce.transform(x)
    tsne = openTSNE.TSNE(n_jobs=1, random_state=seed).fit(scores)
    manifold = umap.UMAP(n_jobs=1, random_state=seed).fit(scores)
    return {
        "opentsne": Peer(reduce, tsne, np.array(tsne)),
        "umap": Peer(reduce, manifold, manifold.embedding_),
    }

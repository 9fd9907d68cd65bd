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
    import openTSNE
    import umap

    reduce = make_pipeline(PCA(axes, random_state=seed), *[Normalizer()] * cosine).fit(x)
    scores = reduce.transform(x)
    tsne = openTSNE.TSNE(n_jobs=-1, random_state=seed).fit(scores)
    # A seed holds UMAP to one thread, so it is lifted before any placing is timed.
    manifold = umap.UMAP(random_state=seed, n_jobs=1).fit(scores)
    manifold.random_state, manifold.n_jobs = None, -1
    return {
        "opentsne": Peer(reduce, tsne, np.array(tsne)),
        "umap": Peer(reduce, manifold, manifold.embedding_),
    }

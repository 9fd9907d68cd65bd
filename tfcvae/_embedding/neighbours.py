"""Find each row's neighbours, among the data's leading principal axes."""

from dataclasses import dataclass

import numpy as np
from openTSNE.affinity import PerplexityBasedNN
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms

from tfcvae._embedding.objectives import Affinities
from tfcvae._errors import notice
from tfcvae._model.trees.oblique import Matrix
from tfcvae._settings.embedding import EmbeddingSettings

# Word counts turn to noise after fewer axes than pixels and measurements do.
_AXES = {"euclidean": 50, "cosine": 20}
_EXACT_SEARCH_UP_TO = 100_000


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    axes: np.ndarray  # (axes, features), orthonormal
    scores: np.ndarray  # These are the centred rows along the axes, as (rows, axes).
    points: np.ndarray  # These are the scores, at unit length under the cosine metric.
    affinities: Affinities

    @property
    def spacing(self) -> float:
        """Return the root mean square difference between neighbours' scores, along one axis."""
        p, u = self.affinities.matrix, self.scores
        degree = p @ np.ones(len(u))
        return float(np.sqrt(2 * abs(np.sum(u * (degree[:, None] * u - p @ u))) / u.shape[1]))


def metric_for(raw: Matrix) -> str:
    """Choose cosine for wide rows of unit length, such as tf-idf, whose length means nothing."""
    lengths = row_norms(raw)
    unit = np.allclose(lengths[lengths > 0], 1, atol=1e-3) and lengths.any()
    return "cosine" if unit and raw.shape[1] > _AXES["euclidean"] else "euclidean"


def find_neighbours(
    x: Matrix, settings: EmbeddingSettings, *, metric: str, seed: int, n_jobs: int
) -> Neighbourhood:
    rows = x.shape[0]
    count = min(settings.principal_axes or _AXES[metric], rows - 1, x.shape[1])
    solver = "auto" if count < x.shape[1] else "covariance_eigh"
    pca = PCA(count, svd_solver=solver, random_state=seed).fit(x)
    scores = pca.transform(x).astype(np.float64)
    points = normalize(scores) if metric == "cosine" else scores

    perplexity = min(settings.perplexity, (rows - 1) / 3)
    if perplexity < settings.perplexity:
        notice(
            f"{rows} rows are too few for a perplexity of {settings.perplexity:g}. "
            f"Using {perplexity:.3g}."
        )
    found = PerplexityBasedNN(
        points,
        perplexity,
        method="exact" if rows <= _EXACT_SEARCH_UP_TO else "annoy",
        n_jobs=n_jobs,
        random_state=seed,
    )
    axes = np.linalg.qr(pca.components_.T.astype(np.float64))[0].T
    return Neighbourhood(axes, scores, points, Affinities(found.P))

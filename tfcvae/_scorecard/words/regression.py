"""A multinomial regression on tf-idf, in which similar words may share their evidence.

A term's weights are `own + vector · directions`, with a Gaussian prior on both parts. With the
vectors as further features, scikit-learn would have to multiply a dense matrix of every text.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

_MOST_STEPS = 40
# Of the gradient, over the root of the rows. Errors and log losses have settled well before it.
_TOLERANCE = 2e-3
_BASE_SPREAD = 0.3  # of a class's base under the prior, beside a word's own weight


@dataclass(frozen=True, eq=False)
class Regression:
    """`parameters` are (terms + dimensions + 1, classes): own weights, directions and bases."""

    x: sparse.csr_matrix  # (rows, terms)
    labels: np.ndarray
    class_weights: np.ndarray
    spreads: np.ndarray  # (terms,): of each term's own weight under the prior
    vectors: np.ndarray  # (words, dimensions) of the first terms; there may be no dimensions

    def directions(self, parameters: np.ndarray) -> np.ndarray:
        """(dimensions, classes). A word that no row holds weighs its vector times these."""
        values = parameters.reshape(-1, len(self.class_weights))
        return values[len(self.spreads) : -1].astype(np.float32)

    def weights(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """float32: (terms, classes), and the classes' bases."""
        values = parameters.astype(np.float32).reshape(-1, len(self.class_weights))
        own, directions = np.split(values[:-1], [len(self.spreads)])
        weights = own * self.spreads[:, None]
        if len(directions):
            weights[: len(self.vectors)] += self.vectors @ directions
        return weights, _BASE_SPREAD * values[-1]

    def _totals(self, parameters: np.ndarray) -> np.ndarray:
        weights, bases = self.weights(parameters)
        return self.x @ weights + bases

    def _back(self, slopes: np.ndarray) -> np.ndarray:
        """The transpose of `_totals`."""
        by_term = self.x.T @ slopes
        parts = by_term * self.spreads[:, None], self.vectors.T @ by_term[: len(self.vectors)]
        return np.vstack([*parts, _BASE_SPREAD * slopes.sum(axis=0)]).ravel()

    def fit(self, strength: float, start: np.ndarray | None = None) -> np.ndarray:
        """The parameters of least loss. `strength` is the prior's variance, scikit-learn's `C`."""
        rows, classes = np.arange(len(self.labels)), len(self.class_weights)
        shares = self.class_weights[self.labels]
        shares = (shares / (shares.mean() or 1)).astype(np.float32)[:, None]
        latest: list[np.ndarray] = []  # some parameters, and their log probabilities

        def logs(parameters: np.ndarray) -> np.ndarray:
            if not latest or not np.array_equal(latest[0], parameters):
                found = log_softmax(self._totals(parameters), axis=1)
                latest[:] = parameters.copy(), found, np.exp(found)
            return latest[1]

        def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            losses = -shares[:, 0] * logs(parameters)[rows, self.labels]
            slopes = latest[2].copy()
            slopes[rows, self.labels] -= 1
            loss = losses.sum(dtype=float) + np.square(parameters).sum(dtype=float) / strength / 2
            return loss, self._back(shares * slopes) + parameters / strength

        def curvature(parameters: np.ndarray, step: np.ndarray) -> np.ndarray:
            logs(parameters)
            change = latest[2] * self._totals(step)
            change -= latest[2] * change.sum(axis=1, keepdims=True)
            return self._back(shares * change) + step / strength

        size = (len(self.spreads) + self.vectors.shape[1] + 1) * classes
        reach = float(np.sqrt(strength * len(rows)))
        options = {"gtol": _TOLERANCE * len(rows) ** 0.5, "maxiter": _MOST_STEPS}
        options |= {"initial_trust_radius": reach / 4, "max_trust_radius": 4 * reach}
        start = np.zeros(size, np.float32) if start is None else start
        return minimize(
            loss_and_gradient, start, jac=True, hessp=curvature, method="trust-ncg", options=options
        ).x

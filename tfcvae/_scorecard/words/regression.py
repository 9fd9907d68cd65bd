"""Fit a multinomial regression on tf-idf, in which similar words may share their evidence.

A term's weights are `own + vector · directions`. `vector` is the word's pretrained vector, `own` is
fitted for the term alone, and `directions` is fitted for all words. Both have a Gaussian prior.
With the vectors as further features, scikit-learn would have to multiply a dense matrix of every
text.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from tfcvae._data.rows import effective_weights

_MOST_STEPS = 40
# The fit stops when the gradient's length, over the root of the number of rows, is below this.
# Errors and log losses have settled well before then.
_TOLERANCE = 2e-3
_BASE_SPREAD = 0.3  # This is the prior spread of a class's base, where a word's own weight has 1.


@dataclass(frozen=True, eq=False)
class Regression:
    """Its `parameters` are (terms + dimensions + 1, classes): own weights, directions and bases."""

    x: sparse.csr_matrix  # (rows, terms)
    labels: np.ndarray
    class_weights: np.ndarray
    spreads: np.ndarray  # (terms,): the prior spread of each term's own weight
    vectors: np.ndarray  # (words, dimensions) of the first terms; there may be no dimensions
    row_weights: np.ndarray | None = None

    def directions(self, parameters: np.ndarray) -> np.ndarray:
        """Return (dimensions, classes). A word that no row holds weighs its vector times these."""
        values = parameters.reshape(-1, len(self.class_weights))
        return values[len(self.spreads) : -1].astype(np.float32)

    def weights(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the terms' weights, (terms, classes), and the classes' bases, as float32."""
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
        """Apply the transpose of `_totals`, which takes gradients back to the parameters."""
        by_term = self.x.T @ slopes
        blocks = by_term * self.spreads[:, None], self.vectors.T @ by_term[: len(self.vectors)]
        return np.vstack([*blocks, _BASE_SPREAD * slopes.sum(axis=0)]).ravel()

    def fit(self, strength: float, start: np.ndarray | None = None) -> np.ndarray:
        """Return the best parameters. `strength` is the prior's variance, scikit-learn's `C`."""
        rows, classes = np.arange(len(self.labels)), len(self.class_weights)
        shares = self.class_weights[self.labels]
        own = (
            np.ones(len(rows)) if self.row_weights is None else effective_weights(self.row_weights)
        )
        shares = (own * shares / (np.average(shares, weights=own) or 1)).astype(np.float32)[:, None]
        # This caches the last parameters, with their log probabilities and probabilities.
        latest: list[np.ndarray] = []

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

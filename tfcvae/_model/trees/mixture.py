"""The prior over codes has a unit Gaussian for each class, or for each kind within a class."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Mixture:
    means: np.ndarray  # (components, latent_dim)
    shares: np.ndarray  # (components,), summing to 1
    labels: np.ndarray  # (components,): the class of each

    def shares_given(self, labels: np.ndarray) -> np.ndarray:
        """Return each component's share of each row's class, (rows, components).

        A label of -1 gets the shares of the whole mixture.
        """
        labels = np.asarray(labels)[:, None]
        shares = (self.shares + np.float32(1e-30)) * ((labels < 0) | (labels == self.labels))
        return shares / shares.sum(axis=1, keepdims=True)

    def draw(self, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Draw a code for each of `labels`."""
        noise = random.standard_normal((len(labels), self.means.shape[1]))
        shares = self.shares_given(labels).astype(float)
        chosen = random.multinomial(1, shares / shares.sum(axis=1, keepdims=True)).argmax(axis=1)
        return self.means[chosen] + noise

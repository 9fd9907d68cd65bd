"""Make the paper's pictures: a code decoded across a split, and each class's samples."""

import numpy as np
import pandas as pd

from tfcvae._explain.explainer import Explainer
from tfcvae._explain.reference import children
from tfcvae._explain.results import Traversal
from tfcvae._model.generator import Generator

STEPS = 9
# A traversal goes this far past each side's mean, as a share of the gap between the two.
_OVERSHOOT = 1 / 6


def side_means(explainer: Explainer, split: int) -> np.ndarray:
    """Return the mean of the split's dimension over the training rows that go left, then right."""
    tree = explainer.tree
    return explainer.reference.node_codes[list(children(tree, split)), tree.dim[split]]


def stops(explainer: Explainer, split: int, steps: int = STEPS) -> np.ndarray:
    left, right = side_means(explainer, split)
    return left + (right - left) * np.linspace(-_OVERSHOOT, 1 + _OVERSHOOT, steps)


def traversed_codes(
    explainer: Explainer, split: int, start: np.ndarray, steps: int = STEPS
) -> np.ndarray:
    """Return the code `start` with the split's dimension at each stop, (steps, latent_dim)."""
    codes = np.tile(start, (steps, 1))
    codes[:, explainer.tree.dim[split]] = stops(explainer, split, steps)
    return codes


def traversal(explainer: Explainer, split: int, start: np.ndarray, steps: int = STEPS) -> Traversal:
    codes, frames = traversed_codes(explainer, split, start, steps), None
    if isinstance(explainer.predictor, Generator):
        frames = explainer.in_own_units(explainer.predictor.decode(codes))
    return traversal_of(explainer, split, codes[:, explainer.tree.dim[split]], frames)


def traversal_of(
    explainer: Explainer, split: int, values: np.ndarray, frames: np.ndarray | pd.DataFrame | None
) -> Traversal:
    tree = explainer.tree
    left, right = map(tree.names_below, children(tree, split))
    return Traversal(
        split=split,
        dim=int(tree.dim[split]),
        threshold=float(tree.routing[split]),
        left=left,
        right=right,
        values=values,
        frames=frames,
        contrasts=explainer.reference.contrasts.get(split, ()),
    )


def class_samples(explainer: Explainer, count: int) -> np.ndarray:
    """Decode draws from each class's prior, as in the paper's Figure 7, (classes, count, ...)."""
    mixture = explainer.generator.mixture
    labels = np.repeat(np.arange(explainer.tree.num_classes), count)
    codes = mixture.draw(labels, np.random.default_rng(0))
    if not mixture.means.any():  # The standard prior has no class means.
        codes += explainer.class_codes[labels]
    return explainer.generator.decode(codes).reshape(-1, count, *explainer.schema.shape)

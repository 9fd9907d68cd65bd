"""The paper's pictures: a code carried across a split and decoded, and samples of each class."""

import numpy as np

from tfcvae._explain.explainer import Explainer
from tfcvae._explain.reference import children
from tfcvae._explain.results import Traversal
from tfcvae._model.generator import Generator

STEPS = 9
# How far past each side's mean a traversal goes, as a share of the gap between the two.
_OVERSHOOT = 1 / 6


def side_means(explainer: Explainer, split: int) -> np.ndarray:
    """The mean of the split's dimension over the training rows that go left, then right."""
    tree = explainer.tree
    return explainer.reference.node_codes[list(children(tree, split)), tree.dim[split]]


def stops(explainer: Explainer, split: int, steps: int = STEPS) -> np.ndarray:
    left, right = side_means(explainer, split)
    return left + (right - left) * np.linspace(-_OVERSHOOT, 1 + _OVERSHOOT, steps)


def traversed_codes(
    explainer: Explainer, split: int, start: np.ndarray, steps: int = STEPS
) -> np.ndarray:
    """(steps, latent_dim): the code `start`, with the split's dimension at each stop."""
    codes = np.tile(start, (steps, 1))
    codes[:, explainer.tree.dim[split]] = stops(explainer, split, steps)
    return codes


def traversal(explainer: Explainer, split: int, start: np.ndarray, steps: int = STEPS) -> Traversal:
    tree, codes = explainer.tree, traversed_codes(explainer, split, start, steps)
    frames = None
    if isinstance(explainer.predictor, Generator):
        frames = explainer.in_own_units(explainer.predictor.decode(codes))
    left, right = map(tree.names_below, children(tree, split))
    return Traversal(
        split=split,
        dim=int(tree.dim[split]),
        threshold=float(tree.routing[split]),
        left=left,
        right=right,
        values=codes[:, tree.dim[split]],
        frames=frames,
        contrasts=explainer.reference.contrasts.get(split, ()),
    )


def class_samples(explainer: Explainer, count: int) -> np.ndarray:
    """(classes, count, ...): decoded draws from each class's prior, as in the paper's Figure 7."""
    mixture = explainer.generator.mixture
    labels = np.repeat(np.arange(explainer.tree.num_classes), count)
    codes = mixture.draw(labels, np.random.default_rng(0))
    if not mixture.means.any():  # the standard prior
        codes += explainer.class_codes[labels]
    return explainer.generator.decode(codes).reshape(-1, count, *explainer.schema.shape)

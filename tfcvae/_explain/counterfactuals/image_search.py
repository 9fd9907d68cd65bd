"""An image's counterfactual is the input, redrawn by the decoder as another class.

The smallest change of pixels that fools the encoder is noise that nobody else would read as the
target. So the change goes through the decoder, from a code that is usual for the target.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from tfcvae._explain.explainer import Explainer
from tfcvae._model.trees.axis import Tree
from tfcvae._settings.data_facts import DataFacts

# Depths are shares of the way from a leaf's nearest threshold to its mean code. A draft that is
# deeper than the first may be farther from the input by as much, up to the second.
_SAFE_DEPTH, _AIMED_DEPTH = 0.75, 0.9
# Drafts go these shares of the way from the mean code to the steered one.
_REACHES = (1.0, 0.75, 0.4)
_BLEND = 0.1
# Where the decoder misses this share of a photo's variance, its drawing alone is no small change.
_MUCH_DETAIL = 0.4


def change_images(
    explainer: Explainer, x: np.ndarray, codes: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Return 8-bit images for flat, scaled `x`. The caller checks that they reach `targets`."""
    tree, node_codes = explainer.tree, explainer.reference.node_codes
    is_other = tree.label[tree.leaves] != targets[:, None]
    leaves = tree.leaves[(cdist(codes, node_codes[tree.leaves]) + 1e9 * is_other).argmin(axis=1)]
    box = _boxes(tree, codes.shape[1])[:, leaves]
    drafts = _drafts(explainer, x, codes, leaves, box)  # (drafts, rows, pixels)
    again, scale = explainer.generator.encode(drafts.reshape(-1, x.shape[1]))
    reaches = explainer.generator.head.labels(again, scale).reshape(len(drafts), -1) == targets
    inward = again.reshape(len(drafts), 1, *codes.shape) - node_codes[leaves]
    depths = 1 - (inward / (box - node_codes[leaves] - 1e-12)).max(axis=(1, 3))
    discounts = depths.clip(_SAFE_DEPTH, _AIMED_DEPTH) - _SAFE_DEPTH
    costs = np.linalg.norm(drafts / np.float32(255) - x, axis=2) * (1 - discounts)
    images = drafts[np.lexsort([costs, ~reaches], axis=0)[0], np.arange(len(x))]
    is_there = tree.predict(codes) == targets
    images[is_there] = np.round(255 * x[is_there].clip(0, 1))
    return images.reshape(-1, *explainer.schema.shape)


def _drafts(
    explainer: Explainer, x: np.ndarray, codes: np.ndarray, leaves: np.ndarray, box: np.ndarray
) -> np.ndarray:
    """Return drawings of the target, both plain and with some of the input showing through."""
    predictor, reference = explainer.generator, explainer.reference
    centres, detail = reference.node_codes[leaves], x - predictor.decode(codes)
    is_photo = np.square(detail).mean(axis=1) > _MUCH_DETAIL * x.var(axis=1)
    is_photo &= DataFacts(
        "images", explainer.schema.shape, len(x), explainer.tree.num_classes
    ).is_photo
    kept, aim = detail * is_photo[:, None], (1 - _AIMED_DEPTH) * box + _AIMED_DEPTH * centres
    offsets = predictor.gradients.nearest_codes(
        x, kept, centres, reference.node_spreads[leaves], aim
    )
    plain = [predictor.decode(centres + reach * offsets) for reach in _REACHES]
    blended = [each + _BLEND * (x - each) for each in plain]
    drafts = [*plain, *blended, blended[0] + detail / 4, plain[0] + kept]
    return np.round(255 * np.clip(drafts, 0, 1)).astype(np.uint8)


def _boxes(tree: Tree, latent_dim: int) -> np.ndarray:
    """Return the lower and upper bounds of each leaf, (2, nodes, latent_dim)."""
    tree = replace(tree, threshold=tree.routing)
    boxes = np.full((2, len(tree.left), latent_dim), np.inf) * np.array([-1, 1])[:, None, None]
    for leaf in tree.leaves:
        for dim in tree.dim[tree.path(leaf)[:-1]]:
            boxes[:, leaf, dim] = tree.interval(leaf, dim)
    return boxes

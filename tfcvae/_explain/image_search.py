"""Counterfactuals for images: the input, redrawn by the decoder as another class.

The smallest change of pixels that fools the encoder is noise that nobody else would read as the
target. So the change goes through the decoder, and must land well inside the target's leaf.
"""

import numpy as np
from scipy.spatial.distance import cdist

from tfcvae._explain.subject import Subject
from tfcvae._settings.recipes import Profile

# Shares of the way from each threshold to the target's mean code.
_AIMED_DEPTH, _SAFE_DEPTH = 0.9, 0.65
_BLEND = 0.1
# Where the decoder misses this share of a photo's variance, its drawing alone is no small change.
_MUCH_DETAIL = 0.4


def change_images(
    subject: Subject, x: np.ndarray, codes: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """8-bit images for flat, scaled `x`. The caller checks that they reach their `targets`."""
    from tfcvae._cvae.steering import steer

    probe, tree, node_codes = subject.probe, subject.tree, subject.reference.node_codes
    # Of the target's leaves, the nearest.
    away = cdist(codes, node_codes[tree.leaves]) + 1e9 * (
        tree.label[tree.leaves] != targets[:, None]
    )
    leaves = tree.leaves[away.argmin(axis=1)]
    centres = node_codes[leaves]
    detail = x - probe.decode(codes)
    is_photo = np.square(detail).mean(axis=1) > _MUCH_DETAIL * x.var(axis=1)
    is_photo &= Profile("images", subject.schema.shape, len(x), tree.num_classes).is_photo
    aim = _inner_boxes(subject, _AIMED_DEPTH)[:, leaves]
    steered = steer(probe, x, detail * is_photo[:, None], codes, centres, *aim)
    redrawn, plainer = np.split(probe.decode(np.r_[steered, (steered + centres) / 2]), 2)
    blended = redrawn + _BLEND * (x - redrawn)
    versions = [redrawn + detail, blended + detail / 2, blended, redrawn, plainer]
    drafts = np.round(255 * np.clip(versions, 0, 1)).astype(np.uint8)  # (drafts, rows, pixels)
    again, _ = probe.encode(drafts.reshape(-1, x.shape[1]))
    reaches = tree.predict(again).reshape(len(drafts), -1) == targets
    lower, upper = _inner_boxes(subject, _SAFE_DEPTH)[:, leaves]
    again = again.reshape(len(drafts), *codes.shape)
    is_safe = ((lower < again) & (again <= upper)).all(axis=2) | is_photo
    distances = np.linalg.norm(drafts / np.float32(255) - x, axis=2)
    best = np.lexsort([distances, ~is_safe, ~reaches], axis=0)[0]
    images = drafts[best, np.arange(len(x))]
    is_there = tree.predict(codes) == targets
    images[is_there] = np.round(255 * x[is_there].clip(0, 1))
    return images.reshape(-1, *subject.schema.shape)


def _inner_boxes(subject: Subject, depth: float) -> np.ndarray:
    """(2, nodes, latent_dim): the bounds of each leaf, drawn in toward its mean code."""
    tree, centres = subject.tree, subject.reference.node_codes
    boxes = np.stack([np.full_like(centres, -np.inf), np.full_like(centres, np.inf)])
    for leaf in tree.leaves:
        for dim in tree.dim[tree.path(leaf)[:-1]]:
            boxes[:, leaf, dim] = tree.interval(leaf, dim)
    return (1 - depth) * boxes + depth * centres

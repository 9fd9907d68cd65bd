"""Heat maps for a model that sees a backbone's features, and their check."""

import numpy as np
from scipy import ndimage

from tfcvae._explain.checks import ReasonCheck, falls
from tfcvae._explain.reasons import path_slopes
from tfcvae._explain.subject import Subject

# Patches are coarse, and a backbone sees past a small hole, so more is reset than of pixels.
HOTTEST = 0.2


def patch_maps(subject: Subject, images: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(rows, height, width): each patch's features, weighed by the log odds' slope in them.

    The slope is integrated from the mean training image's features. A class token lies in the same
    space as the patches, so its slope weighs them too.
    """
    backbone = subject.schema.extractor
    patches = backbone.patches(images)
    slopes = path_slopes(subject, backbone(images), labels)
    slopes = slopes.reshape(len(images), -1, patches.shape[-1]).sum(axis=1)
    coarse = np.einsum("nijc,nc->nij", patches, slopes)
    zoom = np.divide(images.shape[:3], coarse.shape)
    maps = ndimage.zoom(coarse, zoom, order=1, mode="nearest", grid_mode=True)
    return maps / maps[0].size


def check_patch_maps(subject: Subject, images: np.ndarray, labels: np.ndarray) -> ReasonCheck:
    """Paint each image's hottest part in its mean colour, or the same shape moved elsewhere."""
    heat = patch_maps(subject, images, labels)
    is_hot = heat > np.quantile(heat, 1 - HOTTEST, axis=(1, 2), keepdims=True)
    shifts = np.random.default_rng(0).uniform(0.25, 0.75, (len(heat), 2)) * heat.shape[1:]
    moved = [np.roll(*pair, axis=(0, 1)) for pair in zip(is_hot, shifts.astype(int), strict=True)]
    colour = images.mean(axis=(1, 2), keepdims=True).astype(np.uint8)
    reset = [np.where(mask[..., None], colour, images) for mask in (is_hot, np.stack(moved))]
    return falls(subject, subject.schema.extractor(np.concatenate([images, *reset])), labels)

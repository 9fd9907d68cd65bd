"""Explain images seen through a frozen backbone, by heat maps from its patches. None is redrawn."""

import numpy as np

from tfcvae._explain.checks.verdicts import ReasonCheck, reason_check
from tfcvae._explain.explainer import Batch
from tfcvae._explain.modalities.images import ImageExplainer

PAINTED = 32  # Each image that a check paints takes two more passes through the backbone.


class BackboneExplainer(ImageExplainer):
    no_counterfactuals = (
        "No counterfactual is offered with a pretrained encoder: its decoder draws no pixels."
    )
    draws = False
    sample_cells = 2**27  # The images stay bytes.
    # Patches are coarse, and a backbone sees past a small hole, so more is reset than of pixels.
    hottest = 0.2

    def heat_maps(self, batch: Batch) -> np.ndarray:
        """Weigh each patch's features by the log odds' slope in them, as (rows, height, width).

        The slope is integrated from the mean training image's features. A class token lies in the
        same space as the patches, so its slope weighs them too.
        """
        images = batch.rows.inputs[:]
        # The patches come first, since their pass through the backbone gives `x` too.
        patches = self.schema.extractor.patches(images)
        slopes = self.path_slopes(batch.x, batch.labels)
        slopes = slopes.reshape(len(images), -1, patches.shape[-1]).sum(axis=1)
        coarse = np.einsum("nijc,nc->nij", patches, slopes)
        return self.enlarged(coarse / coarse[0].size)

    def enlarged(self, by_patch: np.ndarray) -> np.ndarray:
        """Return maps with each patch's value spread over its pixels."""
        from scipy import ndimage  # Other modalities shouldn't wait for this import.

        zoom = np.divide((len(by_patch), *self.schema.shape[:2]), by_patch.shape)
        by_pixel = (by_patch / zoom.prod()).astype(np.float32)
        return ndimage.zoom(by_pixel, zoom, order=1, mode="nearest", grid_mode=True)

    def check_reasons(self, batch: Batch) -> ReasonCheck:
        """Paint each image's hottest pixels in its mean colour, or the same shape elsewhere."""
        batch = self.batch(batch.rows.take(slice(PAINTED)))
        images = batch.rows.inputs[:]
        colour = images.mean(axis=(1, 2), keepdims=True).astype(np.uint8)
        reset = [
            np.where(mask[..., None], colour, images) for mask in self.hot_masks(batch, images)
        ]
        tried = self.schema.extractor(np.concatenate([images, *reset]))
        return reason_check(self.predictor, tried, batch.labels)

    def in_own_units(self, decoded: np.ndarray) -> np.ndarray:
        return decoded

"""Images seen through a frozen backbone: heat maps from its patches, and nothing drawn."""

import numpy as np

from tfcvae._explain.checks import ReasonCheck, SplitCheck, reason_check
from tfcvae._explain.explainer import Batch
from tfcvae._explain.images import ImageExplainer
from tfcvae._explain.limits import Limits
from tfcvae._explain.results import Counterfactual

_PAINTED = 32  # Each image that a check paints takes three more passes through the backbone.


class BackboneExplainer(ImageExplainer):
    no_counterfactuals = (
        "A pretrained encoder's run has no counterfactuals: its decoder draws no pixels."
    )
    sample_cells = 2**27  # The images stay bytes.
    # Patches are coarse, and a backbone sees past a small hole, so more is reset than of pixels.
    hottest = 0.2

    def heat_maps(self, batch: Batch) -> np.ndarray:
        """(rows, height, width): each patch's features, weighed by the log odds' slope in them.

        The slope is integrated from the mean training image's features. A class token lies in the
        same space as the patches, so its slope weighs them too.
        """
        from scipy import ndimage  # which other modalities shouldn't wait for

        images = batch.rows.inputs[:]
        patches = self.schema.extractor.patches(images)  # first, since that pass gives `x` too
        slopes = self.path_slopes(batch.x, batch.labels)
        slopes = slopes.reshape(len(images), -1, patches.shape[-1]).sum(axis=1)
        coarse = np.einsum("nijc,nc->nij", patches, slopes)
        zoom = np.divide(images.shape[:3], coarse.shape)
        maps = ndimage.zoom(coarse, zoom, order=1, mode="nearest", grid_mode=True)
        return maps / maps[0].size

    def propose(
        self, batch: Batch, targets: np.ndarray, limits: Limits
    ) -> dict[int, Counterfactual]:
        return {}

    def check_splits(self, batch: Batch, splits: list[int], most: int) -> list[SplitCheck]:
        return []

    def check_reasons(self, batch: Batch) -> ReasonCheck:
        """Paint each image's hottest part in its mean colour, or the same shape moved elsewhere."""
        batch = self.batch(batch.rows.take(slice(_PAINTED)))
        images, heat = batch.rows.inputs[:], self.heat_maps(batch)
        is_hot = heat > np.quantile(heat, 1 - self.hottest, axis=(1, 2), keepdims=True)
        shifts = np.random.default_rng(0).uniform(0.25, 0.75, (len(heat), 2)) * heat.shape[1:]
        moved = [
            np.roll(*pair, axis=(0, 1)) for pair in zip(is_hot, shifts.astype(int), strict=True)
        ]
        colour = images.mean(axis=(1, 2), keepdims=True).astype(np.uint8)
        reset = [np.where(mask[..., None], colour, images) for mask in (is_hot, np.stack(moved))]
        tried = self.schema.extractor(np.concatenate([images, *reset]))
        return reason_check(self.predictor, tried, batch.labels)

    def in_own_units(self, decoded: np.ndarray) -> np.ndarray:
        return decoded

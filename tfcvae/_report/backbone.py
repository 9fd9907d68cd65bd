"""The page of images seen through a backbone: real inputs stand in for the decoder's drawings."""

import numpy as np
from matplotlib.figure import Figure

from tfcvae._explain.checking import SAMPLE
from tfcvae._explain.reference import evenly_spaced, sides_in_order
from tfcvae._report import pictures
from tfcvae._report.figures import strips_figure
from tfcvae._report.images import ImageContents, Inputs

_REAL = 8


class BackboneContents(ImageContents):
    template, sample_size, samples = "backbone.html", SAMPLE, None

    def real(self, split: int) -> dict[str, Inputs]:
        """Evenly spaced along the split, if both sides have some."""
        if not self.evaluation:
            return {}
        images, codes = self.evaluation.sample.rows.inputs, self.evaluation.sample.decided.mean
        sides = sides_in_order(self.explainer.tree, split, codes)
        if not all(map(len, sides)):
            return {}
        left, right = (evenly_spaced(rows, min(_REAL, len(rows))) for rows in sides)
        return {
            "left": Inputs(images[left], codes[left]),
            "right": Inputs(images[right], codes[right]),
        }

    def summary(self, split: int) -> np.ndarray | None:
        if not (split in self.splits and (real := self.real(split))):
            return None
        left, right = pictures.unit(real["left"].images[0]), pictures.unit(real["right"].images[-1])
        return np.stack([left, np.ones_like(left), right])

    def split_figure(self, split: int, title: str) -> Figure | None:
        strips = [(f"going {side}", real.images) for side, real in self.real(split).items()]
        return strips_figure(title, strips) if strips else None

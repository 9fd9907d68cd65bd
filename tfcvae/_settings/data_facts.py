"""What a recipe may know of the data."""

import math
from dataclasses import dataclass

from tfcvae._settings.model import repays_pseudo_labels


@dataclass(frozen=True)
class DataFacts:
    modality: str
    shape: tuple[int, ...]
    rows: int
    classes: int
    unlabelled: int = 0  # This many of the rows have no label.
    leaves: int = 0  # The user asked for this many leaves.
    changes: frozenset[str] = frozenset()  # Of "flip", "warp" and "turn", these suit the images.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def needs_pseudo_labels(self) -> bool:
        """Return whether training has to find classes or kinds for its rows."""
        return repays_pseudo_labels(self.unlabelled, self.rows) or self.leaves > self.classes

    @property
    def is_photo(self) -> bool:
        """Return whether the images are too large or colourful for the paper's dense networks."""
        return self.shape[2] > 1 or self.size > 32 * 32

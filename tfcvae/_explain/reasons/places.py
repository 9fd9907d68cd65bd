"""This class says where in an image the evidence maps found their points."""

from dataclasses import dataclass, field

import numpy as np

from tfcvae._explain.reasons.regions import Region


@dataclass(frozen=True, kw_only=True, eq=False)
class Places:
    """Boxes are in the upright original's pixels, of which it has `height` by `width`."""

    regions: tuple[Region, ...]  # strongest first
    # A class of absence has no regions. This is then the runner-up's strongest, which fell short.
    too_weak: Region | None
    height: int
    width: int
    # These are each cell's points for the class and against it, without any class of absence.
    cells: np.ndarray = field(repr=False)
    # By split, each cell's points toward the right side. They sum to the split's value.
    at_splits: dict[int, np.ndarray] = field(repr=False)

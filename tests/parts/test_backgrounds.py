from types import SimpleNamespace

import numpy as np
import pytest

from tfcvae._data.images.parts import NO_PATCH
from tfcvae._explain.examples.backgrounds import background_marks
from tfcvae._explain.examples.photos import as_jpeg

RIM, MIDDLE = [3, 16, 255, NO_PATCH], [119, 136, 0, NO_PATCH]


@pytest.mark.parametrize(
    ("patches", "has_spot", "presence", "mark"),
    [
        (RIM, False, (0.9, 0.6), "background"),
        (RIM, True, (0.9, 0.6), None),
        (MIDDLE, False, (0.9, 0.6), None),
        (MIDDLE, True, (0.81, 0.8), "in every class"),
        (MIDDLE, True, (0.2, 0.2), None),
    ],
)
def test_a_part_is_marked_only_where_that_can_be_told(patches, has_spot, presence, mark):
    crop = np.random.default_rng(0).normal(180, 20, (96, 96, 3)).clip(0, 255).astype(np.uint8)
    crop[30:60, 30:60] //= 3 if has_spot else 1
    parts = SimpleNamespace(names=("part 1",), side=16, source_patches=np.array([patches]))
    photos = SimpleNamespace(
        crops=[as_jpeg(crop)], crops_of=lambda _: [0], presence=np.transpose([presence])
    )
    assert background_marks(parts, photos).get("part 1") == mark

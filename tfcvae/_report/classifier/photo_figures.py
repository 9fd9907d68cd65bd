"""A photo with its parts outlined, for print, and the pixels that the page shares with it."""

import io
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from tfcvae._data import Rows
from tfcvae._data.images.originals import as_taken
from tfcvae._data.rows import row_numbers
from tfcvae._drawing import shortened
from tfcvae._explain.examples.photos import ExamplePhotos
from tfcvae._explain.results import Explanation

OUTLINES = ("#ffd400", "#00e0ff", "#ff6ad5")  # of the strongest regions, as in photos.css
_FRAME, _PRINTED, _CROPS = 96, 1600, 3


def photos_of(explanations: Sequence[Explanation], side: int) -> Iterator[tuple[int, np.ndarray]]:
    """Give each explained photo's index and its original, at most `side` pixels a side."""
    if explanations:
        originals = np.array(
            [each.photo_regions and each.photo_regions.original for each in explanations]
        )
        inputs = np.stack([each.input for each in explanations])
        yield from as_taken(Rows(inputs, None, row_numbers(len(inputs)), originals=originals), side)


def crop_frames(example_photos: ExamplePhotos, crops: Sequence[int]) -> np.ndarray:
    """Decode crops to squares of one size, with pixels from 0 to 1."""
    opened = (Image.open(io.BytesIO(example_photos.crops[crop])) for crop in crops)
    return np.array([np.asarray(each.resize((_FRAME, _FRAME))) for each in opened]) / 255


def regions_figure(explanation: Explanation, title: str) -> Figure:
    """Draw the photo above the crops that its regions resemble, and a similar rival photo."""
    seen, [(_, photo)] = explanation.photo_regions, photos_of([explanation], _PRINTED)
    assert seen is not None and seen.example_photos is not None
    tall = float(np.clip(8 * seen.height / seen.width, 2, 8))
    figure = Figure((8.2, tall + 1.9), layout="constrained")
    grid = figure.add_gridspec(2, len(OUTLINES) + 1, height_ratios=(tall, 1.2))
    main = figure.add_subplot(grid[0, :], title=title)
    main.imshow(photo, extent=(0, seen.width, seen.height, 0))
    for rank, ((region, *_), colour) in enumerate(zip(seen.places, OUTLINES, strict=False)):
        left, top, right, bottom = region.box
        size, order = (right - left, bottom - top), 9 - rank
        main.add_patch(Rectangle((left, top), *size, fill=False, color=colour, lw=2, zorder=order))
        axes = figure.add_subplot(grid[1, rank])
        caption = f"{shortened(region.name, 20)}: {region.points:+.1f}"
        axes.set_title(caption, fontsize=9, backgroundcolor=colour, pad=9)
        if crops := seen.example_photos.crops_of(region.index)[:_CROPS]:
            axes.imshow(np.concatenate([*crop_frames(seen.example_photos, crops)], axis=1))
    if seen.likest is not None:
        axes = figure.add_subplot(grid[1, -1])
        axes.set_title(f"most similar {shortened(seen.rival, 16)}", fontsize=9)
        axes.imshow(Image.open(io.BytesIO(seen.example_photos.photos[seen.likest])))
    for axes in figure.axes:
        axes.axis("off")
    return figure

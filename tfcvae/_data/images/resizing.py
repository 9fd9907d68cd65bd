"""Find how a Keras data set resized its files, so that a run reads new files in the same way."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from tfcvae._batches import RowArray, chunks
from tfcvae._data.images.pictures import open_picture, pixels
from tfcvae._errors import notice

_FILES_TRIED = 3
# Two JPEG decoders differ by less than this many grey levels, on average.
_SAME = 2.5


def was_resized_plainly(files: list[str], images: RowArray) -> bool:
    """Say whether `images` came from `files` by Keras's default resizing, rather than by ours.

    The images may be in another order than the files.
    """
    versions = []
    for file in files[:: max(1, len(files) // _FILES_TRIED)][:_FILES_TRIED]:
        with suppress(OSError, ValueError), Path(file).open("rb") as stream:
            image, _ = open_picture(stream, side=None)
            versions.append([pixels(image, images.shape[1:], plain=way) for way in (False, True)])
    if not versions:
        return True
    wanted, gaps = np.array(versions, np.int16), np.full((len(versions), 2), np.inf)
    for batch in chunks(images):
        for at in np.ndindex(gaps.shape):
            gaps[at] = min(gaps[at], np.abs(batch - wanted[at]).mean(axis=(1, 2, 3)).min())
    ours, plain = np.median(gaps, axis=0)
    if min(ours, plain) > _SAME:
        notice(
            "The data set's images are not just its files, resized. The run only resizes a file, "
            "so crop or change new images in the same way before you give them to it."
        )
    return bool(plain <= ours)

"""These rules adjust a recipe's settings for an encoder that the user built."""

import re
import zipfile
from contextlib import suppress
from dataclasses import replace

from tfcvae._settings.model import MAPS, Objective
from tfcvae._settings.training import Settings

# An input with more numbers than this is reconstructed with the weight of one of this size.
_NUMBERS_REBUILT = 1024
_WIDEST_DECODER = 128
_LEAST_SIDE, _LONGEST_SIDE = 4, 512  # Files are read at no other sizes.


def declared_side(path: str) -> int | None:
    """Return the longer side of the images that a `.keras` file's first input takes, if fixed.

    This starts no TensorFlow. A damaged file is reported when it is loaded.
    """
    with suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        first = re.search(rb'"batch_shape": \[\w+, ([^\]]*)\]', archive.read("config.json"))
        if first and (sides := re.fullmatch(rb"(\d+), (\d+)(?:, [13])?", first[1])):
            return min(max(*map(int, sides.groups()), _LEAST_SIDE), _LONGEST_SIDE)
    return None


def around_own_encoder(settings: Settings, size: int, *, is_photo: bool) -> Settings:
    """Give the encoder the task that a softmax head would, and keep all else light.

    The reconstruction of `size` numbers shares the encoder with the tree, and must not outweigh
    it. The swap loss would run the encoder a second time.
    """
    return replace(
        settings,
        decoder=MAPS if is_photo else "shallow",
        width=min(settings.width, _WIDEST_DECODER),
        gamma=Objective.gamma,
        tree_loss="robust",
        reconstruction_weight=min(1.0, _NUMBERS_REBUILT / size),
        swap_weight=0.0,
    )

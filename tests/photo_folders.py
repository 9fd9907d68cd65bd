"""Folders of made-up photos, in the layout that Keras's loader and `--data` both read."""

import numpy as np
from PIL import Image

COLOURS = {"cherry": (220, 30, 40), "lime": (60, 210, 50), "plum": (90, 40, 200)}


def write_photos(folder, count, classes=("cherry", "lime"), seed=0):
    """Each is noise of 50 by 70 with a coloured patch. Noise makes two resizings differ most."""
    random = np.random.default_rng(seed)
    for number in range(count):
        name, photo = classes[number % len(classes)], random.integers(0, 160, (50, 70, 3), np.uint8)
        top, left = random.integers(0, 25, 2)
        photo[top : top + 25, left : left + 35] = COLOURS[name]
        (folder / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo).save(folder / name / f"{number:03}.png")
    return folder

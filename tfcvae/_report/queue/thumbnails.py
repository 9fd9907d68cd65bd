"""Pictures of many photos, as large as a page has room for."""

import base64
import io

import numpy as np
from PIL import Image

from tfcvae._data import Rows
from tfcvae._data.images.originals import as_taken, upright_sizes
from tfcvae._report.page import picture_uri

_SIDES = (768, 512, 384, 320, 256, 192, 128, 96, 64, 48, 32)
_SAMPLE, _QUALITY = 24, 75


def thumbnails(rows: Rows, room: int) -> list[str]:
    """Give each photo's `data:` address. A sample decides what will fit in `room` bytes.

    Photos that the model reads whole are shown without loss, if those fit.
    """
    sample = rows.take(np.unique(np.linspace(0, len(rows) - 1, _SAMPLE).astype(int)))

    def fit(uris: list[str]) -> bool:
        return np.mean([*map(len, uris)]).item() * len(rows) <= room

    is_whole = (upright_sizes(rows.originals, rows.inputs.shape) == rows.inputs.shape[1:3]).all()
    if is_whole and fit(_exact(sample)):
        return _exact(rows)
    side = next((side for side in _SIDES if fit(_reduced(sample, side))), _SIDES[-1])
    return _reduced(rows, side)


def _exact(rows: Rows) -> list[str]:
    return [picture_uri(rows.inputs[at : at + 1][0]) for at in range(len(rows))]


def _reduced(rows: Rows, side: int) -> list[str]:
    uris = [""] * len(rows)
    for at, pixels in as_taken(rows, side):
        stream = io.BytesIO()
        Image.fromarray(pixels).save(stream, "JPEG", quality=_QUALITY, optimize=True)
        uris[at] = f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"
    return uris

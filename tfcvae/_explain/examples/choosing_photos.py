"""Choose the training photos that a run keeps, and crop each part from those that it came from."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from PIL import Image

from tfcvae._data import Rows, Schema
from tfcvae._data.images.originals import as_taken
from tfcvae._data.images.parts import NO_PATCH, unit
from tfcvae._explain.examples.photos import ExamplePhotos, as_jpeg
from tfcvae._model.cards.regions import boxes

_PHOTOS, _LEAST_A_CLASS, _CROPS, _MOST_A_PART = 400, 2, 600, 5
_PHOTO_SIDE, _CROP_SIDE, _CROPPED_FROM = 384, 192, 1152


def choose_example_photos(schema: Schema, train: Rows, validation: Rows | None) -> ExamplePhotos:
    parts, rows = schema.extractor.parts, _some_of_each_class(schema, train)
    x, labels = schema.transform(rows.inputs, quiet=True), schema.encode_labels(rows.labels)
    presence, features = np.hsplit(x, [len(parts.names)])
    is_own = labels[:, None] == parts.classes
    photos = {i: as_jpeg(pixels) for i, pixels in as_taken(rows, _PHOTO_SIDE)}
    crops = sorted(_crops(schema, [train] if validation is None else [train, validation]))
    return ExamplePhotos(
        photos=tuple(photos[i] for i in range(len(rows))),
        ids=rows.ids.astype(str),
        labels=labels,
        features=unit(features).astype(np.float16),
        crops=tuple(crop for *_, crop in crops),
        crop_ids=np.array([name for _, _, name, _ in crops], str),
        crop_parts=np.array([part for part, *_ in crops], int),
        presence=np.array(
            [np.ma.median(np.ma.array(presence, mask=m), 0).filled(0) for m in (~is_own, is_own)]
        ),
    )


def _some_of_each_class(schema: Schema, rows: Rows) -> Rows:
    """Take photos from each class in turn. A class with few leaves its room to the others."""
    labels, order = (
        schema.encode_labels(rows.labels),
        np.random.default_rng(0).permutation(len(rows)),
    )
    order = order[labels[order] >= 0]
    turn = pd.Series(order).groupby(labels[order]).cumcount().to_numpy()
    most = max(_PHOTOS, int((turn < _LEAST_A_CLASS).sum()))
    return rows.take(order[np.argsort(turn, kind="stable")[:most]])


def _crops(schema: Schema, sources: list[Rows]) -> Iterator[tuple[int, int, str, bytes]]:
    """Yield each crop's part, its rank within the part, its photo's id, and its JPEG."""
    parts = schema.extractor.parts
    count = int(np.clip(_CROPS // max(1, len(parts.names)), 2, _MOST_A_PART))
    ids, patches = parts.source_ids[:, :count], parts.source_patches[:, :count]
    wanted: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for part, rank in np.argwhere(patches != NO_PATCH).tolist():
        if place := _place(schema, sources, ids[part, rank], part, patches[part, rank]):
            wanted.setdefault(place, []).append((part, rank))
    for source, rows in enumerate(sources):
        chosen = [row for at, row in wanted if at == source]
        for i, pixels in as_taken(rows.take(chosen), _CROPPED_FROM):
            for part, rank in wanted[source, chosen[i]]:
                box = boxes(patches[[part]][:, [rank]], parts.side, np.array([pixels.shape[:2]]))
                yield part, rank, str(ids[part, rank]), as_jpeg(square_crop(pixels, box[0, 0]))


def _place(
    schema: Schema, sources: list[Rows], name: str, part: int, patch: int
) -> tuple[int, int] | None:
    """Find a part's source photo, as an index into `sources` and a row there.

    Among photos that share an id, the one most like the part is taken.
    """
    found = [
        (i, int(row)) for i, rows in enumerate(sources) for row in np.flatnonzero(rows.ids == name)
    ]

    def likeness(place: tuple[int, int]) -> float:
        image = sources[place[0]].take([place[1]]).inputs
        return float(schema.extractor.likeness(image)[0, part].flat[patch])

    return max(found, key=likeness) if len(found) > 1 else next(iter(found), None)


def square_crop(pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Crop the square of the box's area around its centre, moved inside the photo."""
    size = np.array(pixels.shape[1::-1])
    side = int(np.clip(np.sqrt(np.prod(box[2:] - box[:2])), 1, size.min()))
    left, top = ((box[:2] + box[2:] - side) // 2).clip(0, size - side)
    crop = Image.fromarray(pixels[top : top + side, left : left + side])
    crop.thumbnail((_CROP_SIDE, _CROP_SIDE))
    return np.asarray(crop)

import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter

from tests.pictures import encoded, scenes
from tfcvae._data import DataOptions, Rows, fit_schema
from tfcvae._data.images.near_copies import near_copies
from tfcvae._data.rows import row_numbers
from tfcvae._data.schema.modalities import schema_from_json
from tfcvae._data.spool import joined
from tfcvae._novelty.ranking import UNUSUAL
from tfcvae._validate.near_copies import repeated_photos

PHOTOS = scenes(100)
COPIES = {
    "the same": lambda image: image,
    "saved again": lambda image: Image.open(io.BytesIO(encoded(image, "JPEG", quality=70))),
    "darker": lambda image: ImageEnhance.Brightness(image).enhance(0.7),
    "mirrored": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "moved": lambda image: np.roll(image, (1, 2), axis=(0, 1)),
    "nearer": lambda image: image.resize(image.size, box=(1, 1, 47, 47)),
}


def changed(images, change):
    return np.stack([change(Image.fromarray(image)) for image in images])


def rows_of(images, prefix=""):
    return Rows(images, None, prefix + row_numbers(len(images)))


@pytest.mark.parametrize("change", COPIES)
def test_a_near_copy_is_found_in_whichever_part_holds_it(change):
    places = [3, 59, 60, 79]
    others = [PHOTOS[:60], joined([PHOTOS[60:80]])]
    assert near_copies(changed(PHOTOS[places], COPIES[change]), others).tolist() == places


def test_photos_from_one_rig_and_blank_frames_are_no_copies():
    blank = np.zeros_like(PHOTOS[:2])
    assert (near_copies(np.r_[PHOTOS[80:], blank], [PHOTOS[:80], blank]) == -1).all()
    assert (near_copies(PHOTOS[:2], [PHOTOS[:2], PHOTOS[:0]]) == -1).all()  # too few to tell


def test_the_warning_names_pairs_and_the_remedy():
    fitted = [rows_of(PHOTOS[:70], "train"), rows_of(PHOTOS[70:80], "held")]
    assert not list(repeated_photos(fitted, rows_of(PHOTOS[80:])))
    test = np.r_[PHOTOS[80:98], changed(PHOTOS[[5, 72]], COPIES["darker"])]
    [warning] = repeated_photos(fitted, rows_of(test))
    assert warning.code == "repeated_rows" and "--group" in warning.message
    assert "2 (10.0%)" in warning.message
    assert "'18' and 'train5'; '19' and 'held2'" in warning.message


SPOILED = {
    "black": lambda images: np.zeros_like(images),
    "black with noise": lambda images: np.random.default_rng(0).integers(0, 9, images.shape, "u1"),
    "a wall": lambda images: (0 * images + np.linspace(90, 250, 48)[:, None]).astype(np.uint8),
    "blurred": lambda images: changed(images, lambda i: i.filter(ImageFilter.GaussianBlur(2))),
}


@pytest.mark.parametrize("fault", SPOILED)
def test_spoiled_frames_are_unusual_unless_training_has_them(fault):
    spoiled = SPOILED[fault](PHOTOS[80:])
    schema = fit_schema(rows_of(PHOTOS[:80]), "images", DataOptions())
    schema = schema_from_json(schema.to_json())
    assert (schema.least_novelty(spoiled) > UNUSUAL).all()
    assert not schema.least_novelty(PHOTOS[80:]).any()
    used_to_it = fit_schema(rows_of(np.r_[PHOTOS[:80], spoiled]), "images", DataOptions())
    assert used_to_it.least_novelty(spoiled).any() == (fault == "black")

"""Training fixes which values are black and white, and no image depends on another."""

import numpy as np
import pytest

from tests.pictures import png, tiff
from tfcvae import InputError
from tfcvae._data import load_data, read_for, schema_from_json
from tfcvae._data.first_release import marked

GREYS = np.random.default_rng(0).integers(0, 256, (4, 6, 8), np.uint8)
GREYS[0, 0, :2] = 0, 255
GREYS[3] //= 8  # a dark one
SHARES = GREYS / 255


def whole(top, dtype, low=0):
    return np.rint(low + SHARES * (top - low)).astype(dtype)


DEEP = {
    "12 bits in a png": (whole(4095, "u2"), lambda values: png(values, 16)),
    "16-bit png": (whole(65_535, "u2"), lambda values: png(values, 16)),
    "packed 12 bits": (whole(4095, "u2"), lambda values: tiff(values, bits=12)),
    "8 bits in 16": (whole(255, ">u2"), tiff),
    "thermal counts": (whole(31_000, "u2", 29_000), tiff),
    "signed": (whole(3000, "i2", -1000), tiff),
    "32 bits": (whole(1_000_000, "i4"), tiff),
    "unsigned 32 bits": (whole(2**32 - 1, "u4"), tiff),
    "unit floats": (SHARES.astype("f4"), tiff),
    "float counts": ((4095 * SHARES).astype("f4"), tiff),
    "kelvin": ((280 + 30 * SHARES).astype(">f4"), tiff),
    "small floats": ((SHARES / 1000).astype("f4"), tiff),
    **{
        f"compressed {dtype}": (whole(3000, dtype, -1000), lambda v: tiff(v, compressed=True))
        for dtype in (">f4", ">i4", ">i2", "<f4")
    },
}


@pytest.fixture
def scans(write, tmp_path):
    def save(images, encode=tiff, folder="scans"):
        for i, image in enumerate(images):
            write(encode(image), f"{folder}/{i}.tif")
        return tmp_path / folder

    return save


@pytest.mark.parametrize("form", DEEP)
def test_deep_files_keep_their_picture_in_training_and_alone(form, scans, schema_of):
    folder = scans(*DEEP[form])
    data = load_data(folder)
    np.testing.assert_array_equal(data.train.inputs[..., 0], GREYS)
    schema = schema_from_json(schema_of(data).to_json())
    np.testing.assert_array_equal(read_for(schema, folder / "3.tif").inputs[0, ..., 0], GREYS[3])
    np.testing.assert_array_equal(read_for(schema, GREYS).inputs[..., 0], GREYS)


def test_test_images_do_not_set_the_scale(scans, tmp_path):
    scans(whole(4095, "u2"), folder="set/train")
    scans(whole(4200, "u2"), folder="set/test")
    assert load_data(tmp_path / "set").options.pixel_range == (0, 4095)


def test_files_on_another_scale_are_refused_or_named(scans, schema_of, caplog):
    schema = schema_of(load_data(scans(whole(4095, "u2"))))
    with pytest.raises(InputError, match=r"0\.tif: its pixels run from 0 to 65535.*4095 as white"):
        read_for(schema, scans(whole(65_535, "u2"), folder="brighter"))
    assert "sixteenth" not in caplog.text
    read_for(schema, scans(SHARES.astype("f4"), folder="darker"))
    assert "sixteenth of the way from black to white is used by 4 images" in caplog.text
    np.testing.assert_array_equal(read_for(schema, whole(4095, "u2")).inputs[..., 0], GREYS)


def test_holes_in_a_float_file_are_black(scans):
    images = (280 + 30 * SHARES).astype("f4")
    images[1, 0, 0] = np.nan
    pixels = load_data(scans(images)).train.inputs[1].ravel()
    assert pixels.tolist() == [0, *GREYS[1].ravel()[1:]]


def test_a_first_release_run_reads_its_own_files_as_it_did(scans, schema_of):
    counts = whole(4095, "u2")
    data = load_data(scans(counts), **marked({}))
    assert data.options.pixel_range is None
    for rows in (data.train, read_for(schema_of(data), scans(counts))):
        np.testing.assert_array_equal(rows.inputs[..., 0], np.rint(counts / 257))


TRAINED_ON = {"uint8": GREYS, "unit floats": SHARES, "floats to 255": GREYS.astype(float)}


@pytest.mark.parametrize("trained", TRAINED_ON)
def test_a_row_has_the_same_pixels_alone_and_in_any_batch(trained, schema_of):
    schema, random = schema_of(load_data(TRAINED_ON[trained])), np.random.default_rng(1)
    rows = [*SHARES, *GREYS, GREYS[0] // 200, SHARES[0] * 1.001, SHARES[0] / 300, 0 * GREYS[0]]
    rows = np.array(rows, np.float32)
    alone = np.concatenate([read_for(schema, row[None]).inputs for row in rows])
    np.testing.assert_array_equal(alone[:8, ..., 0], [*GREYS, *GREYS])
    for _ in range(50):
        batch = random.choice(len(rows), random.integers(2, 6))
        np.testing.assert_array_equal(read_for(schema, rows[batch]).inputs, alone[batch])


def test_the_training_scale_decides_a_row_of_zeros_and_ones(schema_of, caplog):
    row = (GREYS[:1] > 128).astype(float)
    whites = [read_for(schema_of(load_data(x)), row).inputs.max() for x in TRAINED_ON.values()]
    assert whites == [255, 255, 1]
    read_for(schema_of(load_data(GREYS)), np.r_[GREYS, row])
    assert "white is 1 in row 4, and 255 in row 0" in caplog.text


def test_a_row_that_is_on_no_scale_is_refused(schema_of):
    with pytest.raises(InputError, match=r"Row 4: its pixels run from 0 to 3,.*1 as white"):
        read_for(schema_of(load_data(SHARES)), np.r_[SHARES, 3 * SHARES])


@pytest.mark.parametrize("x", [SHARES, GREYS.astype("i4"), SHARES[:, 0] - 0.5])
@pytest.mark.parametrize("y", [np.arange(4), np.arange(4.0), np.array(list("0123"))])
def test_big_endian_arrays(x, y, tmp_path):
    np.savez(tmp_path / "little.npz", x=x, y=y)
    np.savez(
        tmp_path / "big.npz",
        **{k: v.astype(v.dtype.newbyteorder(">")) for k, v in (("x", x), ("y", y))},
    )
    big = load_data(tmp_path / "big.npz")
    assert list(big.train.labels) == list("0123")
    assert big.fingerprint() == load_data(tmp_path / "little.npz").fingerprint()

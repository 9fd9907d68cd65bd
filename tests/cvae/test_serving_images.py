"""The served graph decodes a file to the very pixels that training's reader does."""

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from tests.pictures import encoded, png, turned
from tfcvae._data import DataOptions, Schema, read_for
from tfcvae._export.tensorflow.modalities.images import decoded_images

RANDOM = np.random.default_rng(0)


def noise(channels=3, top=256, size=None):
    size = size or RANDOM.integers(3, 90, 2)
    values = RANDOM.integers(0, top, (*size, channels), np.uint8 if top <= 256 else np.uint16)
    return values[..., 0] if channels == 1 else values


def photo(size=None):
    return Image.fromarray(noise(size=size))


def forms():
    files = {}
    for depth in (1, 2, 4, 8, 16):
        files[f"grey {depth}"] = png(noise(1, 2**depth), depth)
        files[f"grey {depth} keyed"] = png(noise(1, 2**depth), depth, key=0)
    files["grey 1 white keyed"] = png(noise(1, 2), 1, key=1)
    files["colour keyed"] = png(noise(3, 2), 8, key=(1, 0, 1))
    for depth in (8, 16):
        for channels in (2, 3, 4):
            files[f"{channels} channels {depth}"] = png(noise(channels, 2**depth), depth)
    for bits in (1, 2, 4, 8):
        palette = photo().quantize(2**bits)
        files[f"palette {bits}"] = encoded(palette, bits=bits)
        files[f"palette {bits} keyed"] = encoded(palette, bits=bits, transparency=1)
        files[f"palette {bits} alphas"] = encoded(palette, bits=bits, transparency=b"\x40\x90")
    for size in [(5, 7), (9, 12), (47, 200), (97, 131), (201, 193), (700, 97), (395, 411)]:
        files[f"png {size}"] = encoded(photo(size))
        for subsampling in (0, 1, 2):
            files[f"jpeg {size} {subsampling}"] = encoded(
                photo(size), "JPEG", subsampling=subsampling
            )
        files[f"progressive {size}"] = encoded(photo(size), "JPEG", progressive=True)
        files[f"grey jpeg {size}"] = encoded(photo(size).convert("L"), "JPEG")
        files[f"inks without black {size}"] = encoded(photo(size).convert("CMYK"), "JPEG")
    for turn in range(1, 9):
        for format in ("JPEG", "PNG"):
            files[f"turned {turn} {format}"] = turned(photo(), turn, format)
    little = b"Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0"
    files["turned little-endian"] = encoded(photo(), "JPEG", exif=little)
    files["turned in xmp"] = encoded(photo(), "JPEG", xmp=b'<x tiff:Orientation="8"/>')
    return files


def graph(shape, pixel_range=None):
    decode = tf.function(lambda files: decoded_images(shape, files, pixel_range=pixel_range))
    traced = decode.get_concrete_function(tf.TensorSpec((None,), tf.string))
    return lambda files: traced(tf.constant(list(files))).numpy()


def read(files, folder, shape, pixel_range=None):
    for i, file in enumerate(files):
        (folder / f"{i:03}.png").write_bytes(file)
    schema = Schema(kind="images", shape=shape, options=DataOptions(pixel_range=pixel_range))
    return read_for(schema, folder).inputs


@pytest.fixture(scope="module")
def twelve_bit():
    return graph((9, 12, 3), (0, 4095))


@pytest.mark.parametrize("shape", [(9, 12, 3), (11, 8, 1)])
def test_every_form_and_size_gives_the_readers_pixels(shape, tmp_path):
    files = forms()
    pairs = zip(graph(shape)(files.values()), read(files.values(), tmp_path, shape), strict=True)
    gaps = dict(zip(files, (np.abs(a.astype(int) - b).max() for a, b in pairs), strict=True))
    assert {name: gap for name, gap in gaps.items() if gap} == {}


def test_16_bit_files_are_on_the_runs_scale(twelve_bit, tmp_path):
    files = [png(noise(1, 4200), 16), png(noise(1), 8)]
    expected = read(files, tmp_path, (9, 12, 3), (0, 4095))
    assert expected[0].mean() > 100
    np.testing.assert_array_equal(twelve_bit(files), expected)


def test_black_ink_is_rounded_to_within_one_level(twelve_bit, tmp_path):
    file = encoded(Image.frombytes("CMYK", (12, 9), noise(4, size=(9, 12)).tobytes()), "JPEG")
    assert np.abs(twelve_bit([file]).astype(int) - read([file], tmp_path, (9, 12, 3))).max() <= 1


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (b"", "send PNG or JPEG"),
        (encoded(photo(), "GIF"), "send PNG or JPEG"),
        (encoded(photo())[:80], "Invalid PNG"),
        (png(noise(1, 2**16), 16), "0 as black and 4095 as white"),
        (png(noise(1, 4), 2, key=1), "alpha channel"),
        (png(noise(3, 2**16), 16, key=(0, 0, 0)), "alpha channel"),
        (png(np.zeros((1, 70_000)), 1), "the limit is"),
        (encoded(photo().convert("CMYK"), "JPEG").replace(b"Adobe", b"Other"), "CMYK"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_matched_fails_the_request(twelve_bit, file, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        twelve_bit([file])

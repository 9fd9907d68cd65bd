import shutil
import tarfile
import zipfile
from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image

from tests.pictures import encoded
from tfcvae import InputError
from tfcvae._data import load_data, read_for

GREY = np.arange(0, 240, 5, dtype=np.uint8).reshape(6, 8)


def plain(colour, size=(8, 6)):
    return encoded(Image.new("RGB", size, colour))


@pytest.fixture
def pets(write, tmp_path):
    for part, count in (("train", 2), ("test", 1)):
        for pet, colour in (("cat", "red"), ("dög", "blue")):
            for i in range(count):
                write(plain(colour), f"pets/{part}/{pet}/{i}.PNG")
    for litter in (
        "train/.DS_Store",
        "train/cat/Thumbs.db",
        "__MACOSX/cat/0.png",
        "train/cat/._0.png",
    ):
        write(b"litter", f"pets/{litter}")
    return tmp_path / "pets"


def test_class_folders(pets):
    data = load_data(pets)
    assert data.train.inputs.shape == (4, 6, 8, 3)
    assert list(data.train.labels) == ["cat", "cat", "dög", "dög"]
    assert list(data.test.ids) == ["test/cat/0.PNG", "test/dög/0.PNG"]
    assert data.test.inputs[:, 0, 0].tolist() == [[255, 0, 0], [0, 0, 255]]
    assert load_data(pets / "train").test is None


@pytest.mark.parametrize("format", ["zip", "tar", "gztar"])
def test_an_archive_reads_as_its_folder(pets, tmp_path, format):
    data = load_data(shutil.make_archive(tmp_path / "packed", format, tmp_path, "pets"))
    assert data.fingerprint() == load_data(pets).fingerprint()
    assert list(data.test.ids) == list(load_data(pets).test.ids)


def turned(image):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(image.transpose(Image.Transpose.ROTATE_90), exif=exif)


def inked(image):
    black = Image.new("L", image.size)
    return encoded(Image.merge("LA", [black, Image.fromarray(255 - GREY)]))


@pytest.mark.parametrize(
    "save",
    [
        turned,
        inked,
        lambda image: encoded(image.convert("RGB"), "BMP"),
        lambda image: encoded(image.convert("RGBA")),
        lambda image: encoded(image.convert("P"), "GIF"),
        lambda image: encoded(image.convert("CMYK"), "TIFF"),
        lambda image: encoded(Image.fromarray(GREY.astype(np.uint16) * 257)),
        lambda image: encoded(Image.fromarray(GREY / np.float32(255)), "TIFF"),
        lambda image: encoded(image, "WEBP", lossless=True),
    ],
)
def test_any_colour_mode_gives_the_same_pixels(save, write):
    data = load_data(write(save(Image.fromarray(GREY)), "one.png"))
    np.testing.assert_array_equal(data.train.inputs, GREY[None, ..., None])


def test_photos_are_resized_alike_for_training_and_prediction(write, tmp_path, schema_of, caplog):
    noise = np.random.default_rng(0).integers(0, 256, (600, 800, 3), np.uint8)
    write(plain("red"), "photos/a/0.png")
    for i in (1, 2):
        write(encoded(Image.fromarray(noise[: 300 * i]), "JPEG"), f"photos/b/{i}.jpg")
    data = load_data(tmp_path / "photos")
    assert data.train.inputs.shape == (3, 64, 64, 3) and "--image-size" in caplog.text
    assert (
        load_data(tmp_path / "photos", **asdict(data.options)).fingerprint() == data.fingerprint()
    )
    assert load_data(tmp_path / "photos", image_size=16).train.inputs.shape == (3, 16, 16, 3)
    flat = read_for(schema_of(data), tmp_path / "photos" / "b")
    assert flat.labels is None and list(flat.ids) == ["1.jpg", "2.jpg"]
    np.testing.assert_array_equal(flat.inputs, data.train.inputs[1:])


def test_a_lone_class_folder_still_labels_its_images(pets, schema_of):
    schema = schema_of(load_data(pets))
    shutil.rmtree(pets / "test" / "dög")
    assert list(read_for(schema, pets / "test").labels) == ["cat"]


def test_a_validation_folder_is_the_test_part_where_there_is_none(pets):
    (pets / "test").rename(pets / "val")
    assert len(load_data(pets).test) == 2


def test_all_broken_files_are_named_at_once(pets, write):
    write(b"", "pets/train/cat/empty.jpg")
    write(plain("red", (50, 50))[:60], "pets/test/dög/cut.png")
    with pytest.raises(InputError, match=r"(?s)2 images.*test/dög/cut\.png.*train/cat/empty\.jpg"):
        load_data(pets)


def test_a_link_in_a_loop_is_not_followed(pets):
    (pets / "train" / "cat" / "again").symlink_to(pets)
    assert len(load_data(pets).train) == 4


def test_an_archive_writes_nothing_and_reads_nothing_outside_itself(tmp_path, write):
    outside = write(plain("red"), "outside.png")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../a/0.png", plain("red"))
        archive.writestr("/b/0.png", plain("blue"))
    assert list(load_data(tmp_path / "a.zip").train.labels) == ["a", "b"]
    link = tarfile.TarInfo("a/0.png")
    link.type, link.linkname = tarfile.SYMTYPE, str(outside)
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(link)
    with pytest.raises(InputError, match="1 image can't be read"):
        load_data(tmp_path / "a.tar")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tar", "a.zip", "outside.png"]


def test_a_tar_cut_between_two_files_is_refused(pets, tmp_path, write):
    whole = shutil.make_archive(tmp_path / "whole", "tar", pets)
    with tarfile.open(whole) as tar:
        cut = tar.getmembers()[-1].offset
    with pytest.raises(InputError, match="truncated"):
        load_data(write((tmp_path / "whole.tar").read_bytes()[:cut], "cut.tar"))


@pytest.mark.parametrize(
    "limit",
    [
        "images.pictures.MAX_PIXELS",
        "listing.MAX_FILES",
        "listing.MAX_UNPACKED_BYTES",
        "listing.MAX_FILE_BYTES",
        "limits.MAX_ARRAY_BYTES",
        "sources.images.MAX_CLASSES",
    ],
)
@pytest.mark.parametrize("format", ["zip", "gztar"])
def test_limits(pets, tmp_path, monkeypatch, limit, format):
    monkeypatch.setattr(f"tfcvae._data.{limit}", 1)
    with pytest.raises(InputError, match="limit"):
        load_data(shutil.make_archive(tmp_path / "packed", format, pets))

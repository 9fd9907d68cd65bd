import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.pictures import encoded
from tfcvae import InputError
from tfcvae._data import DataOptions, load_data, partitioned, read_for
from tfcvae._data.images.originals import as_taken, upright_sizes
from tfcvae._data.load import batches_for
from tfcvae._data.spool import SpooledArray
from tfcvae._runs.origin import Origin, reload_data


def photo(number, size=(12, 8)):
    return encoded(Image.new("RGB", size, (number, 0, 99)))


def numbers(rows):
    return rows.inputs[:][:, 0, 0, 0].tolist()


@pytest.fixture
def shots(write, tmp_path):
    for number in range(20):
        write(photo(number), f"shots/day {number // 10}/{number}.png")
    return tmp_path / "shots"


@pytest.fixture
def table():
    order = np.arange(20)[::-1]
    files = [f"day {n // 10}/{n}.png" for n in order]
    return pd.DataFrame({"lot": order // 2, "file": files, "grade": np.where(order < 10, "a", "b")})


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_rows_come_in_the_tables_order_with_its_columns(shots, table, tmp_path, suffix):
    path = tmp_path / f"labels.{suffix}"
    getattr(table, {"xlsx": "to_excel"}.get(suffix, f"to_{suffix}"))(path, index=False)
    data = load_data(path, images=shots, label="grade", group="lot")
    assert data.kind == "images" and numbers(data.train) == [*range(19, -1, -1)]
    assert list(data.train.ids) == list(table.file) and list(data.train.labels) == list(table.grade)
    parts = partitioned(data, seed=0)
    assert len(parts.test) and not set(parts.test.groups) & set(parts.train.groups)
    assert list(load_data(path, images=shots, id="lot").train.ids[:3]) == ["9", "9", "8"]


def test_the_latest_photos_are_tested_and_other_columns_carried(shots, table, schema_of):
    days = [f"2024-03-{1 + n:02}" for n in range(19, -1, -1)]
    table = table.assign(day=days, grade=["a", "b"] * 10)
    data = load_data(table, images=shots, label="grade", time="day")
    assert sorted(numbers(partitioned(data, seed=0).test)) == [16, 17, 18, 19]
    rows = read_for(schema_of(data), table, options=DataOptions(images=shots, by="lot"))
    assert list(rows.extras["lot"][:3]) == ["9", "9", "8"]


@pytest.mark.parametrize(
    "name",
    [
        r"day 1\12.png",
        "./day 1//12.png ",
        "DAY 1/12.PNG",
        "12.png",
        12,
        12.0,
        "shots/day 1/12.png",
        r"C:\Users\me\shots\day 1\12.png",
        "{shots}/day 1/12.png",
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_names_as_people_write_them(shots, tmp_path, name, packed):
    name = name.format(shots=shots) if isinstance(name, str) else name
    if packed:
        shots = shutil.make_archive(tmp_path / "shots", "gztar", tmp_path, "shots")
    data = load_data(pd.DataFrame({"Photo": [name]}), images=shots, file="photo")
    assert numbers(data.train) == [12]


def test_all_files_that_cant_be_found_are_named_at_once(shots, write):
    outside = write(photo(1), "secret.png")
    write(photo(1), "shots/day 0/12.png")
    names = ["day 0/1.png", "gone.png", "3.jpg", "12.png", "../secret.png", str(outside)]
    with pytest.raises(InputError) as error:
        load_data(pd.DataFrame({"file": names}), images=shots)
    first, *lines = str(error.value).split("\n  ")
    assert "5 of its 6 files" in first
    assert lines == [
        "gone.png",
        "3.jpg: there is 'day 0/3.png'",
        "12.png: could be 'day 0/12.png', 'day 1/12.png'",
        "../secret.png: leads outside it",
        f"{outside}: leads outside it",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"file": "fiel"}, "no column 'fiel', which --file names. The nearest is 'file'"),
        ({"label": "file"}, "--label and --file both"),
        ({"text": "grade"}, "no column is an input"),
        ({"images": "nowhere"}, "is no folder"),
        ({"images": None, "file": "file"}, "as --images"),
    ],
)
def test_flags_that_dont_fit(shots, table, options, message):
    with pytest.raises(InputError, match=message):
        load_data(table, **{"images": shots, **options})


def test_a_table_without_the_usual_column_is_told_of_the_flag(shots, table):
    with pytest.raises(InputError, match=r"--file gives another\. The nearest is 'Filename'"):
        load_data(table.rename(columns={"file": "Filename"}), images=shots)


def test_images_needs_a_table_with_every_name(shots, table):
    with pytest.raises(InputError, match="no table"):
        load_data(shots, images=shots)
    with pytest.raises(InputError, match="empty in 1 row"):
        load_data(table.assign(file=[None, *table.file[1:]]), images=shots)


def test_new_rows_use_the_runs_columns_and_their_own_folder(shots, table, schema_of, monkeypatch):
    table = table.rename(columns={"file": "path"})
    schema = schema_of(load_data(table, images=shots, file="path", label="grade"))
    with pytest.raises(InputError, match="as --images"):
        read_for(schema, table)
    monkeypatch.setattr("tfcvae._data.images.decoding.BYTES_A_BATCH", 2000)
    packed = shutil.make_archive(shots, "gztar", shots)
    for place in (shots, packed):
        some, shares = zip(*batches_for(schema, table, DataOptions(images=place)), strict=True)
        assert len(some) > 1 and shares[-1] == 1
        assert [n for rows in some for n in numbers(rows)] == [*range(19, -1, -1)]
        assert [label for rows in some for label in rows.labels] == list(table.grade)
    assert len(read_for(schema, shots / "day 0")) == 10


def test_test_and_unlabelled_rows(shots, table, tmp_path):
    (tmp_path / "lists").mkdir()
    table[5:15].to_csv(tmp_path / "lists/train.csv", index=False)
    table[:5].to_csv(tmp_path / "lists/test.csv", index=False)
    options = {"images": shots, "label": "grade"}
    both = load_data(tmp_path / "lists", **options)
    apart = load_data(table[5:15], test_data=table[:5], **options)
    assert both.fingerprint() == apart.fingerprint() and numbers(both.test) == [19, 18, 17, 16, 15]
    assert len(load_data(table[:5], unlabelled=shots / "day 0", **options).train.originals) == 15


def test_a_run_finds_its_photos_from_anywhere(shots, table, tmp_path, monkeypatch, schema_of):
    table.to_csv(tmp_path / "labels.csv", index=False)
    monkeypatch.chdir(tmp_path)
    origin = Origin("labels.csv", options=DataOptions(images="shots", label="grade", group="lot"))
    saved = origin.to_json(data := origin.load())
    monkeypatch.chdir(shots)
    for schema in (None, schema_of(data)):
        assert numbers(reload_data(saved, schema).train) == numbers(data.train)


def test_jobs_keep_many_photos_on_disk(shots, table, monkeypatch):
    monkeypatch.setattr("tfcvae._data.images.decoding.MOST_BYTES_HELD", 100)
    for origin in (Origin(str(shots)), Origin(table, options=DataOptions(images=shots))):
        held = load_data(origin.source, images=origin.options.images)
        spooled = origin.load()
        assert isinstance(spooled.train.inputs, SpooledArray)
        assert isinstance(held.train.inputs, np.ndarray)
        assert replace(spooled, name="").fingerprint() == held.fingerprint()


@pytest.mark.parametrize("packed", [False, True])
def test_rows_know_their_upright_originals(write, tmp_path, packed):
    exif = Image.Exif()
    exif[0x0112] = 6
    write(encoded(Image.new("RGB", (300, 100), "red"), "JPEG", exif=exif), "big/a/turned.jpg")
    write(photo(7, (200, 100)), "big/b/wide.png")
    source = shutil.make_archive(tmp_path / "big", "zip", tmp_path / "big") if packed else None
    rows = load_data(source or tmp_path / "big").train.take([1, 0])
    assert upright_sizes(rows.originals, rows.inputs.shape).tolist() == [[100, 200], [300, 100]]
    shapes = {0: (75, 150, 3), 1: (150, 50, 3)}
    blanked = replace(rows, inputs=0 * rows.inputs)
    assert {i: each.shape for i, each in as_taken(blanked, 150) if each.any()} == shapes
    shutil.rmtree(tmp_path / "big")
    (tmp_path / "big.zip").unlink(missing_ok=True)
    assert {i: each.shape for i, each in as_taken(blanked, 150) if not each.any()} == shapes

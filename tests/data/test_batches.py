"""A source read in tiny batches, with every shortcut, gives what the careful reader gives whole."""

import csv
import datetime
import gzip
import io
import random
import re
import tarfile
from contextlib import contextmanager
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from tfcvae import InputError
from tfcvae._data import DataOptions, fit_schema, load_data, read_for, write_csv
from tfcvae._data.load import batches_for
from tfcvae._data.tables.formats.lines import Lines
from tfcvae._data.tables.values.cells import Cells

HEADER = ["id", "size", "share", "code", "day", "note", "y"]
ODD_CELLS = (
    *("", " ", "NA", "none", " 7 ", "+.5", "1e3", "007", "1.234", "1,234", "5%", "5 kg", "nan"),
    *("inf", "1e", "0x10", "1_0", "4e38", "é", "a,b", 'a "b"', "a\nb", "01/02/03", "Total", "\t1"),
)
ODD_LINES = (
    *("", " ", ",,,,,,", ",".join(HEADER), "Total,12,,,,,", ",Total,3,,,,", "Source: our books"),
    *("Source: our books,,,,,,", "9,1,5%", '9,"1" ,5%,007,2024-01-01,a,b', '9,"1"2,5%,007,,a,b'),
    *('9, "1",5%, 007,2024-01-01,a,b', "9,1,5%,007,2024-01-01,a,b,,", '9,1,5%,007,,"open,b'),
    *("9,1,5%,007,2024-01-01,a,b,c", '9,1,5%,007,2024-01-01,5" disk,b', "\u00a0,,,,,,"),
)


def clean_row(chance, row):
    size, share = f"{chance.uniform(-9, 9):.3f}", f"{chance.randrange(100)}%"
    code, day = chance.choice(["007", "0123", "0450"]), f"2024-03-{chance.randint(10, 28)}"
    return [f"{row:05d}", size, share, code, day, chance.choice("abc"), chance.choice("pq")]


def spelled(rows, **dialect):
    csv.writer(stream := io.StringIO(), lineterminator="\n", **dialect).writerows(rows)
    return stream.getvalue()


@cache
def schema_without(*dropped):
    frame = pd.DataFrame([clean_row(random.Random(row), row) for row in range(60)], columns=HEADER)
    data = load_data(frame, label="y", id="id", drop=dropped)
    return fit_schema(data.train, data.kind, data.options)


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.setattr("tfcvae._data.tables.doubts._SAMPLE", 20)
    monkeypatch.setattr("tfcvae._data.tables.grid.HEAD", 5)

    @contextmanager
    def sizes(*, careful, block=150):
        with monkeypatch.context() as patch:
            if careful:
                patch.setattr(Lines, "block_as_frame", lambda *_: None)
                patch.setattr(Cells, "cast", lambda _: None)
            else:
                patch.setattr("tfcvae._data.tables.formats.text.BLOCK", block)
                patch.setattr("tfcvae._data.tables.formats.parquet.CELLS_A_BATCH", 20)
                patch.setattr("tfcvae._data.images.decoding.BYTES_A_BATCH", 100)
            yield

    return sizes


@pytest.fixture
def compare(tiny, caplog):
    def outcome(schema, read):
        caplog.clear()
        try:
            parts = read()
        except InputError as error:
            return re.sub(r" \(\d+ such.*", "", str(error))
        notices = sorted(caplog.messages)
        tensor = np.concatenate([schema.transform(rows.inputs, quiet=True) for rows in parts])
        names = [[*zip(rows.ids, rows.labels, strict=True)] for rows in parts]
        return tensor.tolist(), [pair for part in names for pair in part], notices

    def both(schema, path, block=150, **flags):
        options = DataOptions(**flags)
        with tiny(careful=True):
            whole = outcome(schema, lambda: [read_for(schema, path, options=options)])
        with tiny(careful=False, block=block):
            parts = outcome(schema, lambda: [r for r, _ in batches_for(schema, path, options)])
        assert parts == whole
        return whole

    return both


@pytest.mark.parametrize("seed", range(len(ODD_CELLS) + len(ODD_LINES)))
def test_batches_of_a_messy_file_equal_the_whole(seed, write, compare):
    chance = random.Random(seed)
    rows = [clean_row(chance, row) for row in range(24)]
    if seed < len(ODD_CELLS):
        row = rows[chance.randrange(8, 24)]
        row[0] = row[1] = row[3] = row[5] = ODD_CELLS[seed]
    quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    lines = [spelled([row], quoting=quoting) for row in [HEADER, *rows]]
    if seed >= len(ODD_CELLS):
        for place in (25, chance.randrange(8, 24))[chance.randrange(2) :]:
            lines.insert(place, ODD_LINES[seed - len(ODD_CELLS)] + "\n")
    content = "".join(lines).replace("\n", chance.choice(["\n", "\r\n"]))
    content = content.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))
    flags = chance.choice([{}, {}, {"numeric": "size"}, {"skip_rows": "7,12-15"}])
    path = write(chance.choice([bytes, gzip.compress])(content))
    # Units and dates take time in every batch, so only some cases read them.
    schema = schema_without("share", "day") if seed % 8 else schema_without()
    compare(schema, path, chance.randrange(100, 400), **flags)


def test_a_clean_file_takes_the_shortcuts_and_no_limit(write, tiny, monkeypatch):
    schema = schema_without("share", "day")
    path = write(spelled([HEADER, *(clean_row(random.Random(i), i) for i in range(40))]))
    monkeypatch.setattr("tfcvae._data.limits.MAX_TABLE_BYTES", 100)
    passed, pass_block = [], Lines.pass_block
    monkeypatch.setattr(Lines, "pass_block", lambda s, n: (passed.append(n), pass_block(s, n)))
    with tiny(careful=False):
        parts, shares = zip(*batches_for(schema, path, DataOptions()), strict=True)
    assert sum(passed) == 36 and len(parts) > 4
    assert list(shares) == sorted(shares) and shares[-1] == 1
    assert [name for rows in parts for name in rows.ids] == [f"{i:05d}" for i in range(40)]


def test_an_endless_line_is_refused(write, tiny, monkeypatch):
    monkeypatch.setattr("tfcvae._data.tables.formats.text.MAX_LINE", 100)
    with tiny(careful=False), pytest.raises(InputError, match="a line of over 100 characters"):
        list(batches_for(schema_without(), write("x" * 1_000), DataOptions()))


def test_a_cast_reads_no_cell_in_another_way():
    chance, cast = random.Random(0), 0
    texts = {
        "".join(chance.choices("0123456789.,+-eEdx_ infa", k=chance.randint(1, 4)))
        for _ in range(400)
    }
    careful = Cells(pd.Series(sorted(texts), dtype="str"))
    for text, value in zip(sorted(texts), careful.numbers.values["."], strict=True):
        if (values := Cells(pd.Series([text], dtype="str")).cast()) is not None:
            np.testing.assert_equal(values[0], value, err_msg=text)
            cast += 1
    assert cast > 20


@pytest.mark.parametrize(
    ("first", "last", "refused"),
    [("5", "5%", True), ("5%", "5", True), ("5 kg", "5 lb", True), ("5", "5 kg", False)],
)
def test_units_must_agree_across_batches(first, last, refused, write, schema_of, tiny):
    schema = schema_of(load_data(pd.DataFrame({"size": [1.5, 2, 7], "y": list("aba")}), label="y"))
    path = write(spelled([["size", "y"], *[[first, "a"]] * 9, *[["", "a"]] * 90, [last, "b"]]))
    with tiny(careful=False, block=60):
        try:
            list(batches_for(schema, path, DataOptions()))
        except InputError as error:
            assert refused and "other numbers have the unit" in str(error)
        else:
            assert not refused


def test_notices_have_the_totals_of_all_batches(write, compare):
    schema = schema_without("share")
    rows = [clean_row(random.Random(row), row) for row in range(30)]
    for row in (8, 19, 29):
        rows[row][1], rows[row][4] = "broken", f"3 Mar {row + 60}"
    *_, notices = compare(schema, write(spelled([HEADER, *rows])), numeric="size")
    assert re.search(r"1968-03-03 to 1989.*line 10.*3 such cells", " ".join(notices))


@pytest.mark.parametrize("skipped", [None, "0-8,20-"])
def test_parquet_in_batches(customers, schema_of, tmp_path, compare, skipped):
    ids = pd.array([None, *range(10**17, 10**17 + 39)], "Int64")
    schema = schema_of(load_data(customers, label="status"))
    customers.assign(customer_id=ids).to_parquet(path := tmp_path / "rows.parquet")
    _, names, _ = compare(schema, path, skip_rows=skipped)
    assert names[-1][0] == str(ids[19 if skipped else 39])


def test_images_in_batches(tmp_path, schema_of, compare):
    folder, pixels = tmp_path / "images", np.random.default_rng(0).integers(256, size=(9, 8, 8))
    with tarfile.open(archive := tmp_path / "images.tar.gz", "w:gz") as tar:
        for i, image in enumerate(pixels.astype(np.uint8)):
            (path := folder / "ab"[i % 2] / f"{i}.png").parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(path)
            tar.add(path, path.relative_to(folder))
    schema = schema_of(load_data(folder))
    assert compare(schema, folder) == compare(schema, archive)
    for name in ("a/00.png", "b/9.png"):
        (folder / name).write_text("broken")
    assert "2 images can't be read" in compare(schema, folder)


def test_a_long_cell_leaves_the_csv_modules_limit_alone(write):
    limit, long = csv.field_size_limit(), "word " * 30_000
    data = load_data(write(f"text,y\n{long},a\nshort one,b\n"), label="y", text="text")
    assert data.train.inputs["text"][0] == long.strip()
    assert csv.field_size_limit() == limit < len(long)


def test_flags_hold_for_the_test_data(write):
    train = write("size,y\n1.5,a\n2.25,b\n", "train.csv")
    test = write("size;y\n1.250;a\n", "test.csv")
    assert load_data(train, test_data=test, label="y", decimal=".").test.inputs["size"][0] == 1.25
    with pytest.raises(InputError, match="--decimal") as refusal:
        load_data(train, test_data=test, label="y")
    assert "evaluate --data" in refusal.value.__notes__[0]


def test_a_workbooks_date_before_1900_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["born", "at", "change", "y"])
    for year, label in ((1950, "a"), (1850, "b")):
        book.active.append([datetime.date(year, 3, 4), datetime.time(0), -year, label])
    book.save(path := tmp_path / "born.xlsx")
    with pytest.raises(InputError, match=r"'born' has a date before 1900.* in row 3"):
        load_data(path, label="y")
    assert list(load_data(path, label="y", drop="born").train.inputs["change"]) == [-1950, -1850]


def test_written_frames_read_back_as_one(tmp_path):
    frame = pd.DataFrame(
        {
            "a,b": ["x", None, 'say "é"', "two\nlines"],
            "whole": [1.0, -2.0, np.nan, 0.0],
            "small": np.array([1e-9, 0.1, 1e20, 1], np.float32),
            "count": [1, 2, 3, 4],
            "is": [True, False, True, True],
        }
    )
    write_csv([frame[:1], frame[1:]], path := tmp_path / "out.csv")
    expected = pd.read_csv(io.StringIO(frame.to_csv(index=False)))
    pd.testing.assert_frame_equal(pd.read_csv(path), expected)
    assert path.read_text().splitlines()[:2] == ['"a,b",whole,small,count,is', "x,1.0,1e-9,1,True"]

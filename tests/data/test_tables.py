import gzip

import numpy as np
import pandas as pd
import pytest

from tfcvae import InputError
from tfcvae._data import DataOptions, load_data, partitioned, read_for
from tfcvae._data.rows import column_type


def kinds(data):
    return {name: column_type(values) for name, values in data.train.inputs.items()}


def column(write, cells, *, separator=";", **options):
    lines = [f"x{separator}y", *(f'"{cell}"{separator}a' for cell in cells)]
    return list(load_data(write("\n".join(lines)), label="y", **options).train.inputs["x"])


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1,234", "2,5"], {}, [1.234, 2.5]),
        (["1,234", "2.5"], {}, [1234, 2.5]),
        (["1.234", "1.234.567"], {}, [1234, 1234567]),
        (["1,234", "5"], {"separator": ","}, [1234, 5]),
        (["1.234", "5"], {"separator": "\t"}, [1.234, 5]),
        (["1,234", "5"], {"decimal": ","}, [1.234, 5]),
        (["1.234", "5"], {"decimal": ","}, [1234, 5]),
        (["1 234,5", "−2", "3 €", "1'000"], {}, [1234.5, -2, 3, 1000]),
        (["12.5%", "100 %"], {}, [0.125, 1]),
        (["13:30", "0:15"], {}, [13.5, 0.25]),
        (["13:30:00", "0:15:00"], {}, [13.5, 0.25]),
        (["1e3", "+.5"], {}, [1000, 0.5]),
    ],
)
def test_numbers(write, cells, options, values):
    assert column(write, cells, **options) == values


@pytest.mark.parametrize(
    ("cells", "options", "first"),
    [
        (["01/02/2024", "13/02/2024"], {}, "2024-02-01"),
        (["01/02/2024", "02/13/2024"], {}, "2024-01-02"),
        (["01.02.2024"], {}, "2024-02-01"),
        (["01/02/2024"], {"date_order": "mdy"}, "2024-01-02"),
        (["01/02/03"], {"date_order": "ymd"}, "2001-02-03"),
        (["31/12/99 23:59"], {}, "1999-12-31 23:59"),
        (["1600-05-06", "9999-12-31"], {}, "1600-05-06"),
    ],
)
def test_dates(write, cells, options, first):
    assert column(write, cells, **options)[0] == pd.Timestamp(first)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["13:30", "0:15:00"], "line 3.*may be hours or minutes"),
        (["5", "1,234"], "'1,234' in line 3.*--decimal"),
        (["1.234"], "--decimal"),
        (["01/02/2024"], "'01/02/2024' in line 2.*--date-order"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "'01/15/2024' in line 4.*not a date"),
        ([*(f"2024-01-{d}" for d in range(10, 25)), "2024-13-01"], "'2024-13-01' in line 17"),
        ([*range(100, 130), "12o"], "'12o' in line 32.*--numeric"),
        ([*np.arange(20) + 0.5, *["<0.1"] * 8], "'<0.1' in line 22.*8 such cells"),
        ([1, "inf"], "not a finite number"),
    ],
)
def test_a_doubtful_cell_is_named(write, cells, message):
    with pytest.raises(InputError, match=message):
        column(write, cells)


def test_numeric_counts_other_cells_as_missing(write, caplog):
    np.testing.assert_array_equal(column(write, [1, "low"], numeric="x"), [1, np.nan])
    assert "'low' in line 3" in caplog.text


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("a,b\n", {}, "no rows"),
        ("a,b,y\n1,2,u\n3,4,5,v\n", {}, "Line 3 has 4 cells"),
        ('a,y\n1,u\n2,"v\n3,u\n', {}, "Line 3 opens a quote"),
        ("a,a,y\n1,2,u\n", {}, "Several columns are named 'a'"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", {}, "--header-row 0"),
        ("a,species\n1,u\n", {"label": "specie"}, "nearest is 'species'"),
        ("a,y\n1,u\n", {"label": "y", "drop": "y"}, "--label and --drop"),
        ("a,y\n1,u\n", {"label": "y", "drop": "a"}, "No column is left"),
        ("a,y\n1,é\n", {"encoding": "ascii"}, "Line 2 is not ascii"),
        ("a,y\n1,u\n", {"lable": "y"}, "no data option 'lable'"),
        pytest.param(bytes(range(256)) * 2 + bytes(50), {}, "not text", id="binary"),
        pytest.param("a," * 20_001, {}, "limit is 20,000", id="wide"),
    ],
)
def test_a_bad_table_is_refused(write, content, options, message):
    with pytest.raises(InputError, match=message):
        load_data(write(content), **options)


def test_a_table_that_unpacks_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr("tfcvae._data.limits.MAX_TABLE_BYTES", 1_000)
    with pytest.raises(InputError, match="over the limit"):
        load_data(write(gzip.compress(b"a,b\n" + b"1,2\n" * 1_000), "big.csv.gz"))


def test_identifiers_are_left_out_and_measurements_kept(caplog):
    random, count = np.random.default_rng(0), 60
    measurements = {
        "year": np.arange(1960, 1960 + count),
        "price": random.choice(10**6, count, replace=False),
        "sorted price": np.sort(random.choice(10**6, count, replace=False)),
        "acid": random.choice(600, count, replace=False),
        "NO": random.choice(600, count, replace=False),
        "ID (mm)": random.choice(600, count, replace=False),
        "index": random.random(count),
    }
    identifiers = {
        "obs": np.arange(1, count + 1),
        "PassengerId": random.choice(10**6, count, replace=False),
        "serial number": random.choice(10**6, count, replace=False),
        "email": [f"{i}@example.org" for i in range(count)],
    }
    codes = {"store_id": random.integers(1, 4, count), "zip": ["01234", "99999"] * 30}
    frame = pd.DataFrame(identifiers | measurements | codes)
    data = load_data(frame)
    assert kinds(data) == dict.fromkeys(measurements, "number") | dict.fromkeys(codes, "category")
    assert data.options.id == "PassengerId"
    assert all(f"'{name}'" in caplog.text for name in identifiers)

    overruled = kinds(load_data(frame, numeric="obs", categorical=["year"], drop="price,acid"))
    assert (overruled["obs"], overruled["year"]) == ("number", "category")
    assert not {"price", "acid"} & set(overruled)


def test_text_is_a_feature_alone_or_when_named(caplog):
    frame = pd.DataFrame({"note": [f"the part {i} broke again" for i in range(30)], "y": "a"})
    assert load_data(frame, label="y").kind == "text"
    frame["size"] = 1.5
    assert kinds(load_data(frame, label="y")) == {"size": "number"}
    assert "--text" in caplog.text
    assert kinds(load_data(frame, label="y", text="note")) == {"note": "text", "size": "number"}


def test_labels_have_one_spelling_and_only_an_empty_cell_is_unlabelled(write):
    labels = ["1", "1.0", " 1", "1E+00", "-1", "NA", "None", "", "1.10", "007"]
    path = write("x,y\n" + "".join(f"0.5,{label}\n" for label in labels))
    expected = ["1", "1", "1", "1", "-1", "NA", "None", None, "1.10", "007"]
    assert list(load_data(path, label="y").train.labels) == expected


def test_none_is_a_category_unless_the_file_marks_missing_numbers_so(write):
    assert column(write, ["None", "Brick"]) == ["None", "Brick"]


def test_a_headerless_table(write, schema_of):
    path = write("5.1,3.5,setosa\n4.9,3.0,virginica\n")
    data = load_data(path, header_row=0, label="column 3", test_data=path)
    assert list(data.test.labels) == ["setosa", "virginica"]
    assert list(read_for(schema_of(data), path).inputs["column 1"]) == [5.1, 4.9]


def test_other_encodings_and_sheets_need_their_flags(write, tmp_path, schema_of):
    path = write("x,y\n1,Привет\n".encode("cp1251"))
    data = load_data(path, label="y", encoding="cp1251")
    assert list(data.train.labels) == list(read_for(schema_of(data), path).labels) == ["Привет"]

    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for year in (2023, 2024):
            pd.DataFrame({"x": [year + 0.5], "y": "a"}).to_excel(
                book, sheet_name=f"Y{year}", index=False
            )
    with pytest.raises(InputError, match=r"'Y2023', 'Y2024'.*--sheet"):
        load_data(tmp_path / "book.xlsx", label="y")
    for sheet in ("Y2024", 2):
        assert load_data(tmp_path / "book.xlsx", sheet=sheet).train.inputs["x"][0] == 2024.5


def test_a_folder_has_train_and_test_tables(write, tmp_path, schema_of):
    write("x,c,y\n1.5,u,a\n2.5,7,b\n", "set/train.csv")
    write("y;c;x\nb;7;3,5\n", "set/test.csv")
    data = load_data(tmp_path / "set", label="y")
    assert data.test.inputs.to_dict("list") == {"x": [3.5], "c": ["7"]}
    schema = schema_of(data)
    assert len(read_for(schema, tmp_path / "set")) == 1
    assert len(read_for(schema, tmp_path / "set", part="train")) == 2


def test_prediction_matches_columns_by_name(customers, schema_of, write, caplog):
    schema = schema_of(load_data(customers, label="status"))
    shuffled = customers.iloc[:, ::-1].drop(columns=["status", "customer_id"]).assign(more=1)
    rows = read_for(schema, shuffled.rename(columns=str.upper))
    assert rows.labels is None and list(rows.ids[:2]) == ["0", "1"]
    np.testing.assert_array_equal(
        schema.transform(rows.inputs), schema.transform(read_for(schema, customers).inputs)
    )
    with pytest.raises(InputError, match=r"no column 'amount'.*nearest is 'amounts'"):
        read_for(schema, customers.rename(columns={"amount": "amounts"}))

    rows = read_for(
        schema, customers.assign(city="Oslo", amount=None), options=DataOptions(id="city")
    )
    schema.transform(rows.inputs)
    assert "unseen in training in 40 rows ('Oslo')" in caplog.text


def test_the_training_file_settles_a_one_row_file(write, schema_of):
    trained = load_data(write("x;d;y\n1,5;13/01/2024;a\n2,5;14/01/2024;b\n"), label="y")
    rows = read_for(schema_of(trained), write("x;d\n1,234;01/02/2024\n", "one.csv"))
    assert rows.inputs.iloc[0].tolist() == [1.234, pd.Timestamp("2024-02-01")]


def test_a_file_of_texts_alone_loses_no_row(write, schema_of):
    schema = schema_of(load_data(pd.DataFrame({"text": ["one two three", "four five six"]})))
    rows = read_for(schema, write('text\none, two\n""\n"four\nfive"\n'))
    assert list(rows.inputs["text"]) == ["one, two", "", "four\nfive"]


@pytest.mark.parametrize(
    ("name", "label", "rows", "features", "classes"),
    [
        ("tables/penguins.csv", "species", 344, 7, 3),
        ("tables/letter.csv", "class", 20_000, 16, 26),
        ("tables/adult-train.csv.gz", "income", 32_561, 14, 2),
        ("newsgroups6", "label", 3_496, 1, 6),
    ],
)
def test_real_tables_need_only_a_label(shared_data, name, label, rows, features, classes):
    data = load_data(shared_data / name, label=label)
    assert data.train.inputs.shape == (rows, features)
    assert len(set(partitioned(data, seed=0).test.labels)) == classes


def test_no_row_is_skipped_silently(write, caplog):
    data = load_data(write("a,b,y\n1,2,u\n,,\n3,4,v\nTotal,4,\n,,\n"), label="y")
    assert len(data.train) == 2
    assert "1 row whose cells are all empty, the first at line 3" in caplog.text
    assert "Skipping line 5" in caplog.text


def test_total_may_be_a_category(write):
    assert len(load_data(write("kind,x\npart,1\ntotal,2\npart,3\ntotal,4\n")).train) == 4


def test_a_frame_keeps_the_meaning_of_its_dtypes():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None], "Int64"),
            "wait": pd.to_timedelta([90, 30], "min"),
            "mixed": [1.234, "2,5"],
            "grade": pd.Categorical([1, 2]),
            "when": pd.date_range("2024-01-01", periods=2, tz="Europe/Paris"),
        }
    )
    first = load_data(frame).train.inputs.iloc[0].tolist()
    assert first == [1, 1.5, 1.234, "1", pd.Timestamp("2023-12-31 23:00")]

"""Text files as people really have them: read rightly, or refused with the flag that mends it."""

import bz2
import gzip
import json
from dataclasses import asdict

import pandas as pd
import pytest

from tfcvae import InputError
from tfcvae._data import DataOptions, load_data, read_for
from tfcvae._runs.origin import Origin

GRADES = ["keep", "scrap"] * 15
REMARKS = [f"the glaze of pot {i} ran over its foot" for i in range(30)]
PAIRS = list(zip(GRADES, REMARKS, strict=True))


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def cells(source, **options):
    rows = load_data(source, **options).train
    return rows.inputs.to_dict("list"), list(rows.labels)


@pytest.mark.parametrize("skipped", ["2,4-5,8-", " 2, 4 - 5,8,9", [2, 4, "5", 8, 9]])
def test_skipped_rows_are_counted_in_the_files_lines(write, skipped):
    path = write(lines("x,y", "kg,", "1.5,a", '"two', 'lines",a', "", "2.5,b", "?!", "1,2,3"))
    assert cells(path, label="y", skip_rows=skipped) == ({"x": [1.5, 2.5]}, ["a", "b"])


def test_a_skipped_line_may_have_a_broken_quote(write):
    path = write(lines("x,y", '"1,a', '2.5,"b, c"', '"3,a', "4.5,d", "5,e,f"))
    with pytest.raises(InputError, match="Line 6 has 3 cells"):
        load_data(path, skip_rows="2,4")
    assert cells(path, label="y", skip_rows="2,4,6") == ({"x": [2.5, 4.5]}, ["b, c", "d"])


def test_a_frames_rows_are_skipped_by_the_numbers_that_messages_give():
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "y": list("abc")}, index=[7, 0, 1])
    assert cells(frame, label="y", skip_rows=0)[1] == ["b", "c"]


@pytest.mark.parametrize(
    "options",
    [
        *({"skip_rows": lines} for lines in ("two", "5-3", "-1", "1.5")),
        {"skip_rows": "1-3", "header_row": 2},
        {"quote": "`"},
    ],
    ids=str,
)
def test_senseless_options_are_refused(options):
    with pytest.raises(InputError, match=r"--skip-rows|--quote"):
        DataOptions(**options)


def test_the_quote_carries_to_prediction_and_skipped_lines_do_not(write, schema_of):
    path = write(lines("c,y", "'?',a", "'u, v',a", "w,b"))
    schema = schema_of(load_data(path, label="y", quote="'", skip_rows=2))
    assert list(read_for(schema, write("c\n'u, v'\nw\n")).inputs["c"]) == ["u, v", "w"]
    other = read_for(schema, write('c,y\n"u, v",a\n'), options=DataOptions(quote='"'))
    assert list(other.inputs["c"]) == ["u, v"]


@pytest.mark.parametrize("label", [None, "grade", "keep"])
def test_a_name_that_recurs_as_a_value_is_no_header(write, label):
    path = write(lines(*map("\t".join, PAIRS)), "t.tsv")
    with pytest.raises(InputError, match=r"Line 1.*'keep' recurs.*--header-row 0"):
        load_data(path, label=label)
    assert cells(path, header_row=0, label="column 1") == ({"column 2": REMARKS}, GRADES)


def test_codes_without_a_header_ask_for_the_flag(write):
    path = write(lines(*(f"G{i % 3},2,K{i % 2},S{i % 5},2,{GRADES[i]}" for i in range(30))))
    with pytest.raises(InputError, match="--header-row 0"):
        load_data(path, label="grade")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (lines("spam,text", "spam,buy it", "ham,see you"), {"label": "spam"}),
        (lines("x,y", "1.5,y", "2.5,n"), {}),
        (lines("c,y", "u,y", "v,n"), {"header_row": 1}),
    ],
)
def test_a_real_name_may_be_a_value_too(write, content, options):
    assert len(load_data(write(content), **options).train) == 2


@pytest.fixture
def spilled(write):
    ends = {9: "and more,", 20: "and more,and yet more"}
    rows = (f"{','.join(pair)},{ends.get(i, ',')}" for i, pair in enumerate(PAIRS))
    return write(lines("grade,remark,,", *rows), "spilled.csv")


def test_unnamed_nearly_empty_columns_are_left_out(spilled, write, schema_of, caplog):
    data = load_data(spilled, label="grade")
    assert data.train.inputs.to_dict("list") == {"remark": REMARKS}
    assert "Leaving out 'column 3', 'column 4'" in caplog.text
    assert len(read_for(schema_of(data), write("remark\nthe glaze ran\n"))) == 1
    assert "column 3" in load_data(spilled, label="grade", categorical="column 3").train.inputs


def test_a_run_of_the_first_release_keeps_its_unnamed_columns(spilled, schema_of):
    saved = {"source": str(spilled), "test_source": None, "unlabelled": None}
    data = Origin.from_json({**saved, "options": {"label": "grade"}}).load()
    assert list(data.train.inputs) == ["column 3", "column 4"]
    assert read_for(schema_of(data), spilled).inputs["column 3"][9] == "and more"
    new = Origin.from_json({**saved, "options": asdict(DataOptions(label="grade"))})
    assert list(new.load().train.inputs) == ["remark"]


def test_one_of_two_identical_columns_is_kept(write, caplog):
    path = write(lines("hours,heat,hours,y", "1.5,7,1.5,a", "2.5,9,2.5,b"))
    assert cells(path, label="y")[0] == {"hours": [1.5, 2.5], "heat": [7, 9]}
    assert "identical columns named 'hours'" in caplog.text


def test_quotes_that_are_just_text(write):
    remarks = [*REMARKS[:6], '"Seconds" are sold at the door', *REMARKS[7:]]
    path = write(lines("grade;remark", *map(";".join, zip(GRADES, remarks, strict=True))))
    with pytest.raises(InputError, match=r"Line 8.*--quote none"):
        load_data(path, label="grade")
    assert cells(path, label="grade", quote="none") == ({"remark": remarks}, GRADES)


@pytest.mark.parametrize("text", ["it's cracked; sell it", 'cracked; "seconds" sell'])
def test_single_quotes_around_cells_that_need_them(write, text):
    remarks = [*REMARKS[:3], "'" + text.replace("'", "''") + "'", *REMARKS[4:]]
    path = write(lines(*map(";".join, zip(GRADES, remarks, strict=True))))
    for options in ({}, {"header_row": 0}):
        with pytest.raises(InputError, match=r"Line 4.*--quote \"'\""):
            load_data(path, **options)
    inputs, _ = cells(path, header_row=0, label="column 1", quote="'")
    assert inputs["column 2"][3] == text


def test_single_quotes_around_every_cell(write, caplog):
    path = write(lines("'coats','grade'", "'1.5','keep'", "'2','scrap'"))
    for label in (None, "grade"):
        with pytest.raises(InputError, match='--quote "\'"'):
            load_data(path, label=label)
    assert cells(path, label="grade", quote="'") == ({"coats": [1.5, 2]}, ["keep", "scrap"])
    load_data(write(lines("x,glaze", "1.5,'ash'", "2,'tin'")))
    assert "'glaze' has 'ash' in single quotes" in caplog.text


def test_a_line_of_dashes_under_the_header_is_no_row(write, caplog):
    path = write(lines("note,ratio,count,y", ",-,-,-", "u,1.5,-,a", "v,2.5,7,b"))
    assert cells(path, label="y")[1] == ["a", "b"]
    assert "Skipping line 2" in caplog.text
    signs = write(lines("p,q,y", "-,-,-", "+,-,+", "-,+,-"))
    assert cells(signs, label="y")[1] == ["-", "+", "-"]


def test_a_legacy_encoding_is_named_with_a_sample(write, caplog):
    load_data(write("x,y\n1.5,Привет\n"), label="y")
    assert not caplog.text
    path = write("x,y\n1.5,Привет\n".encode("cp1251"))
    load_data(path, label="y")
    assert all(part in caplog.text for part in ("Windows-1252", "'Ïðèâåò'", "--encoding"))


def test_json_lines(write):
    rows = [{"x": 1.125, "m": {"c": "u"}, "y": 1}, {"y": 2, "x": 2, "m": {"c": "v"}}, {"x": None}]
    content = lines(*map(json.dumps, rows), "")
    for path in (write(content, "t.jsonl"), write(gzip.compress(content.encode()), "t.jsonl.gz")):
        inputs, labels = cells(path, label="y", decimal=",")
        assert (inputs["x"][:2], inputs["m.c"][:2]) == ([1.125, 2], ["u", "v"])
        assert labels == ["1", "2", None]
    with pytest.raises(InputError, match=r"Line 5 is not one JSON object.*--skip-rows 5"):
        load_data(write(content + '{"x": ', "t.jsonl"))


def test_arff_is_refused_by_name(write):
    with pytest.raises(InputError, match="ARFF"):
        load_data(write("@relation r\n@attribute x numeric\n@data\n1\n", "t.arff"))


@pytest.mark.parametrize("level", range(1, 10))
def test_every_bzip2_level(write, level):
    path = write(bz2.compress(b"x,y\n1.5,a\n", level), "t.csv.bz2")
    assert cells(path, label="y") == ({"x": [1.5]}, ["a"])


def test_a_parquet_folder_is_one_table(customers, write, tmp_path):
    clean = load_data(customers, label="status")
    for part in range(0, 40, 4):
        write(customers[part : part + 4].to_parquet(), f"parts/part-{part}.parquet")
    write("", "parts/_SUCCESS")
    assert load_data(tmp_path / "parts", label="status").fingerprint() == clean.fingerprint()
    write(customers.drop(columns="city").to_parquet(), "parts/part-40.parquet")
    with pytest.raises(InputError, match=r"part-40.*differ in the columns 'city'"):
        load_data(tmp_path / "parts")

    customers.to_parquet(tmp_path / "keyed", partition_cols=["status"])
    rows = load_data(tmp_path / "keyed", label="status").train
    assert sorted(zip(rows.ids, rows.labels, strict=True)) == sorted(
        zip(customers.customer_id, customers.status, strict=True)
    )

    write(customers[:30].to_parquet(), "two/train.parquet")
    write(customers[30:].to_parquet(), "two/test.parquet")
    assert len(load_data(tmp_path / "two", label="status").test) == 10


@pytest.mark.parametrize("name", ["t[1].csv", "t[1].parquet", "t[1].xlsx", "set[a]/p[0].parquet"])
def test_brackets_in_a_path_are_no_pattern(customers, tmp_path, name):
    path = tmp_path / "in [2024]" / name
    path.parent.mkdir(parents=True)
    writer = {".csv": "to_csv", ".parquet": "to_parquet", ".xlsx": "to_excel"}[path.suffix]
    getattr(customers, writer)(path, index=False)
    for source in (path, path.parent):
        assert list(load_data(source, label="status").train.labels) == list(customers.status)

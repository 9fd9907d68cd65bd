"""JSON, the files of Stata, SPSS and SAS, frames of bytes, and workbooks of unusual build."""

import gzip
import io
import json
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from tfcvae import InputError
from tfcvae._data import load_data, read_for

PLAIN = pd.DataFrame({"x": [1.5, 2.25, np.nan, 4], "sex": [*"FMMF"], "y": ["keep", "lapsé"] * 2})
RECORDS = json.loads(PLAIN.to_json(orient="records"))
CODED = pd.DataFrame({"sex": [1, 2, 2, 1], "income": [10, 999, 35, 20], "y": [0, 1, 0, 1]})
LABELS = {"sex": {1: "F", 2: "M"}, "income": {999: "refused"}, "y": {0: "keep", 1: "lapse"}}


def assert_reads_as_plain(source):
    assert load_data(source, label="y").fingerprint() == load_data(PLAIN, label="y").fingerprint()


@pytest.mark.parametrize("name", ["t.json", "t.jsonl", "t.txt", "t.csv"])
@pytest.mark.parametrize(
    "content",
    [json.dumps(RECORDS), json.dumps(RECORDS, indent=2), "\n".join(map(json.dumps, RECORDS))],
    ids=["list", "indented", "lines"],
)
def test_json_records_are_read_under_any_name(write, name, content):
    assert_reads_as_plain(write(content, name))


def test_a_json_document_may_wrap_its_records_or_be_one(write, schema_of):
    assert_reads_as_plain(write(PLAIN.to_json(orient="table", index=False), "t.json"))
    schema = schema_of(load_data(PLAIN, label="y"))
    rows = read_for(schema, write(json.dumps(RECORDS[1], indent=2), "t.json"))
    assert rows.inputs.to_dict("records") == [{"x": 2.25, "sex": "M"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN.to_json(), 'orient="records"'),
        ("[[1, 2], [3, 4]]", "no single list of records"),
        ('[{"x": 1},\n{"x": ]', "not JSON.*line 2"),
        ("", "empty"),
    ],
)
def test_other_json_is_refused_with_the_remedy(write, content, message):
    with pytest.raises(InputError, match=message):
        load_data(write(content, "t.json"))


@pytest.mark.parametrize("suffix", ["dta", "sav", "sas7bdat", "xpt"])
def test_statistical_files(tmp_path, write, suffix):
    if not (writer := getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}", None)):
        pytest.skip("this release of pyreadstat can't write the format")
    frame = PLAIN.assign(day=pd.date_range("2024-01-30", periods=4).date)
    writer(frame, path := tmp_path / f"t.{suffix}")
    packed = write(gzip.compress(path.read_bytes()), f"folder/t.{suffix}.gz")
    for source in (path, packed, packed.parent):
        assert (
            load_data(source, label="y").fingerprint() == load_data(frame, label="y").fingerprint()
        )
    with pytest.raises(InputError, match=r"can't be read as an? (Stata|SPSS|SAS)"):
        load_data(write(path.read_bytes()[:150], path.name))


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels_name_categories_and_classes(tmp_path, schema_of, suffix):
    writer, path = getattr(pyreadstat, f"write_{suffix}"), tmp_path / f"t.{suffix}"
    writer(CODED, path, variable_value_labels=LABELS)
    data = load_data(path, label="y")
    assert data.train.inputs.to_dict("list") == {"sex": [*"FMMF"], "income": [10, 999, 35, 20]}
    assert list(data.train.labels) == ["keep", "lapse"] * 2
    assert list(load_data(path, numeric="sex").train.inputs["sex"]) == [1, 2, 2, 1]

    writer(CODED[1:2].assign(sex=3), path, variable_value_labels=LABELS)
    rows = read_for(schema_of(data), path)
    assert rows.inputs.to_dict("list") == {"sex": ["3"], "income": [999]}


@pytest.mark.skipif(not hasattr(pyreadstat, "write_sas7bdat"), reason="pyreadstat can't write it")
def test_sas_value_labels_come_from_the_catalog_beside_the_file(tmp_path, write, monkeypatch):
    pyreadstat.write_sas7bdat(
        CODED, path := tmp_path / "t.sas7bdat", variable_format={"sex": "SEX"}
    )
    write("", "formats.sas7bcat")
    # No library writes a catalog, so its reader is replaced.
    catalog = SimpleNamespace(value_labels={"SEX": {1.0: "F", 2.0: "M"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda path, encoding: (None, catalog))
    assert list(load_data(path, label="y").train.inputs["sex"]) == [*"FMMF"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_bytes_in_a_frame_are_text(write, encoding):
    frame = PLAIN.assign(**{name: PLAIN[name].str.encode(encoding) for name in ("sex", "y")})
    assert_reads_as_plain(frame.rename(columns=str.encode))
    assert_reads_as_plain(frame.astype({"sex": "category", "y": "category"}))
    assert_reads_as_plain(pa.table(frame))
    assert_reads_as_plain(write(frame.to_parquet(), "t.parquet"))
    assert frame["sex"][0] == b"F"


@pytest.mark.parametrize("folder", ["", "book/"])
def test_a_workbooks_parts_may_lie_anywhere(tmp_path, folder):
    PLAIN.to_excel(usual := io.BytesIO(), index=False)
    with zipfile.ZipFile(usual) as old, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
        for name in old.namelist():
            content = old.read(name).replace(b'"xl/', f'"{folder}'.encode())
            new.writestr(
                name.replace("xl/", folder), content.replace(b"/xl/", f"/{folder}".encode())
            )
    assert_reads_as_plain(tmp_path / "t.xlsx")

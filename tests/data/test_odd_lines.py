"""Lines that are no rows never become rows, and rows are never lost as such lines."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfcvae import InputError
from tfcvae._data import load_data
from tfcvae._data.tables.formats.lines import Lines

RANDOM = np.random.default_rng(0)
ANSWERS = [",".join(row) for row in RANDOM.choice(["Yes", "No"], (40, 3))]
AMOUNTS = pd.DataFrame(RANDOM.integers(1, 90, (40, 3)), columns=[*"abc"]).assign(y="keep")
NAMED = AMOUNTS.assign(shop=["north", "south"] * 20)[["shop", "a", "b", "c"]]


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


@pytest.mark.parametrize(
    ("extra", "skip"),
    [
        ([",Response,Response,Response"], "2"),
        (["Respondent,Do you cycle?,Do you own a pet?,Do you rent?"], "2"),
        (["Who,Cycles,Has a pet,Rents", "{id},{QID1},{QID2},{QID3}"], "2-3"),
    ],
)
def test_a_second_header_is_refused_with_its_lines(write, extra, skip):
    rows = (f"{7_100_000 + 917 * i},{row}" for i, row in enumerate(ANSWERS))
    path = write(lines("RespondentID,q1,q2,q3", *extra, *rows))
    with pytest.raises(InputError, match=f"Line 2 looks like a second header.*--skip-rows {skip}$"):
        load_data(path, label="q3")
    assert set(load_data(path, label="q3", skip_rows=skip).train.labels) == {"Yes", "No"}
    assert len(load_data(path, label="q3", header_row=1, drop="RespondentID").train) == 40 + len(
        extra
    )


@pytest.mark.parametrize("first", ["Maybe,Yes,No", "NA,NA,NA", "Yes,No,Other"])
def test_a_first_row_may_have_a_rare_value(write, first):
    assert len(load_data(write(lines("q1,q2,q3", first, *ANSWERS)), label="q3").train) == 41


@pytest.mark.parametrize(
    "row",
    [
        lambda i, y: f"{['high', 'low', 'mid'][i % 3]},{['left', 'right'][i % 5 % 2]},{y}",
        lambda i, y: f"K{i % 2},{i % 3},2,M{i % 5},{y}",
        lambda i, y: f"C{1000 + i},{i / 7:.2f},{y}",
        lambda i, y: f"{y}d,{['u', 'v'][i % 3 % 2]},{y}" if y == "keep" else f"late,u,{y}",
    ],
    ids=["words", "codes", "ids", "every lapse alike"],
)
@pytest.mark.parametrize("label", ["lapse", "keep"])
def test_a_label_that_names_a_value_asks_for_no_header(write, caplog, row, label):
    labels = ["lapse", "keep", "keep", "keep"] * 15
    path = write(lines(*(row(i, y) for i, y in enumerate(labels))))
    with pytest.raises(InputError, match="--header-row 0"):
        load_data(path, label=label)
    assert "repeats the header" not in caplog.text
    assert len(load_data(path, header_row=0).train) == 60


@pytest.mark.parametrize(
    ("frame", "summary"),
    [
        (AMOUNTS, [",,,", ",1,1,", ",89,89,"]),
        (AMOUNTS, ["", "{},{},{},".format(*AMOUNTS[[*"abc"]].max())]),
        (AMOUNTS, ["{},{},{},".format(*AMOUNTS[[*"abc"]].sum())]),
        (AMOUNTS, ["Mean,45.1,44.9,", "Std dev,25.1,24.9,", "Total,1804,1796,"]),
        (NAMED, ["Average,{:.1f},{:.1f},{:.1f}".format(*AMOUNTS[[*"abc"]].mean())]),
    ],
)
def test_summary_lines_are_no_rows(write, tmp_path, caplog, frame, summary):
    path = write(frame.to_csv(index=False) + lines(*summary))
    sheet = pd.DataFrame(row or [""] * 4 for row in csv.reader(io.StringIO(path.read_text())))
    sheet.to_excel(tmp_path / "t.xlsx", index=False, header=False)
    for source in (path, tmp_path / "t.xlsx"):
        assert load_data(source).fingerprint() == load_data(frame).fingerprint()
    assert f"Skipping line {41 + len(summary)} as a note" in caplog.text


@pytest.mark.parametrize(
    ("frame", "rows"),
    [
        (AMOUNTS, ["", "5,60,7,", "8,9,70,"]),
        (AMOUNTS, [",1,1,"]),
        (NAMED.replace("south", "average"), ["average,5,,7"]),
        (NAMED, ["average,5,6,7"]),
    ],
)
def test_last_rows_with_gaps_are_rows(write, frame, rows):
    path = write(frame.to_csv(index=False) + lines(*rows))
    assert len(load_data(path).train) == 40 + len([*filter(None, rows)])


def test_a_quoted_cell_keeps_its_spaces(write):
    path = write(lines("c,y", '"say ""hi"" , ok",a', '"a ""b"" \nc" ,"b"  ', '5" ,a'))
    rows = load_data(path, label="y", text="c").train
    assert list(rows.inputs["c"]) == ['say "hi" , ok', 'a "b" \nc', '5"']
    assert list(rows.labels) == ["a", "b", "a"]


@settings(deadline=None)
@given(st.lists(st.lists(st.text('a" ,\n', max_size=6), min_size=2, max_size=2)), st.booleans())
def test_any_quoted_cell_reads_as_written(rows, padded):
    quoted = [['"' + cell.replace('"', '""') + '"' + " " * padded for cell in row] for row in rows]
    blocks = lines(*map(",".join, quoted)).splitlines(keepends=True)
    assert [cells for _, cells in Lines(blocks, ",", '"', [])] == rows

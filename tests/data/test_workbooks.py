"""Workbooks hold more than cells: merges, formulas, hidden parts and notes."""

import datetime
import io
import zipfile

import openpyxl
import pytest
import xlwt

from tfcvae import InputError
from tfcvae._data import load_data, read_for

HEADER = ["shed", "hours", "fired", "grade"]
ROWS = [
    [f"s{i % 2}", 1.125 + i, datetime.date(2024, 3, 1 + i), ("keep", "scrap")[i % 2]]
    for i in range(9)
]


@pytest.fixture
def sheet():
    sheet = openpyxl.Workbook().active
    for row in (HEADER, *ROWS):
        sheet.append(row)
    return sheet


@pytest.fixture
def saved(write):
    """The path of a sheet's workbook, with some of its XML replaced."""

    def saved(sheet, replacements=()):
        sheet.parent.save(plain := io.BytesIO())
        with zipfile.ZipFile(plain) as old, zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
            for name in old.namelist():
                xml = old.read(name).decode()
                for pair in replacements:
                    xml = xml.replace(*pair)
                new.writestr(name, xml)
        return write(changed.getvalue(), "book.xlsx")

    return saved


@pytest.fixture
def clean(write):
    path = write("".join(",".join(map(str, row)) + "\n" for row in (HEADER, *ROWS)))
    return load_data(path, label="grade").fingerprint()


def test_each_merged_cell_has_the_value_but_a_title_stays_a_title(sheet, saved):
    sheet.insert_rows(1)
    sheet.insert_cols(1)
    sheet["B1"], sheet["B13"] = "Firings", "All figures are rounded"
    for cells in ("B1:E1", "B3:B6", "B8:B11", "B13:E13"):
        sheet.merge_cells(cells)
    inputs = load_data(saved(sheet), label="grade").train.inputs
    assert list(inputs["shed"]) == ["s0"] * 5 + ["s1"] * 4


def test_hidden_rows_and_columns_are_read_with_a_notice(sheet, saved, clean, caplog):
    sheet.row_dimensions[4].hidden = sheet.column_dimensions["B"].hidden = True
    assert load_data(saved(sheet), label="grade").fingerprint() == clean
    assert "1 hidden row too, from row 4" in caplog.text
    assert "hidden columns too: 'hours'" in caplog.text


def test_an_xls_workbook(write, clean, caplog):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="D-MMM-YY")
    sheet = book.add_sheet("Kilns")
    for i, row in enumerate((HEADER, *ROWS)):
        for j, value in enumerate(row):
            sheet.write(i, j, value, *[dated] * isinstance(value, datetime.date))
    sheet.row(3).hidden = sheet.col(1).hidden = True
    book.save(stream := io.BytesIO())
    assert load_data(write(stream.getvalue(), "book.xls"), label="grade").fingerprint() == clean
    assert "from row 4" in caplog.text and "hidden columns too: 'hours'" in caplog.text


def test_a_strict_workbook(sheet, saved, clean):
    usual, strict = "http://schemas.openxmlformats.org", "http://purl.oclc.org/ooxml"
    parts = ("spreadsheetml/2006/main", "officeDocument/2006/relationships")
    path = saved(sheet, [(f"{usual}/{p}", f"{strict}/{p.replace('/2006', '')}") for p in parts])
    assert load_data(path, label="grade").fingerprint() == clean


@pytest.mark.parametrize("result", ["<v></v>", "<v>0</v>"])
def test_formulas_need_their_results(sheet, saved, clean, schema_of, result):
    def with_result(result):
        return saved(sheet, [("<v />", result), ("<v/>", result), ("<v></v>", result)])

    schema = schema_of(load_data(saved(sheet), label="grade"))
    sheet["E1"] = "load"
    for row in range(2, 11):
        sheet[f"E{row}"] = f"=B{row}*2"
    path = with_result(result)
    with pytest.raises(InputError, match=r"'load'.*row 2. Open and save the file"):
        load_data(path, label="grade")
    assert load_data(path, label="grade", drop="load").fingerprint() == clean
    assert len(read_for(schema, path)) == 9
    assert set(load_data(with_result("<v>2.5</v>")).train.inputs["load"]) == {2.5}


def test_scattered_notes_are_no_rows(sheet, saved, clean):
    for row in (["Checked"], [None, "rounded to whole hours"], [None, None, "see other", "ledger"]):
        sheet.append(row)
    with pytest.raises(InputError, match="--skip-rows 11-13"):
        load_data(saved(sheet), label="grade")
    assert load_data(saved(sheet), label="grade", skip_rows="11-13").fingerprint() == clean


def test_an_escaped_carriage_return_is_a_line_break(sheet, saved):
    sheet["A2"], sheet["A3"] = "north_x000D_\nshed", "south_x000D_shed"
    inputs = load_data(saved(sheet), label="grade", text="shed").train.inputs
    assert list(inputs["shed"][:2]) == ["north\nshed", "south\nshed"]


def test_a_cell_in_the_far_corner_is_refused_at_once(sheet, saved):
    sheet["A11"] = 1
    with pytest.raises(InputError, match="limit"):
        load_data(saved(sheet, [('r="A11"', 'r="XFD1048576"')]))

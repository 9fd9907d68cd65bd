"""In a file that a run is given, other cells may lift a refusal, but never change a value."""

import pandas as pd
import pytest

from tfcvae import InputError
from tfcvae._data import DataOptions, load_data, read_for
from tfcvae._data.load import batches_for


@pytest.fixture(params=["whole", "in batches"])
def read(request, write, schema_of, monkeypatch):
    schema = schema_of(load_data(write("x,z\n1.5,2.5\n3.25,4\n")))

    def read(first, last):
        rows = ["x;z", first, *["1;2"] * 60, last]
        path = write("\n".join(rows))
        if request.param == "whole":
            return read_for(schema, path).inputs["x"].tolist()[::61]
        monkeypatch.setattr("tfcvae._data.tables.formats.text.BLOCK", 40)
        monkeypatch.setattr("tfcvae._data.tables.grid.HEAD", 3)
        monkeypatch.setattr("tfcvae._data.tables.doubts._SAMPLE", 4)
        batches = [rows for rows, _ in batches_for(schema, path, DataOptions())]
        assert [name for rows in batches for name in rows.ids] == [*map(str, range(62))]
        return pd.concat(rows.inputs for rows in batches)["x"].tolist()[::61]

    return read


@pytest.mark.parametrize(
    ("first", "last", "values"),
    [
        ("9,108;1", "8,94956;1", [9.108, 8.94956]),
        ("8,94956;1", "9,108;1", [8.94956, 9.108]),
        ("9,108;1", "7;0,5", [9.108, 7]),
        ("9,108;1", "1,234.5;1", [9108, 1234.5]),
        ("1.234;1", "2,5;1", [1234, 2.5]),
    ],
)
def test_other_cells_show_the_mark(read, first, last, values):
    assert read(first, last) == values


@pytest.mark.parametrize(("first", "last"), [("9,108;1", "7;1"), ("9,108;2,5", "7;2.5")])
def test_no_sign_or_signs_of_both_leave_the_refusal(read, first, last):
    with pytest.raises(InputError, match=r"'9,108' in line 2.*--decimal"):
        read(first, last)


def test_a_value_by_custom_is_never_changed_by_other_cells(write, schema_of):
    schema = schema_of(load_data(pd.DataFrame({"x": [1.5, 2.5]})))
    assert read_for(schema, write("x\tz\n1.234\t1\n2,5\t1\n")).inputs["x"].tolist() == [1.234, 2.5]
    with pytest.raises(InputError, match="--decimal"):
        read_for(schema, write("x\tz\n1.234\t1\n2,5\t1\n9,108\t1\n"))

"""Tables in memory match by name, whichever library holds them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tfcvae._data import load_data, read_for
from tfcvae._data.tables.frames import as_frame

LIBRARIES = {
    "polars": pl.from_pandas,
    "polars-categories": lambda frame: pl.from_pandas(frame).cast({"city": pl.Categorical}),
    "arrow": pa.Table.from_pandas,
    "arrow-batch": pa.RecordBatch.from_pandas,
    "arrow-indexed": lambda frame: pa.Table.from_pandas(frame.set_index("visits")),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_columns_match_by_name(library, customers, schema_of):
    clean = load_data(customers, label="status")
    data = load_data(LIBRARIES[library](customers), label="status")
    pd.testing.assert_frame_equal(data.train.inputs, clean.train.inputs, check_like=True)
    backwards = read_for(schema_of(clean), LIBRARIES[library](customers.iloc[:, ::-1]))
    pd.testing.assert_frame_equal(backwards.inputs, clean.train.inputs)


def test_columns_of_two_levels_match_by_name(schema_of):
    columns = pd.MultiIndex.from_tuples([("a", "b c"), ("a b", "c"), ("y", "")])
    frame = pd.DataFrame([[1.5, 7.5, "u"], [2.5, 9.5, "v"]], index=[9, 4], columns=columns)
    assert list(as_frame(frame).index) == [9, 4]
    data = load_data(frame, label=("y", ""))
    rows = read_for(schema_of(data), frame.iloc[:, ::-1])
    assert rows.inputs.to_numpy().tolist() == [[1.5, 7.5], [2.5, 9.5]]
    assert list(rows.labels) == ["u", "v"]


@pytest.mark.parametrize("source", [np.eye(2), [[1]], pl.Series([1]), pd.Series([1]), "t.csv"])
def test_other_things_are_no_frames(source):
    assert as_frame(source) is None

"""Ids are given back as written, and digits that name something are never amounts."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tfcvae._data import DataOptions, load_data, read_for
from tfcvae._data.rows import column_type

LONG_IDS = [1234567890123456789, 1234567890123456790, None, 7]
ROWS = np.arange(200)
SCATTERED = np.random.default_rng(0).choice(900_000, 200, replace=False) + 100_000
INVOICES = [f"{'C' * int(row % 25 == 0)}{500_000 + row // 3}" for row in ROWS]


@pytest.fixture
def ids_of(schema_of):
    schema = schema_of(load_data(pd.DataFrame({"age": [20, 30.5]})))
    return lambda source: list(read_for(schema, source, options=DataOptions(id="customer")).ids)


def test_a_blank_id_stays_blank(write, ids_of, caplog):
    assert ids_of(write("customer,age\n1,25\n2,30\n,79\n4,40\n")) == ["1", "2", "", "4"]
    assert "'customer' is empty in 1 row, first in line 4" in caplog.text


def test_long_ids_beside_a_blank_one_keep_their_digits(write, ids_of):
    records = [{"customer": each, "age": 20} for each in LONG_IDS]
    lines = write("\n".join(map(json.dumps, records)), "t.jsonl")
    for source in (lines, write(json.dumps(records), "t.json"), pa.Table.from_pylist(records)):
        assert ids_of(source) == [str(each or "") for each in LONG_IDS]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("InvoiceNo", INVOICES, None),
        ("InvoiceNo", 500_000 + ROWS // 3, None),
        ("policy_number", SCATTERED, None),
        ("policy_number", [f"{number:,}".replace(",", ".") for number in SCATTERED], None),
        ("Policy No.", [None, *SCATTERED[1:]], None),
        ("home_loan_nbr", SCATTERED, None),
        ("meter number", SCATTERED + 10**7, None),
        ("basket_id", [f"{'C' * int(row % 25 == 0)}{row}" for row in ROWS], None),
        ("voucher", INVOICES, "category"),
        (
            "StockCode",
            [f"{85_000 + row % 40}{'A' * int(row % 40 == 0)}" for row in ROWS],
            "category",
        ),
        ("part number", 40_000 + ROWS % 5, "category"),
        ("region", np.resize(["01", "02", "007"], 200), "category"),
        ("branch", [f"{row % 12:02d}" for row in ROWS], "category"),
        ("branch_code", [f"{row % 90:02d}" for row in ROWS], "category"),
        ("hour", [f"{row % 24:02d}" for row in ROWS], "number"),
        ("heading", [f"{row % 90 * 4:03d}" for row in ROWS], "number"),
        ("order_number", ROWS % 40, "number"),
        ("Reynolds number", SCATTERED, "number"),
        ("loan amount", SCATTERED, "number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_identifiers_are_left_out_and_codes_are_categories(write, caplog, name, cells, kind):
    frame = pd.DataFrame({"x": ROWS % 7, "z": ROWS % 3, name: cells})
    for source in (frame, write(frame.to_csv(index=False))):
        inputs = load_data(source).train.inputs
        assert (column_type(inputs[name]) if name in inputs else None) == kind
    assert (f"'{name}'" in caplog.text) == (kind is None)


def test_a_code_keeps_its_zeros(write):
    inputs = load_data(write("region\n01\n007\n7\n01\n")).train.inputs
    assert list(inputs["region"]) == ["01", "007", "7", "01"]

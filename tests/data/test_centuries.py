"""Two-digit years lie in the past, unless a flag or the run says otherwise."""

import json

import pandas as pd
import pytest

from tfcvae import InputError
from tfcvae._data import DataOptions, load_data, read_for, schema_from_json

BIRTHS = ["16MAR39", "08AUG74", "01JAN05"]


@pytest.fixture(autouse=True)
def set_year(monkeypatch):
    def set_year(year):
        monkeypatch.setattr("tfcvae._data.tables.values.cells.this_year", lambda: year)

    set_year(2026)
    return set_year


@pytest.fixture
def saved(schema_of):
    def saved(days, **options):
        schema = schema_of(load_data(pd.DataFrame({"day": days}), **options))
        return json.loads(json.dumps(schema.to_json()))

    return saved


def years(saved, days, **options):
    frame, options = pd.DataFrame({"day": days}), DataOptions(**options)
    return read_for(schema_from_json(saved), frame, options=options).inputs["day"].dt.year.tolist()


@pytest.mark.parametrize(
    ("latest", "expected"),
    [(None, [1939, 1974, 2005]), (2039, [2039, 1974, 2005]), (1999, [1939, 1974, 1905])],
)
def test_the_flag_moves_the_window_and_the_run_keeps_it(saved, set_year, latest, expected):
    frame = pd.DataFrame({"day": BIRTHS})
    data = load_data(frame, test_data=frame, latest_year=latest)
    assert data.train.inputs["day"].dt.year.tolist() == expected
    assert data.test.inputs["day"].dt.year.tolist() == expected
    run = saved(BIRTHS, latest_year=latest)
    set_year(2080)
    assert years(run, BIRTHS) == expected
    assert years(run, BIRTHS, latest_year=2099) == [2039, 2074, 2005]


def test_next_years_rows_are_not_a_century_old(saved):
    assert years(saved(["15-Jan-24", "30-Dec-26"]), ["04-Jan-27", "16MAR39"]) == [2027, 1939]
    assert years(saved(["15-Jan-28", "30-Dec-75", "01-Feb-20"]), ["04-Jan-28"]) == [1928]


def test_a_run_that_remembers_no_window_keeps_the_old_one(saved):
    run = saved(BIRTHS)
    del run["options"]["latest_year"], run["options"]["forms"]["day"]["latest_year"]
    assert years(run, BIRTHS) == [2039, 1974, 2005]
    del run["options"]["forms"]
    assert years(run, BIRTHS) == [2039, 1974, 2005]


def test_years_that_run_into_the_future_ask_for_the_flag():
    frame = pd.DataFrame({"expiry": [f"31-Jan-{year}" for year in range(24, 32)]})
    with pytest.raises(InputError, match=r"'31-Jan-27'.*1927.*--latest-year 2066"):
        load_data(frame)
    assert load_data(frame, latest_year=2066).train.inputs["expiry"].is_monotonic_increasing
    with pytest.raises(InputError, match="--latest-year must be"):
        load_data(frame, latest_year=66)


@pytest.mark.parametrize(
    ("name", "start", "options", "told"),
    [
        ("date", 45_000, {}, True),
        ("opened", 45_000, {}, True),
        ("DateOfBirth", 25_000, {}, True),
        ("date", 45_000, {"numeric": "date"}, False),
        ("date", 2_000, {}, False),
        ("income", 45_000, {}, False),
        ("amount_due", 45_000, {}, False),
    ],
)
def test_serial_numbers_under_a_dates_name_get_a_notice(caplog, name, start, options, told):
    load_data(pd.DataFrame({name: [start, start + 9, start - 30]}), **options)
    assert ("format the column as dates" in caplog.text) == told
    assert ("45000 is 2023-03-15" in caplog.text) == (told and start == 45_000)
